#include "blocks.h"

#include <string.h>
#include <sys/mman.h>

#include "../../driver/addresses.h"
#include "pools.h"
#include "virtual.h"

#define ALIGNMENT 512

/* Sorted by address. */
static struct block *blocks;
static size_t count, room;

static size_t first_ending_after(uint64_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (blocks[middle].address + blocks[middle].charge.requested_bytes > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

uint64_t blocks_add(struct block block)
{
	uint64_t bytes = round_up(block.charge.requested_bytes, ALIGNMENT);
	size_t i;

	if (!block.address)
		block.address = bytes > MIB ? addresses_take(ARENA_LARGE_PAGES, bytes, PAGE_BYTES)
					    : addresses_take(ARENA_SMALL_PAGES, bytes, ALIGNMENT);
	if (count == room) {
		room = room ? 2 * room : 256;
		blocks = sim_realloc(blocks, room * sizeof(block));
	}
	i = first_ending_after(block.address);
	memmove(&blocks[i + 1], &blocks[i], (count++ - i) * sizeof(block));
	blocks[i] = block;
	return block.address;
}

bool blocks_overlap(uint64_t address, uint64_t bytes)
{
	size_t i = first_ending_after(address);

	return i < count && blocks[i].address < address + bytes;
}

struct block *blocks_around(uint64_t address)
{
	return blocks_overlap(address, 1) ? &blocks[first_ending_after(address)] : NULL;
}

struct block *blocks_at(uint64_t address, enum block_kind kind)
{
	struct block *block = blocks_around(address);

	return block && block->address == address && block->kind == kind ? block : NULL;
}

static void let_go(const struct block *block)
{
	uint64_t bytes = block->charge.requested_bytes;

	switch (block->kind) {
	case BLOCK_PINNED:
		books_refund(&block->charge);
		munmap((void *)block->address, bytes);
		return;
	case BLOCK_REGISTERED:
		books_of(SIMGPU_HOST)->registered -= bytes;
		return;
	case BLOCK_MAPPED:
		handle_drop(block->source);
		return;
	case BLOCK_OPENED:
		books_drop_import(&block->charge);
		break;
	case BLOCK_POOLED:
		pool_give(block->source, bytes);
		break;
	case BLOCK_CAPTURED:
		break;
	default:
		books_refund(&block->charge);
	}
	addresses_give(block->address, round_up(bytes, ALIGNMENT));
}

void blocks_free(struct block *block)
{
	let_go(block);
	memmove(block, block + 1, (--count - (block - blocks)) * sizeof(*block));
}

void blocks_free_all(const struct cu_context *context)
{
	for (size_t i = count; i-- > 0;)
		if (blocks[i].context == context)
			blocks_free(&blocks[i]);
}
