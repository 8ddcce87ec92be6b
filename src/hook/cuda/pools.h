/*
 * The driver's own pools, for stream-ordered allocations and for those in graphs. They take and
 * give back memory by no call that can be seen, so they are asked after each that may have moved
 * it.
 */
#ifndef MEMTOP_HOOK_CUDA_POOLS_H
#define MEMTOP_HOOK_CUDA_POOLS_H

#include "hook/hook.h"

/* Call all of these outside the driver. With no pool in use they cost a load. */
bool cuda_has_pools(void);

/* Reports each reserve that has changed. */
void cuda_pools_refresh(void);

struct pool_place {
	uint16_t device;  /* DEVICE_UNKNOWN if the driver would not say */
	enum space space; /* SPACE_STREAM_ORDERED if its reserve is followed */
};

/* The pool has handed out addr. handle may be NULL, to have it asked for. */
struct pool_place cuda_pool_count_alloc(void *handle, uint64_t addr);

/* Ask before the free, and count after it. NULL is no pool. */
void *cuda_pool_holding(uint64_t addr);
void cuda_pool_count_free(void *handle);

/* A graph that is being captured for the current device will allocate. */
void cuda_pools_follow_graphs(void);

/* Around the destruction of a pool, from whose start it must not be asked. */
void cuda_pool_begin_destroying(void *handle);
void cuda_pool_end_destroying(void *handle, bool is_destroyed);

#endif
