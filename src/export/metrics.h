/* The job's present in Prometheus's text format. docs/metrics.md lists the names, which stay. */
#ifndef MEMTOP_EXPORT_METRICS_H
#define MEMTOP_EXPORT_METRICS_H

#include "analysis/cause.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* What lasts from one scrape to the next. All zero at first. */
struct metrics {
	struct site_cache sites;
	/* A late success takes a failure back, but a counter must never fall. */
	uint32_t verdicts_seen[VERDICT_COUNT];
	int64_t verdicts_counted[VERDICT_COUNT];
};

void metrics_put(struct buf *out, struct metrics *metrics, const struct model *model);
void metrics_free(struct metrics *metrics);

#endif
