/* Lays a process's blocks over its resident pages, to say what its RSS is. */
#ifndef MEMTOP_COLLECTOR_RESIDENCE_H
#define MEMTOP_COLLECTOR_RESIDENCE_H

#include "collector/heap_calls.h"
#include "collector/pagemap.h"

struct extent_of_part {
	uint64_t start, end;
	uint8_t part; /* enum resident_part */
};

struct extents_of_parts {
	VEC(struct extent_of_part) all;
};

/* All zero is empty. */
struct residence {
	struct pagemap pages;
	struct extents_of_parts blocks, allocator_maps;
	int64_t small_tensors, small_heap; /* in blocks that are taken to be resident */
	bool heap_is_seen;
	int64_t inherited; /* about how much anonymous memory it had at its fork, or 0 */
};

/*
 * Adds what the process holds now. Pages take a while to read, so this is done before and after:
 * a page then has an owner if its block lived at either time.
 */
void residence_add_blocks(struct residence *residence, const struct model *model,
			  const struct process *process, const struct heap_calls *calls);

/* Reads nothing but the structure, so any thread may. */
void residence_divide(struct residence *residence, int64_t parts[RESIDENT_PART_COUNT]);
void residence_free(struct residence *residence);

#endif
