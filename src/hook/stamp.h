/*
 * The time of a block's event, for a third of the clock's price: between readings of the clock a
 * tenth of a millisecond apart, it is reckoned from the CPU's counter. It is off by well under the
 * microsecond that recordings keep.
 */
#ifndef MEMTOP_HOOK_STAMP_H
#define MEMTOP_HOOK_STAMP_H

#include "ipc/clock.h"

#define STAMP_SPAN_TICKS (UINT64_C(1) << 18)
#define STAMP_RATE_SHIFT 32

/* A thread's own. All zero at first. */
struct stamper {
	uint64_t ticks, ns; /* the last reading of both */
	uint64_t rate;	    /* nanoseconds a tick, shifted; 0 if unknown */
};

uint64_t stamp_from_clock(struct stamper *stamper);

static inline uint64_t stamp_now_ns(struct stamper *stamper)
{
#if defined(__x86_64__)
	if (stamper->rate) {
		uint64_t ticks = __builtin_ia32_rdtsc() - stamper->ticks;

		if (ticks < STAMP_SPAN_TICKS)
			return stamper->ns + (ticks * stamper->rate >> STAMP_RATE_SHIFT);
	}
#endif
	return stamp_from_clock(stamper);
}

#endif
