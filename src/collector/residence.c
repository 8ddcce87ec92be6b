#include "collector/residence.h"

/* A smaller block has few pages to itself, and a sample does not say where it is. */
#define SMALL_BYTES (16 * KIB)

static void add_extent(struct extents_of_parts *extents, uint64_t start, int64_t bytes,
		       enum resident_part part)
{
	*vec_add(&extents->all) = (struct extent_of_part){ start, start + bytes, part };
}

/* Returns the bytes of the small ones. */
static int64_t add_large(struct residence *residence, const struct model *model,
			 const struct table *blocks, enum resident_part part)
{
	int64_t small = 0;

	for (const struct block *block = NULL; (block = table_next(blocks, block));) {
		if (block->size < SMALL_BYTES ||
		    tally_weight(&model->tallies.all.items[block->tally].key) > 1)
			small += block->size;
		else
			add_extent(&residence->blocks, block->addr, block->size, part);
	}
	return small;
}

void residence_add_blocks(struct residence *residence, const struct model *model,
			  const struct process *process, const struct heap_calls *calls)
{
	residence->small_tensors =
		add_large(residence, model, &process->blocks[SOURCE_TORCH], RESIDENT_TENSORS);
	residence->small_heap =
		add_large(residence, model, &process->blocks[SOURCE_HEAP], RESIDENT_HEAP);
	for (const struct block *block = NULL; (block = table_next(&process->segments, block));)
		if (model->tallies.all.items[block->tally].key.source == SOURCE_PINNED)
			add_extent(&residence->blocks, block->addr, block->size, RESIDENT_PINNED);
	vec_each(range, &calls->maps.all) {
		int64_t bytes = (int64_t)(range->end - range->start);

		if (range->call == HEAP_MAP)
			add_extent(&residence->blocks, range->start, bytes, RESIDENT_MMAP);
		else if (range->call == HEAP_MAP_ALLOCATOR)
			add_extent(&residence->allocator_maps, range->start, bytes, RESIDENT_HELD);
	}
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent_of_part *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->part, b->part);
}

/* Sorts them, and gives each byte to one. */
static void untangle(struct extents_of_parts *extents)
{
	uint64_t end = 0;
	size_t kept = 0;

	vec_sort(&extents->all, compare_extents);
	vec_each(extent, &extents->all) {
		if (extent->end <= end)
			continue;
		extent->start = MAX(extent->start, end);
		end = extent->end;
		extents->all.items[kept++] = *extent;
	}
	extents->all.count = kept;
}

/* Goes through extents beside the runs, both being in order. */
struct cursor {
	const struct extents_of_parts *extents;
	size_t next;
};

/* The extent at the address, or NULL. Lowers *until to where that answer ends. */
static const struct extent_of_part *extent_at(struct cursor *cursor, uint64_t address,
					      uint64_t *until)
{
	const struct extent_of_part *all = cursor->extents->all.items, *extent;

	while (cursor->next < cursor->extents->all.count && all[cursor->next].end <= address)
		cursor->next++;
	if (cursor->next == cursor->extents->all.count)
		return NULL;
	extent = &all[cursor->next];
	*until = MIN(*until, extent->start <= address ? extent->end : extent->start);
	return extent->start <= address ? extent : NULL;
}

static void divide_runs(const struct residence *residence, int64_t *parts)
{
	struct cursor blocks = { &residence->blocks }, maps = { &residence->allocator_maps };

	vec_each(run, &residence->pages.runs) {
		double weight = run->is_shared ? residence->pages.shared_part : 1;

		for (uint64_t at = run->start, until; at < run->start + run->bytes; at = until) {
			const struct extent_of_part *extent;
			unsigned part;

			until = run->start + run->bytes;
			extent = extent_at(&blocks, at, &until);
			if (!extent)
				extent = extent_at(&maps, at, &until);
			part = extent ? extent->part : run->part;
			/* Between two blocks, less than a page is malloc's header and rounding. */
			if (part == RESIDENT_UNEXPLAINED && until - at < 4 * KIB)
				part = RESIDENT_HELD;
			/* A process answers for its own blocks, and its children leave them to it.
			 */
			if (run->is_shared && residence->inherited &&
			    (!extent || part == RESIDENT_HELD))
				part = RESIDENT_REPEATED;
			parts[part] += (int64_t)((double)(until - at) * weight);
		}
	}
}

/* Returns what is left of the bytes. */
static int64_t move(int64_t *parts, enum resident_part from, enum resident_part to, int64_t bytes)
{
	int64_t moved = CLAMP(bytes, 0, parts[from]);

	parts[from] -= moved;
	parts[to] += moved;
	return bytes - moved;
}

void residence_divide(struct residence *residence, int64_t parts[RESIDENT_PART_COUNT])
{
	const struct pagemap *pages = &residence->pages;
	int64_t copied, found = 0;

	untangle(&residence->blocks);
	untangle(&residence->allocator_maps);
	memset(parts, 0, RESIDENT_PART_COUNT * sizeof(parts[0]));
	divide_runs(residence, parts);
	move(parts, RESIDENT_HELD, RESIDENT_TENSORS, residence->small_tensors);
	move(parts, RESIDENT_HELD, RESIDENT_HEAP, residence->small_heap);
	/* A child's copies of its parent's blocks look like any other page that has no block. */
	copied = residence->inherited - parts[RESIDENT_REPEATED];
	copied = move(parts, RESIDENT_STATIC, RESIDENT_INHERITED, copied);
	copied = move(parts, RESIDENT_UNEXPLAINED, RESIDENT_INHERITED, copied);
	move(parts, RESIDENT_HELD, RESIDENT_INHERITED, copied);
	if (!residence->heap_is_seen)
		move(parts, RESIDENT_HELD, RESIDENT_UNEXPLAINED, parts[RESIDENT_HELD]);
	parts[RESIDENT_FILES] += pages->files;
	parts[RESIDENT_MEMTOP] += pages->ring;
	parts[RESIDENT_REPEATED] += pages->repeated;
	for (int part = 0; part < RESIDENT_PART_COUNT; part++)
		found += parts[part];
	parts[RESIDENT_UNEXPLAINED] += MAX(pages->rss - found, 0);
}

void residence_free(struct residence *residence)
{
	pagemap_free(&residence->pages);
	vec_free(&residence->blocks.all);
	vec_free(&residence->allocator_maps.all);
}
