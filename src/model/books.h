/* Keeps tallies, running totals, peaks and curves in step. For the model's own files. */
#ifndef MEMTOP_MODEL_BOOKS_H
#define MEMTOP_MODEL_BOOKS_H

#include "model/heap.h"
#include "model/model.h"

static inline struct tally *books_tally(const struct model *model, uint32_t id)
{
	return &model->tallies.all.items[id];
}

static inline uint32_t books_tally_id(const struct model *model, const struct tally *tally)
{
	return tally - model->tallies.all.items;
}

static inline struct tally_key books_block_key(const struct event *event, unsigned parent)
{
	return (struct tally_key){
		.process = event->process,
		.stack = event->stack,
		.device = event->device,
		.kind = TALLY_BLOCKS,
		.source = event->source,
		.module = event->module,
		.space = event->space,
		.pages = event->pages,
		.parent = parent,
	};
}

/* The part of books_add() that concerns the tally itself. */
static inline void books_add_to_tally(struct model *model, struct tally *tally,
				      struct progress *progress, int64_t bytes, int64_t blocks,
				      int64_t part)
{
	struct tally_value value = { tally->value.bytes + bytes, tally->value.blocks + blocks,
				     tally->value.part + part };

	if (source_is_heap(tally->key.source))
		heap_follow(&tally->climb, &progress->heap_pace, tally_level(tally->value),
			    tally_level(value), model->time_ns);
	else
		climb_follow(&tally->climb, &progress->pace, tally_level(tally->value),
			     tally_level(value), model->time_ns);
	tallies_set_blocks(&model->tallies, tally, value, model->time_ns);
}

/* The tally of the blocks that are like the event's. NULL past a limit. */
struct tally *books_block_tally(struct model *model, const struct event *event, unsigned parent);

/* Adds to a tally of blocks. Any of the three may be negative. */
void books_add(struct model *model, struct tally *tally, struct tally_value change);
void books_count(struct model *model, struct tally *tally, int allocs, int frees);

/* Files one block under another stack. If the device is at its peak, that shows the change too. */
void books_move(struct model *model, struct tally *from, struct tally *to, int64_t bytes);

/* Moves driver bytes from one enum segment_state to another. */
void books_restate(struct model *model, struct tally *tally, int64_t bytes, unsigned from,
		   unsigned to);

void books_add_asleep(struct model *model, uint32_t process, unsigned device, int64_t bytes);
void books_set_gauge(struct model *model, struct tally *tally, struct tally_value value);

/* What a process's pool has reserved. NULL past a limit. */
struct tally *books_reserved(struct model *model, uint32_t process, unsigned device,
			     unsigned source, unsigned parent);
void books_add_reserved(struct model *model, struct tally *tally, int64_t bytes);

/* The figure whose maximum is the peak: pools' used bytes, and driver bytes outside pools. */
int64_t books_demand(const struct usage *usage);

/* Keeps the job as it is now, with a demand of at least the peak so far. */
void books_take_peak(struct model *model, struct device *device, int64_t demand);

/* Ends a change: peaks and curves see only states that the job was really in. */
void books_close(struct model *model, const struct tally *changed);

/*
 * The same for a change that gives memory back, which is never a peak. It can look like one:
 * between a pool's unmap and its release, the handle lies outside the pool.
 */
void books_close_below_peak(struct model *model, const struct tally *changed);

/* The same for a process that has taken memory over, while the giver's books are still open. */
void books_follow_heir(struct model *model, const struct tally *changed);

#endif
