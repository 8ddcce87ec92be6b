#include "collector/by_address.h"

#include "model/heap.h"
#include "model/names.h"
#include "model/segment.h"

static const struct block *block_around(const struct table *blocks, uint64_t addr)
{
	const struct block *block = table_find(blocks, addr);

	if (block)
		return block;
	while ((block = table_next(blocks, block)) && addr - block->addr >= (uint64_t)block->size)
		continue;
	return block;
}

/* Only a region is looked for among the host's tensors: they are many, and blocks are frequent. */
static bool is_nested_on_host(const struct model *model, const struct process *process,
			      uint64_t addr, bool is_region)
{
	const struct block *arena = is_region ? NULL : block_around(&process->arenas, addr);

	if (arena)
		return source_info(model->tallies.all.items[arena->tally].key.source)->nested;
	if (model_has_heap(model)) /* which is where an allocator gets its memory */
		return true;
	return is_region && (block_around(&process->blocks[SOURCE_TORCH], addr) ||
			     block_around(&process->segments, addr));
}

/* Imported memory counts for its owner, so what is cut from it must not count again. */
static bool is_nested_in_range(const struct model *model, const struct process *process,
			       const struct range *range)
{
	const struct segment *segment = range_segment(process, range);

	if (segment && model->tallies.all.items[segment->block.tally].key.source == SOURCE_IMPORTED)
		return true;
	return range->owner && range->owner != SOURCE_CUSTOM;
}

static void locate(const struct model *model, struct event *event, bool is_region)
{
	const struct process *process = model_process(model, event->process);
	const struct range *range = range_at(process, event->addr);
	bool is_nested = range ? is_nested_in_range(model, process, range)
			       : is_nested_on_host(model, process, event->addr, is_region);

	event->device = range ? range->device : DEVICE_HOST;
	event->source = is_nested ? SOURCE_CUSTOM_NESTED : SOURCE_CUSTOM;
	event->flags = range && !is_nested ? ALLOC_UNGAUGED : 0;
}

/* With --devices, an address in no known range may be another device's as well as the host's. */
static bool is_watched(const struct members *members, unsigned device)
{
	return device != DEVICE_HOST || coverage_has_device(members->coverage, DEVICE_HOST);
}

static void free_block(struct journal *journal, struct event event)
{
	const struct process *process = model_process(journal->model, event.process);

	event.source = table_find(&process->blocks[SOURCE_CUSTOM], event.addr)
			       ? SOURCE_CUSTOM
			       : SOURCE_CUSTOM_NESTED;
	journal_event(journal, RECORD_BLOCK_FREE, event);
}

/* A pool's block comes before the heap's and the driver's, which may start at the same address. */
static void label_block(struct journal *journal, struct event event, uint32_t name)
{
	const struct process *process = model_process(journal->model, event.process);
	const struct block *block = NULL;
	struct tally_key key;
	struct stack stack;

	for (int source = 0; source < SOURCE_COUNT && !block; source++)
		if (source_is_pool(source) && !source_is_heap(source))
			block = table_find(&process->blocks[source], event.addr);
	if (!block)
		block = table_find(&process->blocks[SOURCE_CUSTOM_NESTED], event.addr);
	for (int source = SOURCE_HEAP; source <= SOURCE_MMAP && !block; source++)
		block = table_find(&process->blocks[source], event.addr);
	if (!block && !(block = table_find(&process->segments, event.addr)))
		return;
	key = journal->model->tallies.all.items[block->tally].key;
	stack = defs_stack(&journal->model->defs, key.stack);
	stack.labels = labels_join(journal, stack.labels, name);
	event.source = key.source;
	event.stack = journal_stack(journal, stack);
	if (event.stack != key.stack)
		journal_event(journal, RECORD_RELABEL, event);
}

bool by_address_take(struct members *members, struct member *member, struct event event)
{
	struct journal *journal = members->journal;

	switch (member->next.type) {
	case WIRE_CUSTOM_ALLOC:
		locate(journal->model, &event, false);
		if (is_watched(members, event.device))
			journal_event(journal, RECORD_BLOCK_ALLOC, event);
		return true;
	case WIRE_CUSTOM_FREE:
		free_block(journal, event);
		return true;
	case WIRE_CUSTOM_RESERVE:
		locate(journal->model, &event, true);
		if (is_watched(members, event.device))
			journal_event(journal, RECORD_ARENA_BEGIN, event);
		return true;
	case WIRE_CUSTOM_RELEASE:
		journal_event(journal, RECORD_ARENA_END, event);
		return true;
	case WIRE_LABEL_BLOCK:
		label_block(journal, event, event.stack);
		return true;
	default:
		return false;
	}
}
