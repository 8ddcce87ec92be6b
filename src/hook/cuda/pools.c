#include "hook/cuda/pools.h"

#include <pthread.h>
#include <stdatomic.h>

#include "hook/cuda/device.h"
#include "hook/cuda/query.h"
#include "ipc/libraries.h"

#define MAX_POOLS 256

enum pool_state {
	POOL_VACANT,
	POOL_LIVE,
	POOL_DESTROYING,
	POOL_DESTROYED, /* its memory stays until its last block is freed */
	POOL_OF_GRAPHS,
};

struct pool {
	enum pool_state state;
	void *handle;
	int ordinal;
	struct pool_place place;
	uint64_t blocks, reported_bytes;
};

/*
 * It keeps a pool from being destroyed while it is asked, and answers in their order. No call of
 * the job's is made under it, and it is taken only after one that the driver served: never in a
 * fork.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool pools[MAX_POOLS];
static _Atomic size_t count; /* relaxed: outside the lock it is only a hint */

static struct pool *end_of_pools(void)
{
	return pools + atomic_load_explicit(&count, memory_order_relaxed);
}

bool cuda_has_pools(void)
{
	return end_of_pools() != pools;
}

static struct pool *find(const void *handle, enum pool_state state)
{
	for (struct pool *pool = pools; pool < end_of_pools(); pool++)
		if (pool->state == state && pool->handle == handle)
			return pool;
	return NULL;
}

static struct pool *add(struct pool added)
{
	struct pool *pool = find(NULL, POOL_VACANT);

	if (!pool && end_of_pools() < pools + MAX_POOLS)
		pool = pools + atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);
	if (pool)
		*pool = added;
	return pool;
}

static void report(struct pool *pool, uint64_t bytes)
{
	bool is_for_graphs = pool->state == POOL_OF_GRAPHS;
	struct wire_event event = {
		.type = WIRE_BACKING,
		.source = is_for_graphs ? SOURCE_DRIVER : SOURCE_STREAM_ORDERED,
		.device = pool->place.device,
		.module = is_for_graphs ? LIBRARY_GRAPHS : LIBRARY_POOLS,
		.space = SPACE_STREAM_ORDERED,
		.addr = (uintptr_t)pool,
		.size = bytes,
	};

	if (bytes != pool->reported_bytes)
		hook_report(&event, pool->reported_bytes ? 0 : REPORT_STACKS);
	pool->reported_bytes = bytes;
}

static void refresh(struct pool *pool)
{
	uint64_t bytes;

	if (pool->place.space != SPACE_STREAM_ORDERED || pool->place.device == DEVICE_UNKNOWN ||
	    !hook_watches(pool->place.device))
		return;
	if (pool->state == POOL_OF_GRAPHS
		    ? cuda_ask_graphs_reserve(pool->ordinal, &bytes)
		    : pool->state == POOL_LIVE && cuda_ask_pool_reserve(pool->handle, &bytes))
		report(pool, bytes);
}

static void refresh_all_but(const struct pool *but)
{
	for (struct pool *pool = pools; pool < end_of_pools(); pool++)
		if (pool != but)
			refresh(pool);
}

void cuda_pools_refresh(void)
{
	if (!cuda_has_pools())
		return;
	pthread_mutex_lock(&lock);
	refresh_all_but(NULL);
	pthread_mutex_unlock(&lock);
}

/* A pool may be another device's than the current one, or the host's, or of managed memory. */
static struct pool_place place_of(uint64_t addr)
{
	uint64_t type = 0, is_managed = 0; /* the driver writes fewer bytes, at the low end */
	struct pool_place place = { .space = SPACE_STREAM_ORDERED };
	int ordinal = -1;

