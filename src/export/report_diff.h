/* Two instants compared, as text and as JSON. */
#ifndef MEMTOP_EXPORT_REPORT_DIFF_H
#define MEMTOP_EXPORT_REPORT_DIFF_H

#include "analysis/diff_steps.h"
#include "export/json_value.h"
#include "export/report.h"
#include "export/writer.h"

struct diff_report {
	const char *sources[DIFF_SIDES]; /* as they were typed, without a WHEN */
	struct report sides[DIFF_SIDES];
	struct diff diff;	       /* with the ids of each side's `then` */
	size_t top;		       /* how many sites and operators, or 0 for all */
	const struct step_diff *steps; /* or NULL */
	const char *why_no_steps;      /* for a job with --ops; else NULL */
};

/* Each appends text that is safe for a terminal. */
void diff_put_text(struct buf *out, const struct diff_report *report);
void diff_put_json(struct buf *out, const struct diff_report *report);

/* Their parts on operators in order. */
void text_diff_steps(struct writer *writer, const struct diff_report *report);
json_t *json_diff_steps(const struct diff_report *report);

#endif
