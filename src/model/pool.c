#include "model/pool.h"

#include "model/books.h"
#include "model/heap.h"
#include "model/names.h"
#include "model/request.h"
#include "model/segment.h"

/* Whether its blocks lie directly in the driver's ranges. */
static bool is_carved(const struct tally *tally)
{
	return tally->key.device != DEVICE_HOST && !source_info(tally->key.source)->nested;
}

/* Settles the event's device by its address if need be, and returns the source that it lies in. */
static unsigned locate(const struct process *process, struct event *event)
{
	const struct range *range;

	if (!source_info(event->source)->nested && event->device != DEVICE_UNKNOWN)
		return SOURCE_DRIVER;
	range = range_at(process, event->addr);
	if (range)
		event->device = range->device;
	return range && source_info(event->source)->nested ? range->owner : SOURCE_DRIVER;
}

static void remove_block(struct model *model, struct process *process, struct block *block)
{
	struct tally *tally = books_tally(model, block->tally);
	int weight = tally_weight(&tally->key);

	if (is_carved(tally)) {
		requests_settle_device(model, tally->key.device);
		ranges_leave(model, process, block);
	}
	books_add(model, tally, (struct tally_value){ -block->size, -weight, 0 });
	books_count(model, tally, 0, weight);
	table_remove(&process->blocks[tally->key.source], block);
	books_close(model, tally);
}

static int64_t size_of_range(const struct process *process, const struct event *event)
{
	const struct range *range = range_at(process, event->addr);

	return range && range->start == event->addr ? range->size : event->size;
}

/* The pool has a block there, so its usage exists and no limit is met. */
static struct tally *reserve(struct model *model, const struct event *event, int64_t bytes)
{
	struct tally *tally =
		books_reserved(model, event->process, event->device, event->source, 0);

	books_add_reserved(model, tally, bytes);
	return tally;
}

void pool_alloc(struct model *model, struct process *process, const struct event *event)
{
	struct table *blocks = &process->blocks[event->source];
	struct event located = *event;
	unsigned parent = locate(process, &located);
	struct tally *tally;
	struct block *block;
	int64_t claimed = 0;
	bool added;

	if (!event->addr || source_info(event->source)->from_driver ||
	    !(tally = books_block_tally(model, &located, parent)))
		return;
	if (source_info(event->source)->fills_ranges)
		located.size = size_of_range(process, event);
	block = table_add(blocks, event->addr, &added);
	if (!added) {
		remove_block(model, process, block); /* we missed its free */
		block = table_add(blocks, event->addr, NULL);
	}
	*block = (struct block){ event->addr, located.size, model->time_ns,
				 books_tally_id(model, tally), event->tid };
	books_add(model, tally, (struct tally_value){ located.size, tally_weight(&tally->key), 0 });
	books_count(model, tally, tally_weight(&tally->key), 0);
	if (is_carved(tally))
		claimed = ranges_enter(model, process, block, event->source);
	if (claimed && (event->flags & ALLOC_UNGAUGED) && source_info(event->source)->caches)
		tally = reserve(model, &located, claimed);
	/* A pool calls malloc in the middle of a request. */
	if (process->requests.count && !source_is_heap(event->source))
		request_pool_alloc(model, process, &located);
	books_close(model, tally);
}

static struct block *oldest_block(const struct table *blocks)
{
	struct block *oldest = NULL;

	for (struct block *block = NULL; (block = table_next(blocks, block));)
		if (!oldest || block->time_ns < oldest->time_ns ||
		    (block->time_ns == oldest->time_ns && block->addr < oldest->addr))
			oldest = block;
	return oldest;
}

void pool_free(struct model *model, struct process *process, const struct event *event)
{
	struct block *block = table_find(&process->blocks[event->source], event->addr);

	/* Of two workspaces in use at once, torch_npu names the later one both times. */
	if (!block && source_info(event->source)->fills_ranges && range_at(process, event->addr))
		block = oldest_block(&process->blocks[event->source]);
	if (!block)
		return;
	if (process->requests.count)
		request_pool_free(model, process, event);
	if (model->verdicts[VERDICT_OPEN])
		evidence_note_departure(model, block, event->tid);
	remove_block(model, process, block);
}

void pool_before_driver_free(struct model *model, struct process *process, uint64_t addr)
{
	const struct range *range = range_at(process, addr);
	struct block *block;

	if (range && source_info(range->owner)->fills_ranges &&
	    (block = table_find(&process->blocks[range->owner], addr)))
		remove_block(model, process, block);
}

void pool_relabel(struct model *model, struct process *process, const struct event *event)
{
	bool is_segment = source_info(event->source)->from_driver;
	struct block *block = table_find(
		is_segment ? &process->segments : &process->blocks[event->source], event->addr);
	struct tally *from, *to;
	struct tally_key key;

	request_settle_thread(model, process, event->tid);
	if (!block || (is_segment && ((struct segment *)block)->claims))
		return;
	key = books_tally(model, block->tally)->key;
	key.stack = event->stack;
	to = model_add_tally(model, &key);
	from = books_tally(model, block->tally);
	block->tally = books_tally_id(model, to);
	books_move(model, from, to, block->size);
}

void pool_set_reserved(struct model *model, struct process *process, const struct event *event)
{
	struct tally *tally;

	(void)process;
	if (!source_info(event->source)->caches ||
	    !(tally = books_reserved(model, event->process, event->device, event->source, 0)))
		return;
	books_set_gauge(model, tally, (struct tally_value){ event->size, 1, 0 });
	books_close(model, tally);
}

static void remove_arena(struct model *model, struct process *process, struct block *arena)
{
	struct tally *tally = books_tally(model, arena->tally);
	struct table *blocks = &process->blocks[tally->key.source];
	VEC(uint64_t) left = { 0 };

	/* An operation that fails leaves its last kernel's blocks registered. */
	for (struct block *block = NULL; blocks->count && (block = table_next(blocks, block));)
		if (block->addr - arena->addr < (uint64_t)arena->size)
			*vec_add(&left) = block->addr;
	vec_each(addr, &left)
		remove_block(model, process, table_find(blocks, *addr));
	vec_free(&left);
	if (!is_carved(tally))
		books_add_reserved(model, tally, -arena->size);
	table_remove(&process->arenas, arena);
	books_close(model, tally);
}

void pool_begin_arena(struct model *model, struct process *process, const struct event *event)
{
	struct event located = *event;
	unsigned parent = locate(process, &located);
	struct tally *tally;
	struct block *arena;

	if (!event->addr ||
	    (!source_is_inner_pool(event->source) && event->source != SOURCE_CUSTOM) ||
	    !(tally = books_reserved(model, event->process, located.device, event->source, parent)))
		return;
	pool_end_arena(model, process, event);
	arena = table_add(&process->arenas, event->addr, NULL);
	*arena = (struct block){ event->addr, event->size, model->time_ns,
				 books_tally_id(model, tally), event->tid };
	/* The driver's ranges are a pool's until they are freed, whatever it says of them. */
	books_add_reserved(model, tally,
			   is_carved(tally) ? ranges_claim(model, process, arena, event->source)
					    : event->size);
	books_close(model, tally);
}

void pool_end_arena(struct model *model, struct process *process, const struct event *event)
{
	struct block *arena = table_find(&process->arenas, event->addr);

	if (arena)
		remove_arena(model, process, arena);
}
