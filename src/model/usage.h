/* Running totals, which unlike a moment have peaks and counts. */
#ifndef MEMTOP_MODEL_USAGE_H
#define MEMTOP_MODEL_USAGE_H

#include "model/names.h"

/* Running figures of one source. For the driver, `used` is what is live. */
struct totals {
	int64_t used, reserved, peak_used, peak_reserved, allocs, frees;
};

/* One device's figures, for one process or (process 0) for the job. */
struct usage {
	uint32_t process;
	uint16_t device;
	struct totals sources[SOURCE_COUNT];
	int64_t pieces;	  /* driver bytes that may yet be rolled back, and so count in no peak */
	int64_t in_pools; /* driver bytes that pools hold */
	int64_t fresh;	  /* driver bytes that a pool may be about to claim */
	int64_t asleep;	  /* pools' used bytes in hollow ranges, which count in no peak */
	int64_t demand;	  /* a process's: what this device adds to its level */

	/* Derived, so that an event need not look at every source. */
	int64_t pools_used, pools_reserved;
	uint32_t peaks_noted; /* a bit for each source that has not changed since */
};

static inline void usage_sum_pools(struct usage *usage)
{
	usage->pools_used = usage->pools_reserved = 0;
	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (!source_is_pool(source))
			continue;
		usage->pools_used += usage->sources[source].used;
		usage->pools_reserved += usage->sources[source].reserved;
	}
}

#endif
