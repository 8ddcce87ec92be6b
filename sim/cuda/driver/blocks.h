/* Every range of addresses that the driver has handed out. All calls need its lock. */
#ifndef SIMGPU_BLOCKS_H
#define SIMGPU_BLOCKS_H

#include "books.h"

enum block_kind {
	BLOCK_PLAIN, /* or managed */
	BLOCK_ARRAY, /* its address is its handle */
	BLOCK_PINNED,
	BLOCK_REGISTERED,
	BLOCK_OPENED, /* another process's */
	BLOCK_POOLED,
	BLOCK_CAPTURED, /* a graph's, with nothing behind it */
	BLOCK_MAPPED,
};

struct block {
	enum block_kind kind;
	uint64_t address;
	struct charge charge;	    /* its requested bytes are the range's length */
	struct cu_context *context; /* with which it ends, if any */
	void *source;		    /* its pool, or its handle */
};

/* Gives it an address, unless it has one. Returns the address. */
uint64_t blocks_add(struct block block);

/* NULL if there is none. The result lasts until the next change. */
struct block *blocks_around(uint64_t address);
struct block *blocks_at(uint64_t address, enum block_kind kind);
bool blocks_overlap(uint64_t address, uint64_t bytes);

/* Also lets go of the memory behind it. */
void blocks_free(struct block *block);
void blocks_free_all(const struct cu_context *context);

#endif
