/*
 * What an incident keeps so that its cause can be told later.
 *
 * Going through every live block is dear, and a job may recover from thousands of failures a
 * second. In such a storm it is put off until the request is seen to have failed, and the blocks
 * that go in the meantime are noted.
 */
#ifndef MEMTOP_MODEL_EVIDENCE_H
#define MEMTOP_MODEL_EVIDENCE_H

#include <stdbool.h>

#include "model/carving.h"

#define NOTABLE_BLOCKS 5
#define MAX_PINS 256
#define MAX_FROZEN_BLOCKS 20000

struct incident;

/* How a device stood at one failure. */
struct standing {
	uint32_t is_known;
	int64_t driver; /* the job's bytes, less the pieces */
	int64_t pieces; /* what the attempt had obtained when it failed */
	int64_t outside_pools;
	uint32_t pool;		/* the failing process's caching pool, or SOURCE_DRIVER for none */
	struct outline outline; /* of that pool */
	/* Of the job's other pools, in any process, and the one that could release most. */
	int64_t cached_elsewhere, idle_elsewhere, idlest_bytes;
	uint32_t idlest_pid, idlest_source;
};

struct evidence {
	struct standing first, last; /* between the two, a pool may have emptied its cache */
	struct pins pins;
	/* Live at the first failure, in that order. Pools' segments are left out. */
	VEC(struct block) largest, newest;

	uint64_t last_ns;    /* of the last failure */
	int64_t last_events; /* the model's count then */
	uint64_t studied_ns; /* when blocks were last gone through, plus one, or 0 */
	uint32_t awaits_blocks, awaits_gaps;
	uint32_t gaps_have_grown;   /* the pool has had a free since the last failure */
	VEC(struct block) departed; /* while it awaits blocks */
};

/* For the model's own files. */

/* Call at each failure, the first too. */
void evidence_note_failure(struct model *model, struct incident *incident);

/* Call before a block goes. tid is the thread that frees it, if it is a pool's, and else 0. */
void evidence_note_departure(struct model *model, const struct block *block, uint32_t tid);

/* Does what was put off, now or never. */
void evidence_complete(struct model *model, struct incident *incident);

/* The request has recovered: nothing more is gathered. */
void evidence_close(struct evidence *evidence);
void evidence_free(struct evidence *evidence);

/* The order of a moment's blocks. */
int evidence_compare_blocks(const void *left, const void *right);

#endif
