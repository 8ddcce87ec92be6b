#include "expandable.h"

#include <stdlib.h>

#include "../common/basics.h"
#include "../include/acl.h"

struct expandable {
	uintptr_t base;
	uint64_t piece_bytes;
	void *handles[]; /* by piece */
};

/* torch_npu throws here, halfway through its bookkeeping, so there is no recovery to model. */
static void must(int err, const char *call)
{
	if (err)
		sim_die("%s failed with %d in an expandable segment", call, err);
}

static size_t piece_at(const struct expandable *segment, uintptr_t address)
{
	return (address - segment->base) / segment->piece_bytes;
}

static void *piece_address(const struct expandable *segment, size_t piece)
{
	return (void *)(segment->base + piece * segment->piece_bytes);
}

/* The range is an eighth larger than the device, to leave room for holes. */
static int reserve_segment(struct pool *pool, struct block **out)
{
	uint64_t piece_bytes = pool->small ? 2 * MIB : 20 * MIB;
	size_t free_bytes, total_bytes, size;
	struct expandable *segment;
	void *base;
	int err = aclrtGetMemInfo(ACL_HBM_MEM, &free_bytes, &total_bytes);

	if (err)
		return err;
	size = round_up(total_bytes + total_bytes / 8, piece_bytes);
	err = aclrtReserveMemAddress(&base, size, 0, NULL, 1);
	if (err)
		return err;
	segment = sim_zalloc(sizeof(*segment) + size / piece_bytes * sizeof(void *));
	segment->base = (uintptr_t)base;
	segment->piece_bytes = piece_bytes;
	*out = block_new(pool, segment->base, size);
	(*out)->expandable = segment;
	block_put(*out, BLOCK_UNMAPPED);
	return 0;
}

/* All the pieces are created before any is mapped, and a failure undoes those already made. */
static int map_pieces(struct expandable *segment, int device, size_t first, size_t end)
{
	const struct acl_physical_prop prop = {
		.mem_attr = ACL_HBM_MEM_HUGE,
		.device = device,
		.location = ACL_MEM_LOCATION_TYPE_DEVICE,
	};

	for (size_t i = first; i < end; i++) {
		int err = aclrtMallocPhysical(&segment->handles[i], segment->piece_bytes, &prop, 0);

		if (err) {
			for (size_t made = first; made < i; made++)
				must(aclrtFreePhysical(segment->handles[made]),
				     "aclrtFreePhysical");
			return err;
		}
	}
	for (size_t i = first; i < end; i++)
		must(aclrtMapMem(piece_address(segment, i), segment->piece_bytes, 0,
				 segment->handles[i], 0),
		     "aclrtMapMem");
	return 0;
}

/* Backs the start of an unmapped block, which becomes cached and absorbs its cached neighbours. */
static int map_block(struct block *block, uint64_t wanted_bytes)
{
	struct expandable *segment = block->expandable;
	uint64_t size = round_up(wanted_bytes, segment->piece_bytes);
	int err;

	if (size > block->size)
		size = block->size;
	err = map_pieces(segment, block->pool->device, piece_at(segment, block->start),
			 piece_at(segment, block->start + size));
	if (err)
		return err;
	block_claim(block);
	if (size < block->size)
		block_put(block_split(block, size), BLOCK_UNMAPPED);
	block_put(block, BLOCK_CACHED);
	block->pool->reserved_bytes += size;
	return 0;
}

/* The first block of a long enough run of cached and unmapped ones, or NULL. */
static struct block *find_room(const struct pool *pool, uint64_t size)
{
	for (size_t i = 0; i < pool->unmapped.count; i++) {
		struct block *first = pool->unmapped.at[i];
		uint64_t room = 0;

		if (first->prev && first->prev->state == BLOCK_CACHED)
			first = first->prev;
		for (struct block *b = first; b && b->state != BLOCK_USED; b = b->next) {
			room += b->size;
			if (room >= size)
				return first;
		}
	}
	return NULL;
}

int expandable_grow(struct pool *pool, uint64_t size, struct block **out)
{
	struct block *block = find_room(pool, size);
	int err = block ? 0 : reserve_segment(pool, &block);

	if (!err && block->state == BLOCK_UNMAPPED)
		err = map_block(block, size);
	while (!err && block->size < size) {
		uint64_t missing_bytes = size - block->size;

		block = block->next;
		err = block ? map_block(block, missing_bytes) : ACL_ERROR_RT_MEMORY_ALLOCATION;
	}
	if (err)
		return err;
	block_claim(block);
	*out = block;
	return 0;
}

static void drop_segment(struct block *whole)
{
	must(aclrtReleaseMemAddress((void *)whole->start), "aclrtReleaseMemAddress");
	block_claim(whole);
	free(whole->expandable);
	free(whole);
}

void expandable_shrink(struct block *block)
{
	struct expandable *segment = block->expandable;
	size_t first = piece_at(segment, block->start + segment->piece_bytes - 1);
	size_t end = piece_at(segment, block->start + block->size);
	uintptr_t start = (uintptr_t)piece_address(segment, first);
	uint64_t size = (end - first) * segment->piece_bytes;

	if (first >= end)
		return;
	for (size_t i = first; i < end; i++) {
		must(aclrtUnmapMem(piece_address(segment, i)), "aclrtUnmapMem");
		must(aclrtFreePhysical(segment->handles[i]), "aclrtFreePhysical");
	}
	block->pool->reserved_bytes -= size;

	block_claim(block);
	if (start > block->start) {
		struct block *head = block;

		block = block_split(head, start - head->start);
		block_put(head, BLOCK_CACHED);
	}
	if (size < block->size)
		block_put(block_split(block, size), BLOCK_CACHED);
	block_put(block, BLOCK_UNMAPPED);
	if (!block->prev && !block->next)
		drop_segment(block);
}
