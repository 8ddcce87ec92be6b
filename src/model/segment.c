#include "model/segment.h"

#include "model/books.h"
#include "model/names.h"
#include "model/share.h"

struct segment *segment_find(const struct process *process, struct segment_name name)
{
	return table_find(name.is_handle ? &process->handles : &process->segments, name.key);
}

static struct segment_name name_behind(const struct range *range)
{
	return (struct segment_name){ range->handle ? range->handle : range->start,
				      !!range->handle };
}

struct segment *range_segment(const struct process *process, const struct range *range)
{
	return range->hollow ? NULL : segment_find(process, name_behind(range));
}

/* The index of the first range that ends after addr. */
static size_t range_search(const struct process *process, uint64_t addr)
{
	size_t low = 0, high = process->ranges.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct range *range = &process->ranges.items[middle];

		if (range->start + range->size <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The range at index, if it starts before end. */
static struct range *range_before(const struct process *process, size_t index, uint64_t end)
{
	if (index < process->ranges.count && process->ranges.items[index].start < end)
		return &process->ranges.items[index];
	return NULL;
}

struct range *range_at(const struct process *process, uint64_t addr)
{
	return range_before(process, range_search(process, addr), addr + 1);
}

void segment_restate(struct model *model, struct segment *segment, enum segment_state state)
{
	books_restate(model, books_tally(model, segment->block.tally), segment->block.size,
		      segment->state, state);
	segment->state = state;
}

/* A handle that is mapped twice is still in the pool once. */
static void change_claims(struct model *model, struct segment *segment, int by)
{
	bool was_claimed = segment->claims;

	if ((by < 0 && !was_claimed) ||
	    books_tally(model, segment->block.tally)->key.source == SOURCE_IMPORTED)
		return;
	segment->claims += by;
	if (was_claimed != !!segment->claims)
		books_add(model, books_tally(model, segment->block.tally),
			  (struct tally_value){ .part = by * segment->block.size });
}

static void claim(struct model *model, struct process *process, struct range *range, unsigned pool)
{
	struct segment *segment = range_segment(process, range);

	range->owner = pool;
	if (segment) {
		segment_restate(model, segment, SEGMENT_SETTLED);
		change_claims(model, segment, 1);
	}
}

static void change_used(struct model *model, struct process *process, struct range *range,
			int64_t bytes)
{
	bytes = MAX(bytes, -range->used);
	range->used += bytes;
	if (range->hollow)
		books_add_asleep(model, process - model->processes.items, range->device, bytes);
}

/* Takes the memory from behind a range. The range stays, hollow, while pool blocks lie in it. */
static void vacate(struct model *model, struct process *process, struct range *range)
{
	struct segment *segment = range_segment(process, range);
	struct tally *reserved;

	if (range->owner && segment)
		change_claims(model, segment, -1);
	if (range->blocks) {
		if (!range->hollow)
			books_add_asleep(model, process - model->processes.items, range->device,
					 range->used);
		range->hollow = true;
		return;
	}
	/* A pool says nothing when it empties its cache, so its last total is corrected here. */
	if (range->owner && !range->hollow &&
	    (reserved = books_reserved(model, process - model->processes.items, range->device,
				       range->owner, 0)))
		books_add_reserved(model, reserved, -range->size);
	vec_remove(&process->ranges, range - process->ranges.items);
}

static void place(struct model *model, struct process *process, struct range placed)
{
	size_t index = range_search(process, placed.start);
	unsigned owner = placed.owner;
	struct range *range;

	if (placed.size <= 0 || placed.start + placed.size < placed.start)
		return;
	while ((range = range_before(process, index, placed.start + placed.size))) {
		if (range->hollow && range->start == placed.start && range->size == placed.size) {
			placed.blocks = range->blocks;
			placed.used = range->used;
			owner = range->owner;
		}
		change_used(model, process, range, -range->used);
		range->blocks = 0;
		vacate(model, process, range); /* if not hollow, we missed its end */
	}
	range = vec_insert(&process->ranges, index);
	*range = placed;
	range->owner = SOURCE_DRIVER;
	if (owner < SOURCE_COUNT && !source_info(owner)->from_driver)
		claim(model, process, range, owner);
}

static struct tally *destroy(struct model *model, struct process *process, struct segment_name name)
{
	struct segment *segment = segment_find(process, name);
	struct range *range = name.is_handle ? NULL : range_at(process, name.key);
	struct tally_value change;
	bool lives_on = segment->token && share_hand_on(model, process, segment);
	struct tally *tally;

	if (range && !range->handle && range->start == name.key)
		vacate(model, process, range);
	segment_restate(model, segment, SEGMENT_SETTLED);
	tally = books_tally(model, segment->block.tally);
	change = (struct tally_value){ -segment->block.size, -1,
				       segment->claims ? -segment->block.size : 0 };
	books_add(model, tally, change);
	books_count(model, tally, 0, !lives_on);
	table_remove(name.is_handle ? &process->handles : &process->segments, segment);
	return tally;
}

struct tally *segment_add(struct model *model, struct process *process, const struct event *event,
			  enum segment_state state)
{
	struct segment_name name = { event->addr, event->flags & ALLOC_HANDLE };
	bool restored = event->flags & ALLOC_RESTORED;
	struct segment *segment;
	struct tally *tally;
	uint32_t id;

	if (segment_find(process, name))
		destroy(model, process, name); /* we missed its free */
	tally = books_block_tally(model, event, 0);
	if (!tally)
		return NULL;
	id = books_tally_id(model, tally);
	segment =
		table_add(name.is_handle ? &process->handles : &process->segments, name.key, NULL);
	segment->block = (struct block){ event->addr, event->size, model->time_ns, id, event->tid };
	segment->references = 1;
	books_add(model, tally, (struct tally_value){ event->size, 1, 0 });
	books_count(model, tally, !restored, -restored);
	segment_restate(model, segment, state);
	if (!name.is_handle && event->device != DEVICE_HOST)
		place(model, process,
		      (struct range){ .start = event->addr,
				      .size = event->size,
				      .device = event->device,
				      .owner = restored ? event->aux : SOURCE_DRIVER });
	return books_tally(model, id);
}

struct tally *segment_release(struct model *model, struct process *process,
			      struct segment_name name)
{
	struct segment *segment = segment_find(process, name);

	/* Unknown is normal: memory from before a fork, or on a device that is not watched. */
	if (!segment)
		return NULL;
	if (segment->references <= 1)
		return destroy(model, process, name);
	segment->references--;
	return books_tally(model, segment->block.tally);
}

struct tally *range_map(struct model *model, struct process *process, const struct event *event)
{
	struct segment *segment = table_find(&process->handles, event->aux);

	if (!segment)
		return NULL;
	segment->references++;
	if (!segment->block.size && /* it came from outside the job */
	    books_tally(model, segment->block.tally)->key.source == SOURCE_IMPORTED) {
		segment->block.size = event->size;
		books_add(model, books_tally(model, segment->block.tally),
			  (struct tally_value){ .bytes = event->size });
	}
	if (segment->state == SEGMENT_PIECE)
		segment_restate(model, segment, SEGMENT_FRESH);
	place(model, process,
	      (struct range){ .start = event->addr,
			      .size = event->size,
			      .handle = event->aux,
			      .device = books_tally(model, segment->block.tally)->key.device,
			      .owner = event->source });
	return books_tally(model, segment->block.tally);
}

struct tally *range_unmap(struct model *model, struct process *process, uint64_t addr)
{
	struct range *range = range_at(process, addr);
	struct segment_name name;

	if (!range || range->start != addr || !range->handle || range->hollow)
		return NULL;
	name = name_behind(range);
	vacate(model, process, range);
	return segment_release(model, process, name);
}

int64_t ranges_claim(struct model *model, struct process *process, const struct block *region,
		     unsigned pool)
{
	struct range *range;
	int64_t claimed = 0;

	for (size_t i = range_search(process, region->addr);
	     (range = range_before(process, i, region->addr + region->size)); i++) {
		if (!range->owner) {
			claim(model, process, range, pool);
			claimed += range->size;
		}
	}
	return claimed;
}

int64_t ranges_enter(struct model *model, struct process *process, const struct block *block,
		     unsigned pool)
{
	struct range *range;
	bool is_claimed = true;

	for (size_t i = range_search(process, block->addr);
	     (range = range_before(process, i, block->addr + block->size)); i++) {
		range->blocks++;
		change_used(model, process, range, block_overlap(block, range->start, range->size));
		is_claimed &= range->owner != SOURCE_DRIVER;
	}
	return is_claimed ? 0 : ranges_claim(model, process, block, pool);
}

void ranges_leave(struct model *model, struct process *process, const struct block *block)
{
	size_t i = range_search(process, block->addr);
	struct range *range;

	while ((range = range_before(process, i, block->addr + block->size))) {
		range->blocks -= range->blocks > 0;
		change_used(model, process, range,
			    range->blocks ? -block_overlap(block, range->start, range->size)
					  : -range->used);
		if (range->hollow && !range->blocks)
			vec_remove(&process->ranges, i);
		else
			i++;
	}
}
