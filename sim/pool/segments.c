#include "segments.h"

#include <stdlib.h>
#include <string.h>

#include "../common/basics.h"
#include "../include/acl.h"
#include "expandable.h"

static bool expandable;
static uint64_t max_split_bytes = UINT64_MAX; /* blocks of this size and over are never cut */

/* The text that follows "name:", or NULL. */
static const char *option(const char *name)
{
	const char *conf = getenv("PYTORCH_NPU_ALLOC_CONF");
	const char *found = conf ? strstr(conf, name) : NULL;

	if (!found)
		return NULL;
	found += strlen(name);
	return found + strspn(found, ": ");
}

void segments_configure(void)
{
	const char *wanted = option("expandable_segments");
	const char *limit = option("max_split_size_mb");

	expandable = wanted && strncmp(wanted, "True", 4) == 0;
	if (!limit)
		return;
	max_split_bytes = strtoull(limit, NULL, 10) * MIB;
	if (expandable || max_split_bytes < 20 * MIB)
		sim_die("max_split_size_mb must be at least 20, and excludes expandable_segments");
}

struct block *segments_reuse(struct pool *pool, uint64_t size)
{
	struct block *block = block_best_fit(&pool->cached, size);

	if (!block)
		return NULL;
	if (size < max_split_bytes ? block->size >= max_split_bytes
				   : block->size >= size + 20 * MIB)
		return NULL;
	block_claim(block);
	return block;
}

static uint64_t segment_bytes(uint64_t size)
{
	if (size <= MIB)
		return 2 * MIB;
	return size < 10 * MIB ? 20 * MIB : round_up(size, 2 * MIB);
}

int segments_grow(struct pool *pool, uint64_t size, struct block **out)
{
	void *ptr;
	int err;

	if (expandable)
		return expandable_grow(pool, size, out);
	size = segment_bytes(size);
	err = aclrtMallocAlign32(&ptr, size, ACL_MEM_MALLOC_HUGE_FIRST);
	if (err)
		return err;
	pool->reserved_bytes += size;
	*out = block_new(pool, (uintptr_t)ptr, size);
	return 0;
}

struct block *segments_align(struct block *block, uint64_t size)
{
	uint64_t gap = round_up(block->start, 16 * KIB) - block->start;
	struct block *aligned;

	if (!expandable || size < 2 * MIB || !gap || gap + size > block->size)
		return block;
	aligned = block_split(block, gap);
	block_put(block, BLOCK_CACHED);
	return aligned;
}

void segments_trim(struct block *block, uint64_t size)
{
	uint64_t spare = block->size - size;
	bool fine_grained = block->pool->small || expandable;

	if (fine_grained ? spare >= 512 : spare > MIB && size < max_split_bytes)
		block_put(block_split(block, size), BLOCK_CACHED);
}

/* Returns the bytes released: none if the block is only part of its segment. */
static uint64_t release_segment(struct block *block)
{
	uint64_t size = block->size;

	if (block->prev || block->next || aclrtFree((void *)block->start))
		return 0;
	block->pool->reserved_bytes -= size;
	block_claim(block);
	free(block);
	return size;
}

bool segments_release_oversize(struct pool *pool, uint64_t size)
{
	uint64_t wanted = size > max_split_bytes ? size : max_split_bytes;
	struct block *enough = block_best_fit(&pool->cached, wanted);
	uint64_t released = 0;

	if (enough)
		return release_segment(enough) > 0;
	for (size_t i = pool->cached.count; i-- > 0 && released < wanted;) {
		if (pool->cached.at[i]->size < max_split_bytes)
			break;
		released += release_segment(pool->cached.at[i]);
	}
	return released >= wanted;
}

void segments_release_cached(struct pool *pool)
{
	size_t count = pool->cached.count;
	size_t bytes = count * sizeof(struct block *);
	struct block **blocks;

	if (!count)
		return;
	/* Releasing reorders the set. Cached blocks never touch, so each outlives the others. */
	blocks = memcpy(sim_zalloc(bytes), pool->cached.at, bytes);
	for (size_t i = 0; i < count; i++) {
		if (expandable)
			expandable_shrink(blocks[i]);
		else
			release_segment(blocks[i]);
	}
	free(blocks);
}
