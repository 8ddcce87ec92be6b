#include "blocks.h"

#include <stdlib.h>
#include <string.h>

#include "../common/basics.h"

#define SLOT_BYTES sizeof(struct block *)

static struct block_set *set_of(const struct block *block)
{
	return block->state == BLOCK_CACHED ? &block->pool->cached : &block->pool->unmapped;
}

static uint64_t sort_size(const struct block *block)
{
	return block->state == BLOCK_CACHED ? block->size : 0;
}

static size_t position(const struct block_set *set, uint64_t size, uintptr_t start)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct block *block = set->at[middle];

		if (sort_size(block) < size || (sort_size(block) == size && block->start < start))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static uint64_t size_if_grown(const struct block *block)
{
	const struct block *next = block->next;

	return block->size + (next && next->state == BLOCK_UNMAPPED ? next->size : 0);
}

struct block *block_best_fit(const struct block_set *set, uint64_t size)
{
	size_t i = position(set, size, 0);

	while (i + 1 < set->count && size_if_grown(set->at[i + 1]) < size_if_grown(set->at[i]))
		i++;
	return i < set->count ? set->at[i] : NULL;
}

struct block *block_new(struct pool *pool, uintptr_t start, uint64_t size)
{
	struct block *block = sim_zalloc(sizeof(*block));

	block->start = start;
	block->size = size;
	block->pool = pool;
	return block;
}

void block_claim(struct block *block)
{
	struct block_set *set = set_of(block);
	size_t i = position(set, sort_size(block), block->start);

	memmove(&set->at[i], &set->at[i + 1], (--set->count - i) * SLOT_BYTES);
	block->state = BLOCK_USED;
}

struct block *block_split(struct block *block, uint64_t size)
{
	struct block *rest = block_new(block->pool, block->start + size, block->size - size);

	rest->expandable = block->expandable;
	rest->prev = block;
	rest->next = block->next;
	if (rest->next)
		rest->next->prev = rest;
	block->next = rest;
	block->size = size;
	return rest;
}

static void absorb(struct block *block, struct block *neighbour)
{
	block_claim(neighbour);
	block->size += neighbour->size;
	if (neighbour->start < block->start)
		block->start = neighbour->start;
	if (neighbour->prev)
		neighbour->prev->next = neighbour->next;
	if (neighbour->next)
		neighbour->next->prev = neighbour->prev;
	free(neighbour);
}

void block_put(struct block *block, enum block_state state)
{
	struct block *prev = block->prev, *next = block->next;
	struct block_set *set;
	size_t i;

	if (prev && prev->state == state)
		absorb(block, prev);
	if (next && next->state == state)
		absorb(block, next);
	block->state = state;

	set = set_of(block);
	if (set->count == set->room) {
		set->room = set->room ? 2 * set->room : 64;
		set->at = sim_realloc(set->at, set->room * SLOT_BYTES);
	}
	i = position(set, sort_size(block), block->start);
	memmove(&set->at[i + 1], &set->at[i], (set->count++ - i) * SLOT_BYTES);
	set->at[i] = block;
}
