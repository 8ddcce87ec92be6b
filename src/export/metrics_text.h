/* Gathers samples, and writes them family by family as Prometheus wants them. */
#ifndef MEMTOP_EXPORT_METRICS_TEXT_H
#define MEMTOP_EXPORT_METRICS_TEXT_H

#include "util/intern.h"

struct metric {
	const char *name; /* without "memtop_". A counter's ends in "_total" */
	const char *help;
};

/* All zero is empty. */
struct metric_samples {
	struct intern series; /* a metric's address, then its labels as text */
	VEC(double) values;
};

/* Names and values alternate in labels, up to a NULL. Samples of one series are summed. */
void metric_add(struct metric_samples *samples, const struct metric *metric, double value,
		const char *const *labels);

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A metric that has no sample is left out. This frees the samples. */
void metric_samples_put(struct buf *out, struct metric_samples *samples,
			const struct metric *metrics, size_t count);

#endif
