/* Two instants compared, as text and as JSON. */
#ifndef MEMTOP_EXPORT_REPORT_DIFF_H
#define MEMTOP_EXPORT_REPORT_DIFF_H

#include "analysis/diff.h"
#include "export/report.h"

struct diff_report {
	const char *sources[DIFF_SIDES]; /* as they were typed, without a WHEN */
	struct report sides[DIFF_SIDES];
	struct diff diff; /* with the ids of each side's `then` */
	size_t top;	  /* how many sites and operators, or 0 for all */
};

/* Each appends text that is safe for a terminal. */
void diff_put_text(struct buf *out, const struct diff_report *report);
void diff_put_json(struct buf *out, const struct diff_report *report);

#endif
