#include "store/keyframe_blocks.h"

#include "store/columns.h"
#include "store/keyframe_moment.h"
#include "store/record_codec.h"
#include "util/table_inline.h"

#define MAX_TRUSTED_BLOCKS 2000000 /* so many get room before they have been seen */
#define BLOCKS_AT_ONCE 32	   /* whose memory is fetched side by side */
#define MAX_USUAL_SIZES 131072
#define DIGIT_BITS 11
#define DIGITS (1u << DIGIT_BITS)

/* Recordings hold these numbers. */
enum block_column {
	OF_GAPS,
	OF_TALLIES,
	OF_SIZES,
	OF_TIMES,
	OF_THE_REST,
	BLOCK_COLUMNS,
};

struct coder {
	struct codec columns[BLOCK_COLUMNS];
	struct block last;
	uint32_t *usual_sizes; /* the last of each tally, or of one that has its place */
	size_t usual_mask;
};

struct place {
	uint64_t addr;
	const struct block *block;
};

static bool is_sound(const struct model *model, const struct block *block, struct block_rule rule)
{
	const struct tally_key *key = &model->tallies.all.items[block->tally].key;

	return key->process == rule.process && key->kind == rule.kind &&
	       (rule.source < 0 || key->source == rule.source) && block->size >= 0 &&
	       block->size <= MAX_BLOCK_BYTES;
}

void codec_blocks(struct codec *codec, struct model *model, struct table *table,
		  struct block_rule rule)
{
	struct codec_group group = codec_begin(codec);
	size_t count = codec_count(codec, table->count);
	struct block *block = NULL;

	if (codec_is_reading(codec))
		table_reserve(table, MIN(count, MAX_TRUSTED_BLOCKS));
	for (size_t i = 0; i < count && !codec->failed; i++) {
		uint64_t addr;

		block = codec->out ? table_next(table, block) : NULL;
		addr = codec_unsigned(codec, block ? block->addr : 0);
		if (!codec_require(codec, addr))
			break;
		if (!block)
			block = table_add(table, addr, NULL);
		codec_block(codec, model, block);
		if (codec->failed)
			break;
		codec_require(codec, is_sound(model, block, rule));
		if (table->item_bytes == sizeof(struct segment)) {
			struct segment *segment = (struct segment *)block;

			CODEC_UNSIGNED(codec, segment->references);
			CODEC_UNSIGNED(codec, segment->claims);
			CODEC_UNSIGNED(codec, segment->state);
		}
	}
	codec_end(codec, group);
}

static void make_usual_sizes(struct coder *coder, size_t block_count)
{
	size_t count = 1;

	while (count < MIN(block_count, MAX_USUAL_SIZES))
		count *= 2;
	coder->usual_sizes = xcalloc(count, sizeof(uint32_t));
	coder->usual_mask = count - 1;
}

static CODEC_FAST struct block code_block(struct coder *coder, struct block block)
{
	struct codec *columns = coder->columns;
	const struct block *last = &coder->last;
	/* Rounded so that malloc's blocks, like a pool's, have one gap whatever their size. */
	uint64_t end = (last->addr + (uint64_t)last->size + 7) & ~UINT64_C(15);
	uint64_t last_time = last->time_ns / RECORD_TIME_UNIT_NS, time, rest;
	uint32_t *usual;

	block.addr = end + codec_signed(&columns[OF_GAPS], (int64_t)(block.addr - end));
	block.tally = last->tally + (uint32_t)codec_signed(&columns[OF_TALLIES],
							   (int32_t)(block.tally - last->tally));
	usual = &coder->usual_sizes[block.tally & coder->usual_mask];
	block.size = (int64_t)(*usual ^ codec_unsigned(&columns[OF_SIZES], block.size ^ *usual));
	*usual = block.size;
	time = last_time + codec_signed(&columns[OF_TIMES],
					(int64_t)(block.time_ns / RECORD_TIME_UNIT_NS - last_time));
	rest = codec_unsigned(&columns[OF_THE_REST],
			      block.time_ns % RECORD_TIME_UNIT_NS << 32 | (block.tid ^ last->tid));
	block.time_ns = time * RECORD_TIME_UNIT_NS + (rest >> 32);
	block.tid = last->tid ^ (uint32_t)rest;
	return coder->last = block;
}

