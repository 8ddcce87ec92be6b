/* How one process's pool has carved up its memory on one device: segments, blocks and gaps. */
#ifndef MEMTOP_MODEL_CARVING_H
#define MEMTOP_MODEL_CARVING_H

#include "ipc/vocabulary.h"
#include "model/moment.h"

struct process;

/* A driver allocation, or mapped pieces that adjoin: a block may lie anywhere in it. */
struct pool_segment {
	uint64_t start;
	int64_t size, used, largest_gap;
	int64_t idle;	 /* what could go back to the driver: all of it, or its empty pieces */
	int64_t pinned;	 /* free bytes in what is at least half empty, yet cannot go back */
	uint32_t pieces; /* 0 unless it is an expandable one */
	uint32_t first_block, block_count;
};

/*
 * One tally's blocks in segments, or pieces, that are at least half empty. Each of those is put
 * down to the largest block in it, so that the sums over tallies are true.
 */
struct pin {
	uint32_t tally;
	int64_t blocks, bytes;
	int64_t segments, pinned;
};

struct pins {
	VEC(struct pin) all; /* most pinned bytes first */
};

/* All zero is empty. Memory that is asleep has no segment. */
struct carving {
	VEC(struct pool_segment) segments; /* by address */
	VEC(struct block) blocks;	   /* by address */
	struct pins pins;
	int64_t reserved, used, idle, pinned;
	int64_t largest_gap, gap_count;
};

struct pool_name {
	uint32_t process;
	uint16_t device;
	uint8_t source;
};

/* Replaces what it held. Blocks that came after until_ns are left out. It sorts the blocks. */
void carving_find(struct carving *carving, const struct model *model, struct pool_name pool,
		  uint64_t until_ns);
void carving_free(struct carving *carving);

/* What can be said from the driver's ranges alone, with no look at a block. */
struct outline {
	int64_t used, cached, idle;
	int64_t gap_at_least, gap_at_most; /* of the largest gap */
	uint32_t is_expandable;
};

void outlines_find(struct outline outlines[SOURCE_COUNT], const struct process *process,
		   unsigned device);

#endif
