/* A pool reserves whole chunks, and is never fragmented. */
#include "pools.h"

#include "blocks.h"
#include "contexts.h"
#include "devices.h"
#include "graphs.h"

#define CHUNK_BYTES (32 * MIB)

struct cu_pool {
	unsigned place;
	uint64_t max_bytes;
	uint64_t values[CU_POOL_USED_HIGH + 1]; /* by attribute */
	bool is_destroyed;			/* it then lasts as long as its blocks */
	struct cu_pool *next;
};

static struct cu_pool *pools, *defaults[SIMGPU_MAX_CARDS], *chosen[SIMGPU_MAX_CARDS];

static struct cu_pool *pool_new(unsigned place, uint64_t max_bytes)
{
	struct cu_pool *pool = sim_zalloc(sizeof(*pool));

	*pool = (struct cu_pool){
		place, max_bytes ? max_bytes : SIM_MAX_BYTES, { 0, 1, 1, 1 }, .next = pools
	};
	return pools = pool;
}

static struct cu_pool *default_pool(unsigned card)
{
	if (!defaults[card])
		defaults[card] = pool_new(card, 0);
	return defaults[card];
}

static struct cu_pool *current_pool(unsigned card)
{
	return chosen[card] ? chosen[card] : default_pool(card);
}

static void trim(struct cu_pool *pool, uint64_t keep_bytes)
{
	uint64_t used = pool->values[CU_POOL_USED], *reserved = &pool->values[CU_POOL_RESERVED];
	uint64_t spare;

	if (keep_bytes >= *reserved)
		return;
	spare = *reserved - round_up(keep_bytes > used ? keep_bytes : used, CHUNK_BYTES);
	books_give(pool->place, spare);
	books_of(pool->place)->pool_reserved -= spare;
	*reserved -= spare;
}

void pools_settle(void)
{
	for (struct cu_pool *pool = pools; pool; pool = pool->next)
		trim(pool, pool->values[CU_POOL_RELEASE_THRESHOLD]);
}

void pool_give(struct cu_pool *pool, uint64_t bytes)
{
	pool->values[CU_POOL_USED] -= bytes;
	books_of(pool->place)->pool_used -= bytes;
	books_count(pool->place, -(int64_t)bytes);
	if (pool->is_destroyed)
		trim(pool, 0);
}

static int pool_take(struct cu_pool *pool, uint64_t bytes)
{
	struct simgpu_counters *counters = books_of(pool->place);
	uint64_t *values = pool->values, needed;

	if (bytes > pool->max_bytes - values[CU_POOL_USED]) {
		counters->failures++;
		return CU_OUT_OF_MEMORY;
	}
	needed = round_up(values[CU_POOL_USED] + bytes, CHUNK_BYTES);
	if (needed > values[CU_POOL_RESERVED]) {
		int err = books_take(pool->place, needed - values[CU_POOL_RESERVED]);

		if (err)
			return err;
		counters->pool_reserved += needed - values[CU_POOL_RESERVED];
		values[CU_POOL_RESERVED] = needed;
	}
	values[CU_POOL_USED] += bytes;
	counters->pool_used += bytes;
	books_count(pool->place, (int64_t)bytes);
	raise_peak(&values[CU_POOL_USED_HIGH], values[CU_POOL_USED]);
	raise_peak(&values[CU_POOL_RESERVED_HIGH], values[CU_POOL_RESERVED]);
	return 0;
}

static int allocate(uint64_t *address, size_t bytes, struct cu_pool *pool, struct cu_stream *stream)
{
	struct block block = { BLOCK_POOLED, .charge.requested_bytes = bytes };
	struct cu_context *context;
	LOCKED();
	int err = stream_context(stream, &context);

	*address = 0;
	if (err || !bytes)
		return err;
	if (!pool)
		pool = current_pool(context->card);
	block.source = pool;
	block.charge.device = pool->place;
	if (graph_capture(stream, bytes))
		block.kind = BLOCK_CAPTURED;
	else
		err = pool_take(pool, bytes);
	if (!err)
		*address = blocks_add(block);
	return err;
}