	cuda_ask_pointer(addr, CUDA_POINTER_TYPE, &type);
	cuda_ask_pointer(addr, CUDA_POINTER_IS_MANAGED, &is_managed);
	if (type == CUDA_MEMORY_HOST && !is_managed)
		return (struct pool_place){ DEVICE_HOST, SPACE_HOST };
	cuda_ask_pointer(addr, CUDA_POINTER_ORDINAL, &ordinal);
	place.device = ordinal >= 0 ? cuda_device_of_ordinal(ordinal) : cuda_current_device();
	if (is_managed)
		place.space = SPACE_MIGRATING;
	return place;
}

static void *ask_for_pool(uint64_t addr)
{
	void *handle = NULL;
	int ordinal;

	if (cuda_ask_pointer(addr, CUDA_POINTER_POOL, &handle) && handle)
		return handle;
	return cuda_ask_current_ordinal(&ordinal) ? cuda_ask_current_pool(ordinal) : NULL;
}

struct pool_place cuda_pool_count_alloc(void *handle, uint64_t addr)
{
	struct pool_place place;
	struct pool *pool;

	if (!handle)
		handle = ask_for_pool(addr);
	cuda_device_of_ordinal(0); /* the first time it calls the loader, so not under the lock */
	pthread_mutex_lock(&lock);
	pool = find(handle, POOL_LIVE);
	place = pool ? pool->place : place_of(addr);
	if (!pool && handle)
		pool = add((struct pool){ POOL_LIVE, handle, .place = place });
	if (pool) {
		uint64_t before = pool->reported_bytes;

		pool->blocks++;
		refresh(pool);
		if (pool->reported_bytes > before) /* perhaps at another's cost */
			refresh_all_but(pool);
	} else if (place.space == SPACE_STREAM_ORDERED) {
		place.space = SPACE_DEVICE; /* then each block stands for itself */
	}
	pthread_mutex_unlock(&lock);
	return place;
}

void *cuda_pool_holding(uint64_t addr)
{
	void *handle = NULL;

	return cuda_has_pools() && cuda_ask_pointer(addr, CUDA_POINTER_POOL, &handle) ? handle
										      : NULL;
}

static void vacate_if_over(struct pool *pool)
{
	if (pool->state != POOL_DESTROYED || pool->blocks)
		return;
	report(pool, 0);
	*pool = (struct pool){ POOL_VACANT };
}

void cuda_pool_count_free(void *handle)
{
	struct pool *pool = NULL;

	if (!handle)
		return;
	pthread_mutex_lock(&lock);
	for (enum pool_state state = POOL_LIVE; !pool && state <= POOL_DESTROYED; state++)
		pool = find(handle, state);
	if (pool && pool->blocks) {
		pool->blocks--;
		vacate_if_over(pool);
	}
	pthread_mutex_unlock(&lock);
}

void cuda_pools_follow_graphs(void)
{
	struct pool graphs = { POOL_OF_GRAPHS, .place.space = SPACE_STREAM_ORDERED };
	bool is_known = false;

	if (!cuda_ask_current_ordinal(&graphs.ordinal))
		return;
	graphs.place.device = cuda_device_of_ordinal(graphs.ordinal);
	pthread_mutex_lock(&lock);
	for (const struct pool *pool = pools; pool < end_of_pools(); pool++)
		is_known |= pool->state == POOL_OF_GRAPHS && pool->ordinal == graphs.ordinal;
	if (!is_known)
		add(graphs);
	pthread_mutex_unlock(&lock);
}

static void move(const void *handle, enum pool_state from, enum pool_state to)
{
	struct pool *pool;

	if (!cuda_has_pools() || !hook_is_connected())
		return;
	pthread_mutex_lock(&lock);
	pool = find(handle, from);
	if (pool) {
		pool->state = to;
		vacate_if_over(pool);
	}
	pthread_mutex_unlock(&lock);
}

void cuda_pool_begin_destroying(void *handle)
{
	move(handle, POOL_LIVE, POOL_DESTROYING);
}

void cuda_pool_end_destroying(void *handle, bool is_destroyed)
{
	move(handle, POOL_DESTROYING, is_destroyed ? POOL_DESTROYED : POOL_LIVE);
}
