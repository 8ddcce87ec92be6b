/*
 * One figure over the whole run, in fixed memory. Each level keeps the minimum and maximum per
 * bucket, with buckets four times as long as the level before, so no spike is lost.
 */
#ifndef MEMTOP_MODEL_CURVE_H
#define MEMTOP_MODEL_CURVE_H

#include <stdint.h>

#include "ipc/clock.h"
#include "util/number.h"

#define CURVE_STEP_NS (20 * MILLISECOND)
#define CURVE_BUCKETS 1024
#define CURVE_LEVELS 11 /* the last reaches back 248 days */

/* Recordings hold these numbers. On the host the first three are tensors, pinned memory and RSS. */
enum series {
	SERIES_USED, /* of all pools together */
	SERIES_RESERVED,
	SERIES_DRIVER,
	SERIES_UNEXPLAINED,
	SERIES_SOURCE_USED,	/* of one source */
	SERIES_SOURCE_RESERVED, /* of one source */
	SERIES_MODULE,		/* the driver's bytes for one module */
	SERIES_MODULE_PAGES,	/* the same, in one kind of page */
	SERIES_OTHERS,		/* processes outside the job */
	SERIES_KNOWN,		/* of one polled series: 1 while it is known, 0 in a gap */
	SERIES_CONTEXTS,
};

#define MAIN_SERIES_COUNT 3

/* Names a curve of a device. The main series are their own names. */
static inline uint32_t series_name(enum series series, unsigned which, unsigned pages)
{
	return pages << 16 | which << 8 | series;
}

struct span {
	int64_t low, high;
};

/* All zero is a flat line at zero. */
struct curve {
	uint64_t step; /* the one that `open` covers; all before it are in the levels */
	struct span open;
	int64_t value;
	struct span levels[CURVE_LEVELS][CURVE_BUCKETS];
};

/* Files the open bucket, and draws the line on to the bucket that holds step. */
void curve_advance(struct curve *curve, uint64_t step);

/* Time must not go back. */
static inline void curve_set(struct curve *curve, uint64_t time_ns, int64_t value)
{
	if (value == curve->value)
		return;
	if (time_ns / CURVE_STEP_NS > curve->step)
		curve_advance(curve, time_ns / CURVE_STEP_NS);
	curve->open = (struct span){ MIN(curve->open.low, value), MAX(curve->open.high, value) };
	curve->value = value;
}

/* The extremes from from_ns up to to_ns, widened to whole buckets. A NULL curve is zero. */
struct span curve_between(const struct curve *curve, uint64_t from_ns, uint64_t to_ns);

/* How many of a level's buckets have been written. */
unsigned curve_buckets_used(const struct curve *curve, unsigned level);

#endif
