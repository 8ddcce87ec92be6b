#include "hook/stamp.h"

#if defined(__x86_64__)

#define MOST_TICKS_A_READING 1024 /* a longer one was interrupted */
#define MOST_TICKS_A_RATE (STAMP_SPAN_TICKS * 256)

/*
 * The rate comes from the last two readings alone. A counter that jumps, as when the machine has
 * slept, gives none, or one that is wrong for one span.
 */
uint64_t stamp_from_clock(struct stamper *stamper)
{
	uint64_t before = __builtin_ia32_rdtsc(), now_ns = clock_now_ns();
	uint64_t ticks = before - stamper->ticks, ns = now_ns - stamper->ns;

	if (ticks < STAMP_SPAN_TICKS || __builtin_ia32_rdtsc() - before > MOST_TICKS_A_READING)
		return now_ns;
	/* No counter is slower than 500 MHz. */
	stamper->rate =
		ticks < MOST_TICKS_A_RATE && ns < 2 * ticks ? (ns << STAMP_RATE_SHIFT) / ticks : 0;
	stamper->ticks = before;
	stamper->ns = now_ns;
	return now_ns;
}

#else

/* Some aarch64 CPUs have a faulty counter, which only the kernel knows how to read. */
uint64_t stamp_from_clock(struct stamper *stamper)
{
	(void)stamper;
	return clock_now_ns();
}

#endif
