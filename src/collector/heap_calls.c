#include "collector/heap_calls.h"

/* Threads that end leave their last call behind. */
#define MAX_THREADS 8192

struct taken {
	uint64_t key;	     /* the tid, plus one */
	uint64_t start, end; /* that an unmap asked for */
	struct host_ranges ranges;
};

/* The call that is being worked out. */
struct work {
	struct heap_calls *calls;
	struct journal *journal;
	const struct event *event;
};

static void forget_taken(struct heap_calls *calls)
{
	for (struct taken *taken = NULL; (taken = table_next(&calls->taken, taken));)
		vec_free(&taken->ranges.all);
	table_clear(&calls->taken);
}

static struct taken *taken_by_thread(struct work work)
{
	struct table *table = &work.calls->taken;

	if (table->count >= MAX_THREADS && !table_find(table, work.event->tid + UINT64_C(1)))
		forget_taken(work.calls);
	table->item_bytes = sizeof(struct taken);
	return table_add(table, work.event->tid + UINT64_C(1), NULL);
}

static void tell(struct work work, enum record_type type, const struct host_range *range)
{
	struct event event = {
		.time_ns = work.event->time_ns,
		.addr = range->start,
		.process = work.event->process,
		.tid = work.event->tid,
		.source = range->call == HEAP_RESIZE ? SOURCE_HEAP : SOURCE_MMAP,
	};

	if (range->call != HEAP_RESIZE && range->call != HEAP_MAP)
		return;
	if (type == RECORD_BLOCK_ALLOC) {
		event.size = (int64_t)(range->end - range->start);
		event.stack = range->stack;
		event.pages = range->pages;
	}
	journal_event(work.journal, type, event);
}

/* Fills in what the model knows of the block at the range's start. */
static bool look_up(struct work work, unsigned source, struct host_range *range)
{
	const struct model *model = work.journal->model;
	const struct block *block = table_find(
		&model_process(model, work.event->process)->blocks[source], range->start);

	if (!block)
		return false;
	range->end = range->start + block->size;
	range->stack = model->tallies.all.items[block->tally].key.stack;
	range->pages = model->tallies.all.items[block->tally].key.pages;
	return true;
}

