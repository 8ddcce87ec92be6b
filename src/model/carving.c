#include "model/carving.h"

#include "model/model.h"
#include "util/sort.h"

#define HAND 32 /* blocks whose piles are sought side by side */
#define SLOTS_AHEAD 128
#define SLOTS_A_BLOCK 8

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

/* While its blocks are still in the cache. */
static void sum_up_last(struct carving *carving)
{
	if (carving->segments.count)
		sum_up(carving, &carving->segments.items[carving->segments.count - 1]);
}

static bool is_of_pool(const struct range *range, struct pool_name pool)
{
	return range->device == pool.device && range->owner == pool.source && !range->hollow;
}

/* Blocks are dealt into a pile for each range, which is then small enough to sort in a cache. */
struct pile {
	size_t first, next, end;
};

struct dealer {
	VEC(uint64_t) starts; /* of the ranges, and then none up to a power of two */
	VEC(struct pile) piles;
	VEC(struct block) strays; /* for which their piles had no room */
};

static void lay_piles(struct dealer *dealer, const struct process *process, struct pool_name pool)
{
	size_t end = 0, most = process->blocks[pool.source].count + process->ranges.count;

	vec_each(range, &process->ranges) {
		size_t first = end;

		if (!is_of_pool(range, pool))
			continue;
		end += MIN(range->blocks, most - end);
		*vec_add(&dealer->piles) = (struct pile){ first, first, end };
		*vec_add(&dealer->starts) = range->start;
	}
	while (dealer->starts.count & (dealer->starts.count - 1))
		*vec_add(&dealer->starts) = UINT64_MAX;
}

/* Each to the last pile that begins at or before it, or else the first. */
static void deal(struct dealer *dealer, struct block *to, const struct block *const *hand,
		 size_t count)
{
	const uint64_t *starts = dealer->starts.items;
	size_t found[HAND] = { 0 };

	for (size_t step = dealer->starts.count / 2; step; step /= 2)
		for (size_t i = 0; i < count; i++)
			found[i] += step & -(size_t)(starts[found[i] + step] <= hand[i]->addr);
	for (size_t i = 0; i < count; i++) {
		struct pile *pile = &dealer->piles.items[MIN(found[i], dealer->piles.count - 1)];

		if (pile->next == pile->end) {
			*vec_add(&dealer->strays) = *hand[i];
			continue;
		}
		__builtin_prefetch(&to[MIN(pile->next + 4, pile->end)], 1);
		to[pile->next++] = *hand[i];
	}
}

/* By id, since blocks come in no order and the tallies of a large job do not fit in a cache. */
static bool *find_tallies(const struct model *model, struct pool_name pool)
{
	bool *is_on_device = xcalloc(model->tallies.all.count + 1, sizeof(bool));

	for (size_t id = 0; id < model->tallies.all.count; id++) {
		const struct tally_key *key = &model->tallies.all.items[id].key;

		tally_fetch_ahead(&model->tallies, id, key);
		is_on_device[id] = key->device == pool.device;
	}
	return is_on_device;
}

static void deal_all(struct dealer *dealer, struct block *to, const struct model *model,
		     struct pool_name pool, uint64_t until_ns)
{
	const struct table *table = &model_process(model, pool.process)->blocks[pool.source];
	const struct block *block = (const struct block *)table->slots, *hand[HAND];
	bool *is_on_device = find_tallies(model, pool);
	size_t count = 0;

	/* With no branch on whether a slot is empty, which no CPU can foresee. */
	for (size_t left = table->slot_count; left--; block++) {
		size_t is_live = block->addr != 0;

		__builtin_prefetch(block + MIN(left, SLOTS_AHEAD));
		hand[count] = block;
		count += (is_live & (block->time_ns <= until_ns) &
			  is_on_device[block->tally * is_live])
				 ? 1
				 : 0;
		if (count == HAND || !left) {
			deal(dealer, to, hand, count);
			count = 0;
		}
	}
	free(is_on_device);
}

/* Crowded blocks each get a slot by their addresses. False, with nothing done, if they are not. */
static bool sort_crowd(struct block *blocks, size_t count)
{
	uint64_t low = UINT64_MAX, high = 0, differing = 0;
	size_t slot_count, at = 0;
	struct block *spare;
	uint32_t *slots;
	int shift;

	for (size_t i = 0; i < count; i++) {
		low = MIN(low, blocks[i].addr);
		high = MAX(high, blocks[i].addr);
		differing |= blocks[i].addr ^ blocks->addr;
	}
	shift = differing ? __builtin_ctzll(differing) : 0;
	if ((high - low) >> shift >= SLOTS_A_BLOCK * count)
		return false;
	slot_count = ((high - low) >> shift) + 1;
	slots = xcalloc(slot_count, sizeof(*slots));
	spare = memcpy(xrealloc(NULL, count, sizeof(*spare)), blocks, count * sizeof(*spare));
	for (size_t i = 0; i < count; i++)
		slots[(blocks[i].addr - low) >> shift] = i + 1;
	for (size_t i = 0; i < slot_count; i++)
		if (slots[i])
			blocks[at++] = spare[slots[i] - 1];
	free(spare);
	free(slots);
	return true;
}

/* By address. */
static void gather_blocks(struct carving *carving, const struct model *model, struct pool_name pool,
			  uint64_t until_ns)
{
	struct dealer dealer = { 0 };
	struct block *blocks;

	lay_piles(&dealer, model_process(model, pool.process), pool);
	if (!dealer.piles.count)
		return;
	/* As if they were there, so that nothing is zeroed. */
	carving->blocks.count = dealer.piles.items[dealer.piles.count - 1].end;
	blocks = vec_resize(&carving->blocks, carving->blocks.count);
	deal_all(&dealer, blocks, model, pool, until_ns);
	carving->blocks.count = 0;
	vec_each(pile, &dealer.piles) {
		struct block *to = blocks + carving->blocks.count;
		size_t count = pile->next - pile->first;

		memmove(to, blocks + pile->first, count * sizeof(*to));
		if (!dealer.strays.count && !sort_crowd(to, count))
			sort_by_keys(to, count, sizeof(*to), address_of, NULL);
		carving->blocks.count += count;
	}
	vec_append(&carving->blocks, &dealer.strays);
	if (dealer.strays.count)
		vec_sort_by_keys(&carving->blocks, address_of);
	vec_free(&dealer.strays);
	vec_free(&dealer.piles);
	vec_free(&dealer.starts);
}

/* The room for blocks is kept, since fresh pages cost more than filling them does. */
static void empty(struct carving *carving)
{
	__typeof__(carving->blocks) blocks = { carving->blocks.items, 0, carving->blocks.room };

	carving->blocks.items = NULL;
	carving_free(carving);
	carving->blocks = blocks;
}

void carving_find(struct carving *carving, const struct model *model, struct pool_name pool,
		  uint64_t until_ns)
{
	const struct process *process = model_process(model, pool.process);
	struct carver carver = { carving, TABLE_OF(struct keyed_pin) };
	const struct range *before = NULL;

	empty(carving);
	if (!process)
		return;
	gather_blocks(carving, model, pool, until_ns);
	vec_each(range, &process->ranges) {
		if (!is_of_pool(range, pool))
			continue;
		if (!continues(before, range)) {
			sum_up_last(carving);
			vec_add(&carving->segments)->start = range->start;
		}
		add_range(&carver, &carving->segments.items[carving->segments.count - 1], range);
		before = range;
	}
	sum_up_last(carving);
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
