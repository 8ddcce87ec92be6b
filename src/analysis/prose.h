/* The sentences that the screen, the text report and JSON share. Each appends the job's raw text.
 */
#ifndef MEMTOP_ANALYSIS_PROSE_H
#define MEMTOP_ANALYSIS_PROSE_H

#include "analysis/ledger.h"

/* "running", "exited with 1", "killed by SIGKILL" */
void prose_job_state(struct buf *out, const struct model *model);

/* "pid 4102, rank 0" */
void prose_process(struct buf *out, const struct model *model, uint32_t process);

/* "DRV_ERROR_OUT_OF_MEMORY from halMemAlloc, for HCCL" */
void prose_failure(struct buf *out, const struct incident *incident);

/* "Asked for 926 MiB with 48 MiB free of 64 GiB." ledger is of the incident's moment. */
void prose_request(struct buf *out, const struct incident *incident, const struct ledger *ledger);

/* "The driver refused 6 times, and no retry cured it." */
void prose_outcome(struct buf *out, const struct incident *incident);

struct caveats {
	VEC(char *) all;
};

/* What the figures must be read with: lost events, unknown Pythons, the collector's notices. */
void caveats_find(struct caveats *caveats, const struct model *model);
void caveats_free(struct caveats *caveats);

#endif
