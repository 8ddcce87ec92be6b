#include "export/torch_segments.h"

#include "export/pickle.h"

#define SMALL_SEGMENT_BYTES (2 * MIB)

static int compare_regions(const void *left, const void *right)
{
	return COMPARE(((const struct torch_region *)left)->addr,
		       ((const struct torch_region *)right)->addr);
}

static void put_block(struct torch_words *words, struct torch_region block, bool is_live)
{
	if (!block.size)
		return;
	pickle_op(words->out, PICKLE_DICT);
	pickle_op(words->out, PICKLE_MARK);
	torch_put_number(words, "address", (int64_t)block.addr);
	torch_put_number(words, "size", block.size);
	torch_put_number(words, "requested_size", is_live ? block.size : 0);
	torch_put_word(words, "state");
	torch_put_word(words, is_live ? "active_allocated" : "inactive");
	torch_put_stack_again(words, block.frames);
	pickle_op(words->out, PICKLE_SET_ITEMS);
	pickle_op(words->out, PICKLE_APPEND);
}

struct tiling {
	const struct torch_regions *blocks;
	size_t next, placed;
};

/* Readers find addresses by adding up sizes, so every gap is there too. Returns the bytes used. */
static int64_t put_blocks(struct export_job *job, struct torch_words *words,
			  struct torch_region segment, struct tiling *tiling)
{
	uint64_t at = segment.addr, end = segment.addr + segment.size;
	int64_t used = 0;

	torch_put_word(words, "blocks");
	pickle_op(words->out, PICKLE_LIST);
	for (; tiling->next < tiling->blocks->all.count; tiling->next++) {
		struct torch_region block = tiling->blocks->all.items[tiling->next];

		if (block.addr >= end)
			break;
		if (block.addr < at || (uint64_t)block.size > end - block.addr)
			continue;
		put_block(words, (struct torch_region){ at, (int64_t)(block.addr - at) }, false);
		put_block(words, block, true);
		at = block.addr + block.size;
		used += block.size;
		tiling->placed++;
		export_drain(job);
	}
	put_block(words, (struct torch_region){ at, (int64_t)(end - at) }, false);
	return used;
}

static void put_segment(struct export_job *job, struct torch_words *words, unsigned index,
			struct torch_region segment, bool is_small, struct tiling *tiling)
{
	int64_t used;

	pickle_op(words->out, PICKLE_DICT);
	pickle_op(words->out, PICKLE_MARK);
	torch_put_number(words, "device", index);
	torch_put_number(words, "address", (int64_t)segment.addr);
	torch_put_number(words, "total_size", segment.size);
	used = put_blocks(job, words, segment, tiling);
	torch_put_number(words, "allocated_size", used);
	torch_put_number(words, "active_size", used);
	torch_put_number(words, "requested_size", used);
	torch_put_number(words, "stream", 0);
	torch_put_word(words, "segment_type");
	torch_put_word(words, is_small ? "small" : "large");
	torch_put_number(words, "segment_pool_id", 0);
	pickle_integer(words->out, 0);
	pickle_op(words->out, PICKLE_PAIR);
	torch_put_word(words, "is_expandable");
	pickle_op(words->out, segment.is_mapped ? PICKLE_TRUE : PICKLE_FALSE);
	torch_put_stack_again(words, segment.frames);
	pickle_op(words->out, PICKLE_SET_ITEMS);
	pickle_op(words->out, PICKLE_APPEND);
}

size_t torch_put_segments(struct export_job *job, struct torch_words *words, unsigned index,
			  const struct table *segments, struct torch_regions *blocks)
{
	struct tiling tiling = { blocks };
	struct torch_regions pieces = { 0 };

	for (const struct torch_region *piece = NULL; (piece = table_next(segments, piece));)
		*vec_add(&pieces.all) = *piece;
	vec_sort(&pieces.all, compare_regions);
	vec_sort(&blocks->all, compare_regions);
	for (size_t i = 0; i < pieces.all.count && export_drain(job);) {
		struct torch_region segment = pieces.all.items[i++];
		bool is_small = segment.size <= SMALL_SEGMENT_BYTES;

		while (i < pieces.all.count && segment.is_mapped && pieces.all.items[i].is_mapped &&
		       pieces.all.items[i].addr == segment.addr + segment.size)
			segment.size += pieces.all.items[i++].size;
		put_segment(job, words, index, segment, is_small, &tiling);
	}
	vec_free(&pieces.all);
	return blocks->all.count - tiling.placed;
}