static void sort_by_digit(struct place *to, const struct place *from, size_t count, unsigned shift)
{
	size_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].addr >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].addr >> shift) % DIGITS]++] = from[i];
}

/* To be freed. The job's events wait meanwhile, so only the bits that differ are sorted by. */
static struct place *places_in_order(const struct table *table)
{
	struct place *places = xcalloc(table->count + 1, sizeof(*places));
	struct place *spare = xcalloc(table->count, sizeof(*places));
	const struct block *blocks = (const struct block *)table->slots;
	uint64_t differing = 0;
	size_t count = 0;

	for (size_t i = 0; i < table->slot_count; i++) {
		places[count] = (struct place){ blocks[i].addr, &blocks[i] };
		count += !!blocks[i].addr;
	}
	for (size_t i = 0; i < count; i++)
		differing |= places[i].addr ^ places[0].addr;
	while (differing) {
		unsigned shift = __builtin_ctzll(differing);
		struct place *sorted = spare;

		sort_by_digit(sorted, places, count, shift);
		spare = places;
		places = sorted;
		differing &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	free(spare);
	return places;
}

static void save_blocks(struct buf *out, struct coder *coder, const struct table *table)
{
	struct place *places = places_in_order(table);
	struct buf columns[BLOCK_COLUMNS] = { 0 };

	for (int i = 0; i < BLOCK_COLUMNS; i++)
		coder->columns[i].out = &columns[i];
	for (size_t i = 0; i < table->count; i++) {
		__builtin_prefetch(places[MIN(i + BLOCKS_AT_ONCE, table->count - 1)].block);
		code_block(coder, *places[i].block);
	}
	free(places);
	columns_join(out, columns, BLOCK_COLUMNS);
	for (int i = 0; i < BLOCK_COLUMNS; i++)
		buf_free(&columns[i]);
}

/* False unless they are all sound. */
static bool load_some(struct coder *coder, struct model *model, struct table *table, size_t count,
		      struct block_rule rule)
{
	struct block blocks[BLOCKS_AT_ONCE];
	bool is_new;

	for (size_t i = 0; i < count; i++) {
		blocks[i] = code_block(coder, (struct block){ 0 });
		if (!blocks[i].addr || blocks[i].tally >= model->tallies.all.count)
			return false;
		table_prefetch(table, blocks[i].addr);
		__builtin_prefetch(&model->tallies.all.items[blocks[i].tally].key);
	}
	for (size_t i = 0; i < count; i++) {
		if (!is_sound(model, &blocks[i], rule))
			return false;
		*(struct block *)table_add_of(table, sizeof(*blocks), blocks[i].addr, &is_new) =
			blocks[i];
	}
	return true;
}

static void load_blocks(struct codec *codec, struct coder *coder, struct model *model,
			struct table *table, size_t count, struct block_rule rule)
{
	if (!codec_require(codec, columns_split(coder->columns, BLOCK_COLUMNS, codec->at,
						codec->end - codec->at)))
		return;
	table_reserve(table, MIN(count, MAX_TRUSTED_BLOCKS));
	for (size_t at = 0; at < count && !codec->failed; at += BLOCKS_AT_ONCE)
		codec_require(codec, load_some(coder, model, table, MIN(count - at, BLOCKS_AT_ONCE),
					       rule));
	codec_require(codec, columns_are_used_up(coder->columns, BLOCK_COLUMNS));
}

void codec_many_blocks(struct codec *codec, struct model *model, struct table *table,
		       struct block_rule rule)
{
	struct codec_group group = codec_begin(codec);
	size_t count = codec_count(codec, table->count);
	struct coder coder = { 0 };

	if (count) {
		make_usual_sizes(&coder, count);
		if (codec_is_reading(codec))
			load_blocks(codec, &coder, model, table, count, rule);
		else
			save_blocks(codec->out, &coder, table);
		free(coder.usual_sizes);
	}
	codec_end(codec, group);
}
