#include "model/carving.h"

#include "model/model.h"
#include "util/sort.h"

struct carver {
	struct carving *carving;
	struct table pins; /* of struct keyed_pin */
	size_t next;	   /* the first block that may reach into the next range */
	size_t counted;	   /* blocks before this one are in a pin already, if they belong in one */
};

struct keyed_pin {
	uint64_t key;
	struct pin pin;
};

/* Two allocations may happen to adjoin, but no block lies across them. */
static bool continues(const struct range *before, const struct range *range)
{
	return before && before->handle && range->handle && before->owner == range->owner &&
	       before->start + before->size == range->start;
}

static struct sort_keys address_of(const void *block, void *context)
{
	(void)context;
	return (struct sort_keys){ { ((const struct block *)block)->addr } };
}

static int compare_pins(const void *left, const void *right)
{
	const struct pin *a = left, *b = right;

	return a->pinned != b->pinned ? COMPARE(b->pinned, a->pinned) : COMPARE(a->tally, b->tally);
}

static struct pin *pin_of(struct carver *carver, const struct block *block)
{
	struct keyed_pin *keyed = table_add(&carver->pins, block->tally + UINT64_C(1), NULL);

	keyed->pin.tally = block->tally;
	return &keyed->pin;
}

static void blame(struct carver *carver, size_t end, int64_t free_bytes)
{
	const struct block *blocks = carver->carving->blocks.items;
	const struct block *largest = &blocks[carver->next];
	struct pin *pin;

	for (size_t i = carver->next; i < end; i++) {
		if (blocks[i].size > largest->size)
			largest = &blocks[i];
		if (i < carver->counted)
			continue;
		pin = pin_of(carver, &blocks[i]);
		pin->blocks++;
		pin->bytes += blocks[i].size;
	}
	carver->counted = end;
	pin = pin_of(carver, largest);
	pin->segments++;
	pin->pinned += free_bytes;
}

static void add_range(struct carver *carver, struct pool_segment *segment,
		      const struct range *range)
{
	const struct block *blocks = carver->carving->blocks.items;
	size_t count = carver->carving->blocks.count, end;
	uint64_t range_end = range->start + range->size;
	int64_t used = 0;

	while (carver->next < count &&
	       blocks[carver->next].addr + blocks[carver->next].size <= range->start)
		carver->next++;
	if (!segment->size)
		segment->first_block = carver->next;
	for (end = carver->next; end < count && blocks[end].addr < range_end; end++)
		used += (int64_t)(MIN(range_end, blocks[end].addr + blocks[end].size) -
				  MAX(range->start, blocks[end].addr));
	used = CLAMP(used, 0, range->size);
	segment->block_count = end - segment->first_block;
	segment->size += range->size;
	segment->used += used;
	segment->pieces += !!range->handle;
	if (end == carver->next) {
		segment->idle += range->size;
	} else if (used <= range->size / 2) {
		segment->pinned += range->size - used;
		blame(carver, end, range->size - used);
	}
}

static void add_gap(struct carving *carving, struct pool_segment *segment, uint64_t from,
		    uint64_t to)
{
	if (to <= from)
		return;
	carving->gap_count++;
	segment->largest_gap = MAX(segment->largest_gap, (int64_t)(to - from));
}

static void sum_up(struct carving *carving, struct pool_segment *segment)
{
	uint64_t at = segment->start;

	for (uint32_t i = 0; i < segment->block_count; i++) {
		const struct block *block = &carving->blocks.items[segment->first_block + i];

		add_gap(carving, segment, at, block->addr);
		at = MAX(at, block->addr + block->size);
	}
	add_gap(carving, segment, at, segment->start + segment->size);
	carving->reserved += segment->size;
	carving->used += segment->used;
	carving->idle += segment->idle;
	carving->pinned += segment->pinned;
	carving->largest_gap = MAX(carving->largest_gap, segment->largest_gap);
}

static void gather_blocks(struct carving *carving, const struct model *model, struct pool_name pool,
			  uint64_t until_ns)
{
	const struct process *process = model_process(model, pool.process);
	/* Blocks come in no order, and the tallies of a large job do not fit in a cache. */
	bool *is_on_device = xcalloc(model->tallies.all.count + 1, sizeof(bool));

	for (size_t id = 0; id < model->tallies.all.count; id++)
		is_on_device[id] = model->tallies.all.items[id].key.device == pool.device;
	for (const struct block *block = NULL;
	     (block = table_next(&process->blocks[pool.source], block));)
		if (block->time_ns <= until_ns && is_on_device[block->tally])
			*vec_add(&carving->blocks) = *block;
	free(is_on_device);
}

void carving_find(struct carving *carving, const struct model *model, struct pool_name pool,
		  uint64_t until_ns)
{
	const struct process *process = model_process(model, pool.process);
	struct carver carver = { carving, TABLE_OF(struct keyed_pin) };
	const struct range *before = NULL;

	carving_free(carving);
	if (!process)
		return;
	gather_blocks(carving, model, pool, until_ns);
	vec_sort_by_keys(&carving->blocks, address_of);
	vec_each(range, &process->ranges) {
		if (range->device != pool.device || range->owner != pool.source || range->hollow)
			continue;
		if (!continues(before, range))
			vec_add(&carving->segments)->start = range->start;
		add_range(&carver, &carving->segments.items[carving->segments.count - 1], range);
		before = range;
	}
	vec_each(segment, &carving->segments)
		sum_up(carving, segment);
	for (struct keyed_pin *keyed = NULL; (keyed = table_next(&carver.pins, keyed));)
		*vec_add(&carving->pins.all) = keyed->pin;
	vec_sort(&carving->pins.all, compare_pins);
	table_clear(&carver.pins);
}

void carving_free(struct carving *carving)
{
	vec_free(&carving->segments);
	vec_free(&carving->blocks);
	vec_free(&carving->pins.all);
	memset(carving, 0, sizeof(*carving));
}

void outlines_find(struct outline outlines[SOURCE_COUNT], const struct process *process,
		   unsigned device)
{
	const struct range *before = NULL;
	int64_t empty_run = 0, open_run = 0; /* the second begins in a range that is partly used */

	memset(outlines, 0, SOURCE_COUNT * sizeof(*outlines));
	vec_each(range, &process->ranges) {
		struct outline *outline = &outlines[range->owner];
		int64_t spare = MAX(range->size - range->used, 0);

		if (range->device != device || range->owner == SOURCE_DRIVER || range->hollow)
			continue;
		if (!continues(before, range))
			empty_run = open_run = 0;
		before = range;
		outline->used += range->size - spare;
		outline->cached += spare;
		outline->idle += range->blocks ? 0 : spare;
		outline->is_expandable |= !!range->handle;
		outline->gap_at_most = MAX(outline->gap_at_most, open_run + spare);
		empty_run = range->blocks ? 0 : empty_run + spare;
		open_run = range->blocks ? spare : open_run + spare;
		/* n blocks leave n + 1 gaps at the most. */
		outline->gap_at_least = MAX(outline->gap_at_least,
					    MAX(empty_run, spare / (range->blocks + INT64_C(1))));
	}
}