/* The index of the highest range that starts below the address. */
static size_t first_below(const struct host_ranges *maps, uint64_t address)
{
	size_t low = 0, high = maps->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (maps->all.items[middle].start >= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Its addresses are free. */
static void add(struct work work, struct host_range range)
{
	struct host_ranges *maps = &work.calls->maps;
	size_t index = first_below(maps, range.end);

	if (range.start >= range.end)
		return;
	*vec_insert(&maps->all, index) = range;
	tell(work, RECORD_BLOCK_ALLOC, &range);
}

/* Takes away what lies between two addresses: everything, or reservations only. */
static void cut(struct work work, uint64_t start, uint64_t end, bool only_reserved,
		struct host_ranges *taken)
{
	struct host_ranges *maps = &work.calls->maps;

	while (start < end) {
		size_t index = first_below(maps, end);
		struct host_range whole, part;

		if (index == maps->all.count || maps->all.items[index].end <= start)
			return;
		whole = maps->all.items[index];
		if (!only_reserved || whole.call == HEAP_MAP_RESERVE) {
			if (whole.call == HEAP_MAP)
				look_up(work, SOURCE_MMAP, &whole);
			vec_remove(&maps->all, index);
			tell(work, RECORD_BLOCK_FREE, &whole);
			add(work, (struct host_range){ end, whole.end, whole.stack, whole.call });
			add(work,
			    (struct host_range){ whole.start, start, whole.stack, whole.call });
			part = (struct host_range){ MAX(whole.start, start), MIN(whole.end, end),
						    whole.stack, whole.call };
			if (taken)
				*vec_add(&taken->all) = part;
		}
		end = whole.start;
	}
}

static void put(struct work work, struct host_range range)
{
	cut(work, range.start, range.end, false, NULL);
	add(work, range);
}

static void resize(struct work work)
{
	struct host_range block = { work.event->addr, .call = HEAP_RESIZE };
	struct host_ranges *taken = &taken_by_thread(work)->ranges;

	taken->all.count = 0;
	if (!look_up(work, SOURCE_HEAP, &block))
		return;
	*vec_add(&taken->all) = block;
	tell(work, RECORD_BLOCK_FREE, &block);
}

static void undo(struct work work)
{
	struct host_ranges *taken = &taken_by_thread(work)->ranges;

	vec_each(range, &taken->all) {
		if (range->call == HEAP_RESIZE)
			tell(work, RECORD_BLOCK_ALLOC, range);
		else
			put(work, *range);
	}
	taken->all.count = 0;
}

/* Each piece keeps its place in the whole, and the last one takes any growth. */
static void remap(struct work work, struct host_range range)
{
	const struct taken *taken = taken_by_thread(work);

	cut(work, range.start, range.end, false, NULL);
	vec_each(piece, &taken->ranges.all) {
		uint64_t start = piece->start - taken->start + range.start;
		uint64_t end =
			piece->end == taken->end ? range.end : start + piece->end - piece->start;

		if (piece->call != HEAP_RESIZE && start >= range.start)
			add(work, (struct host_range){ start, MIN(end, range.end), range.stack,
						       piece->call });
	}
}

static void unmap(struct work work, struct host_range range)
{
	struct taken *taken = taken_by_thread(work);

	taken->start = range.start;
	taken->end = range.end;
	taken->ranges.all.count = 0;
	cut(work, range.start, range.end, false, &taken->ranges);
}

static void open_reserved(struct work work, struct host_range range)
{
	struct host_ranges opened = { 0 };

	cut(work, range.start, range.end, true, &opened);
	vec_each(part, &opened.all)
		add(work, (struct host_range){ part->start, part->end, range.stack, HEAP_MAP });
	vec_free(&opened.all);
}

bool heap_calls_take(struct heap_calls *calls, struct journal *journal, const struct event *event)
{
	struct host_range range = { event->addr, event->addr + event->size, event->stack,
				    event->module };
	struct work work = { calls, journal, event };

	if (range.end < range.start)
		return event->module == HEAP_UNMAP; /* which the kernel refuses */
	switch (event->module) {
	case HEAP_RESIZE:
		resize(work);
		return true;
	case HEAP_MAP:
	case HEAP_MAP_RESERVE:
	case HEAP_MAP_ALLOCATOR:
		put(work, range);
		return true;
	case HEAP_MAP_WRITABLE:
		open_reserved(work, range);
		return true;
	case HEAP_UNMAP:
		unmap(work, range);
		return true;
	case HEAP_REMAP:
		remap(work, range);
		return true;
	case HEAP_UNDO:
		undo(work);
		return true;
	default:
		return false;
	}
}

void heap_calls_give_up(struct heap_calls *calls, struct journal *journal,
			const struct event *event)
{
	calls->is_unseen = true;
	/* What it mapped before the hook knew. */
	cut((struct work){ calls, journal, event }, 0, UINT64_MAX, false, NULL);
	journal_notice(journal,
		       "The heap is not seen where %s provides malloc, since that comes before "
		       "memtop's hook. Link an allocator as a shared library, or put it at the end "
		       "of LD_PRELOAD.",
		       model_string(journal->model, event->stack));
}

void heap_calls_keep(const struct heap_calls *calls, struct reach *reach)
{
	for (const struct taken *taken = NULL; (taken = table_next(&calls->taken, taken));)
		vec_each(range, &taken->ranges.all)
			reach_add(reach, DEF_STACK, range->stack);
}

void heap_calls_free(struct heap_calls *calls)
{
	forget_taken(calls);
	vec_free(&calls->maps.all);
}
