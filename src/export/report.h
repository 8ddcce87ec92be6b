/* The findings about a job at one instant, as text and as JSON. */
#ifndef MEMTOP_EXPORT_REPORT_H
#define MEMTOP_EXPORT_REPORT_H

#include "analysis/holders.h"
#include "analysis/when.h"

#define REPORT_DEFAULT_TOP 10

struct report {
	const struct model *model; /* the whole run */
	const struct model *then;  /* the one that the moment is of, or NULL for the same */
	const struct moment *moment;
	struct when when; /* resolved */
	uint32_t pid;	  /* only this process, or 0 */
	size_t top;	  /* how many stacks, or 0 for all */
	/* A sentence on what is missing from the recording, or NULL if it is whole. */
	const char *shortfall;
	bool is_live;
	bool by_operator; /* in text, holders are operators and not sites */
	bool lists_small; /* in text, also holders of under a thousandth of the bytes */
};

/* The model to read the moment with: the whole run's if its ids still hold, for its counts. */
const struct model *report_then(const struct report *report);

/* One device's running totals for the report's process, or for the job. */
struct usage report_usage(const struct report *report, unsigned device);

bool report_includes(const struct report *report, const struct incident *incident);

/* Each appends text that is safe for a terminal. */
void report_put_text(struct buf *out, const struct report *report);
void report_put_json(struct buf *out, const struct report *report);
void report_put_incident(struct buf *out, const struct model *model,
			 const struct incident *incident);

/* What report_put_json() prints, as the caller's. */
struct json_t *report_json(const struct report *report);

/* A few lines, for the end of `memtop run`. */
void report_put_summary(struct buf *out, const struct model *model);

#endif
