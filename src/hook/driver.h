/* What every vendor's driver hooks share: the bracket around a call, and asking for free memory. */
#ifndef MEMTOP_HOOK_DRIVER_H
#define MEMTOP_HOOK_DRIVER_H

#include <stdatomic.h>

#include "hook/hook.h"

/*
 * Brackets one call into the driver, so that the collector knows when its totals are in doubt.
 * False inside another hooked call, where the driver is only calling itself: report nothing then.
 */
bool driver_call_begin(uint16_t device);
bool driver_call_begin_quiet(void); /* for one that leaves the device's free memory as it is */
int driver_call_end(int status);    /* returns status */
bool driver_is_in_call(void);	    /* on this thread */

/* What a pool last said that it has reserved. Relaxed: the pool's own lock orders its events. */
struct gauge {
	_Atomic uint64_t bytes, calls;
};

/* The total comes with every event of a pool, and is news only around driver calls. */
bool driver_gauge_is_news(struct gauge *gauge, uint64_t bytes);

/* A number for those bytes that all processes agree on. */
uint64_t driver_token(const void *bytes, size_t len);

/* False if it failed. A capacity of 0 means that the calling thread cannot ask. */
typedef bool device_query_fn(unsigned index, uint64_t *capacity, uint64_t *free_bytes);

enum sample_reason {
	SAMPLE_POOL_EVENT,
	SAMPLE_DRIVER_EVENT,
	SAMPLE_NOW,
};

/*
 * Reports the device's capacity and free memory, unless that was done too recently. Only the job
 * can ask: a driver answers a process that has opened the device, and the collector never does.
 */
void driver_sample(uint16_t device, device_query_fn *query, enum sample_reason reason);

/* Does so at once, for each device that this process has been asked about. */
void driver_sample_all(void);

#endif
