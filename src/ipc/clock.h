/* The one clock that every process of a job shares. */
#ifndef MEMTOP_IPC_CLOCK_H
#define MEMTOP_IPC_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* A signal may cut it short. */
static inline void clock_sleep_ns(uint64_t ns)
{
	struct timespec span = { .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND };

	nanosleep(&span, NULL);
}

#endif
