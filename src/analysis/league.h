/* The ranks of all nodes in one table, the worst first. docs/nodes.md has the order. */
#ifndef MEMTOP_ANALYSIS_LEAGUE_H
#define MEMTOP_ANALYSIS_LEAGUE_H

#include "analysis/digest.h"

#define OUTLIER_PERCENT_OF_RANKS 10

struct placing {
	const struct stance *stance;
	size_t node;
	uint64_t offset_ns; /* of the node's start */
	int full_percent;   /* of its device, or -1 if that is not known */
	bool is_at_peak, is_compared;
	int64_t bytes;		 /* what it holds, to compare by */
	int over_median_percent; /* of what it holds */
	double load;		 /* what the order goes by, after OOMs and leaks */
};

/* All zero is empty. It points into the digests. */
struct league {
	VEC(struct placing) all;
	bool is_of_hosts; /* no accelerator is used */
	size_t ranks;	  /* or without any, processes */
	int64_t median;	  /* of what they hold, or 0 if they are too few */
};

void league_add(struct league *league, const struct digest *digest, size_t node,
		uint64_t offset_ns);

/* After the last is added. */
void league_order(struct league *league);

/* Whether it has had an OOM, leaks, or holds much more than the others. */
bool placing_stands_out(const struct placing *placing);

/* "OOM at 41.2 s", "LEAK? +28.0 MiB/step", "31% over median", "ended"; or nothing. */
void placing_put_note(struct buf *out, const struct placing *placing);

#endif