int cuMemAllocAsync(uint64_t *address, size_t bytes, struct cu_stream *stream)
{
	return allocate(address, bytes, NULL, stream);
}

int cuMemAllocAsync_ptsz(uint64_t *address, size_t bytes, struct cu_stream *stream)
{
	return allocate(address, bytes, NULL, stream);
}

int cuMemAllocFromPoolAsync(uint64_t *address, size_t bytes, struct cu_pool *pool,
			    struct cu_stream *stream)
{
	return pool && !pool->is_destroyed ? allocate(address, bytes, pool, stream)
					   : CU_INVALID_VALUE;
}

int cuMemAllocFromPoolAsync_ptsz(uint64_t *address, size_t bytes, struct cu_pool *pool,
				 struct cu_stream *stream)
{
	return cuMemAllocFromPoolAsync(address, bytes, pool, stream);
}

int cuMemFreeAsync(uint64_t address, struct cu_stream *stream)
{
	(void)stream;
	return cuMemFree_v2(address);
}

int cuMemFreeAsync_ptsz(uint64_t address, struct cu_stream *stream)
{
	return cuMemFreeAsync(address, stream);
}

static int find_pool(struct cu_pool **pool, int device, struct cu_pool *(*find)(unsigned card))
{
	unsigned card;
	int err = device_card(device, &card);
	LOCKED();

	if (!err)
		*pool = find(card);
	return err;
}

int cuDeviceGetDefaultMemPool(struct cu_pool **pool, int device)
{
	return find_pool(pool, device, default_pool);
}

int cuDeviceGetMemPool(struct cu_pool **pool, int device)
{
	return find_pool(pool, device, current_pool);
}

int cuDeviceSetMemPool(int device, struct cu_pool *pool)
{
	unsigned card;
	LOCKED();

	if (device_card(device, &card) || !pool || pool->place != card)
		return CU_INVALID_VALUE;
	chosen[card] = pool;
	return 0;
}

int cuMemPoolCreate(struct cu_pool **pool, const struct cu_pool_properties *properties)
{
	unsigned place;
	int err = location_place(properties->location, &place);
	LOCKED();

	if (!err)
		*pool = pool_new(place, properties->max_bytes);
	return err;
}

int cuMemPoolDestroy(struct cu_pool *pool)
{
	bool is_on_card = pool->place < SIMGPU_MAX_CARDS;
	LOCKED();

	if (is_on_card && pool == defaults[pool->place])
		return CU_INVALID_VALUE;
	if (is_on_card && pool == chosen[pool->place])
		chosen[pool->place] = NULL;
	pool->is_destroyed = true;
	trim(pool, 0);
	return 0;
}

int cuMemPoolTrimTo(struct cu_pool *pool, size_t keep_bytes)
{
	LOCKED();

	trim(pool, keep_bytes);
	return 0;
}

/* The attributes before the threshold are ints. */
int cuMemPoolGetAttribute(struct cu_pool *pool, int attribute, void *value)
{
	LOCKED();

	if (!pool || attribute < 1 || attribute > CU_POOL_USED_HIGH)
		return CU_INVALID_VALUE;
	if (attribute < CU_POOL_RELEASE_THRESHOLD)
		*(int *)value = (int)pool->values[attribute];
	else
		*(uint64_t *)value = pool->values[attribute];
	return 0;
}

int cuMemPoolSetAttribute(struct cu_pool *pool, int attribute, void *value)
{
	LOCKED();

	if (attribute >= 1 && attribute < CU_POOL_RELEASE_THRESHOLD)
		pool->values[attribute] = *(int *)value;
	else if (attribute == CU_POOL_RELEASE_THRESHOLD)
		pool->values[attribute] = *(uint64_t *)value;
	else if (attribute == CU_POOL_RESERVED_HIGH || attribute == CU_POOL_USED_HIGH)
		pool->values[attribute] = pool->values[attribute - 1];
	else
		return CU_INVALID_VALUE;
	return 0;
}
