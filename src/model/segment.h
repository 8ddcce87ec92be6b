/*
 * The driver's memory: segments, the address ranges that they back, and whose they are. A range
 * becomes a pool's when one of that pool's blocks first lies in it.
 */
#ifndef MEMTOP_MODEL_SEGMENT_H
#define MEMTOP_MODEL_SEGMENT_H

#include "model/model.h"

/* How many of the block's bytes lie in those addresses. */
static inline int64_t block_overlap(const struct block *block, uint64_t start, int64_t size)
{
	uint64_t from = MAX(block->addr, start), to = MIN(block->addr + block->size, start + size);

	return to > from ? (int64_t)(to - from) : 0;
}

struct segment *segment_find(const struct process *process, struct segment_name name);

/* The range that holds addr, and the segment behind a range. Either may be NULL. */
struct range *range_at(const struct process *process, uint64_t addr);
struct segment *range_segment(const struct process *process, const struct range *range);

/* These leave the books open: the caller closes them on the tally that is returned, if any. */
struct tally *segment_add(struct model *model, struct process *process, const struct event *event,
			  enum segment_state state);
struct tally *segment_release(struct model *model, struct process *process,
			      struct segment_name name);
struct tally *range_map(struct model *model, struct process *process, const struct event *event);
struct tally *range_unmap(struct model *model, struct process *process, uint64_t addr);
void segment_restate(struct model *model, struct segment *segment, enum segment_state state);

/* Gives the pool those ranges under a region that are nobody's yet. Returns their bytes. */
int64_t ranges_claim(struct model *model, struct process *process, const struct block *region,
		     unsigned pool);

/* A pool's block has come to lie in these addresses, which claims them, or has left them. */
int64_t ranges_enter(struct model *model, struct process *process, const struct block *block,
		     unsigned pool);
void ranges_leave(struct model *model, struct process *process, const struct block *block);

#endif
