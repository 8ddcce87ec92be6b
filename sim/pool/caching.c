/* The caching allocator's entry points, locks, counters and retries. */
#include "../include/caching.h"

#include <pthread.h>

#include "../common/basics.h"
#include "../include/acl.h"
#include "../include/control.h"
#include "report.h"
#include "segments.h"

struct cache {
	pthread_mutex_t lock;
	struct pool small, large;
	struct npu_caching_counters counters;
};

static pthread_once_t configure_once = PTHREAD_ONCE_INIT;
static struct cache caches[SIMNPU_MAX_DEVICES];
static pthread_mutex_t live_lock;
static struct table live_blocks;

/* A forked child abandons what it inherited, along with any lock that another thread held. */
static void start_empty(void)
{
	for (int device = 0; device < SIMNPU_MAX_DEVICES; device++) {
		caches[device] = (struct cache){
			.small = { .device = device, .small = true },
			.large = { .device = device },
		};
		pthread_mutex_init(&caches[device].lock, NULL);
	}
	live_blocks = (struct table){ 0 };
	pthread_mutex_init(&live_lock, NULL);
}

__attribute__((constructor)) static void start(void)
{
	start_empty();
	pthread_atfork(NULL, NULL, start_empty);
}

static void update_reserved(struct cache *cache)
{
	cache->counters.reserved = cache->small.reserved_bytes + cache->large.reserved_bytes;
	raise_peak(&cache->counters.peak_reserved, cache->counters.reserved);
}

static void release_cache(struct cache *cache)
{
	segments_release_cached(&cache->large);
	segments_release_cached(&cache->small);
	update_reserved(cache);
}

static int grow_with_retries(struct cache *cache, struct pool *pool, uint64_t size,
			     struct block **out)
{
	int err = segments_grow(pool, size, out);

	if (err && segments_release_oversize(pool, size))
		err = segments_grow(pool, size, out);
	if (err) {
		update_reserved(cache);
		release_cache(cache);
		cache->counters.retries++;
		err = segments_grow(pool, size, out);
	}
	if (err == ACL_ERROR_RT_MEMORY_ALLOCATION)
		cache->counters.ooms++;
	update_reserved(cache);
	return err;
}

static int take_block(struct cache *cache, uint64_t size, struct block **out)
{
	struct npu_caching_counters *counters = &cache->counters;
	struct pool *pool = size <= MIB ? &cache->small : &cache->large;
	struct block *block = segments_reuse(pool, size);
	int err = block ? 0 : grow_with_retries(cache, pool, size, &block);

	if (err)
		return err;
	block = segments_align(block, size);
	segments_trim(block, size);
	counters->allocs++;
	counters->used += block->size;
	raise_peak(&counters->peak_used, counters->used);
	report_alloc(pool->device, (void *)block->start, block->size, counters->reserved);
	*out = block;
	return 0;
}

int npu_caching_malloc(void **out, size_t size, int device)
{
	struct block *block = NULL;
	int32_t previous = -1;
	int err;

	if (!out || size > SIM_MAX_BYTES)
		return ACL_ERROR_INVALID_PARAM;
	if (device < 0 || device >= SIMNPU_MAX_DEVICES)
		return ACL_ERROR_RT_INVALID_DEVICEID;
	*out = NULL;
	pthread_once(&configure_once, segments_configure);
	aclrtGetDevice(&previous);
	err = previous == device ? 0 : aclrtSetDevice(device);
	if (!err && size) {
		pthread_mutex_lock(&caches[device].lock);
		err = take_block(&caches[device], round_up(size + 32, 512), &block);
		pthread_mutex_unlock(&caches[device].lock);
	}
	if (previous >= 0 && previous != device)
		aclrtSetDevice(previous);
	if (!block)
		return err;

	*out = (void *)block->start;
	pthread_mutex_lock(&live_lock);
	table_add(&live_blocks, &block->entry, block->start);
	pthread_mutex_unlock(&live_lock);
	return 0;
}

int npu_caching_free(void *ptr)
{
	struct block *block;
	struct cache *cache;

	if (!ptr)
		return 0;
	pthread_mutex_lock(&live_lock);
	block = table_remove(&live_blocks, (uintptr_t)ptr);
	pthread_mutex_unlock(&live_lock);
	if (!block)
		return ACL_ERROR_INVALID_PARAM;

	cache = &caches[block->pool->device];
	pthread_mutex_lock(&cache->lock);
	cache->counters.frees++;
	cache->counters.used -= block->size;
	block_put(block, BLOCK_CACHED);
	report_free(block->pool->device, ptr, cache->counters.reserved);
	pthread_mutex_unlock(&cache->lock);
	return 0;
}

void npu_caching_empty_cache(void)
{
	for (size_t i = 0; i < ARRAY_LEN(caches); i++) {
		pthread_mutex_lock(&caches[i].lock);
		release_cache(&caches[i]);
		pthread_mutex_unlock(&caches[i].lock);
	}
}

int npu_caching_counters(int device, struct npu_caching_counters *out)
{
	if (device < 0 || device >= SIMNPU_MAX_DEVICES)
		return ACL_ERROR_RT_INVALID_DEVICEID;
	pthread_mutex_lock(&caches[device].lock);
	*out = caches[device].counters;
	pthread_mutex_unlock(&caches[device].lock);
	return 0;
}
