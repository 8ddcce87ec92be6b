/* The pieces into which the caching allocator cuts its memory. Not thread-safe. */
#ifndef SIMNPU_BLOCKS_H
#define SIMNPU_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../common/table.h"

enum block_state {
	BLOCK_USED,
	BLOCK_CACHED,
	BLOCK_UNMAPPED, /* part of an expandable segment, with no memory behind it */
};

struct block {
	struct table_entry entry; /* while used */
	uintptr_t start;
	uint64_t size;
	enum block_state state;
	struct block *prev, *next; /* its neighbours in the segment */
	struct pool *pool;
	struct expandable *expandable; /* NULL in an ordinary segment */
};

/* Cached blocks are sorted by size and then by address, and unmapped ones by address alone. */
struct block_set {
	struct block **at;
	size_t count, room;
};

/* A device has one pool for small requests and one for large ones. */
struct pool {
	int device;
	bool small;
	uint64_t reserved_bytes;
	struct block_set cached, unmapped;
};

/* A block that spans a whole segment. It starts out used, and so in no set. */
struct block *block_new(struct pool *pool, uintptr_t start, uint64_t size);

/* Takes a cached or unmapped block out of its set, and marks it used. */
void block_claim(struct block *block);

/* Cuts a used block after `size` bytes. Returns the rest, which is also marked used. */
struct block *block_split(struct block *block, uint64_t size);

/* Files a used block under a new state. It absorbs any neighbour in that state. */
void block_put(struct block *block, enum block_state state);

/* The smallest cached block of at least this size, or NULL. Room to grow counts as size. */
struct block *block_best_fit(const struct block_set *set, uint64_t size);

#endif
