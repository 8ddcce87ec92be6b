#include "store/keyframe_moment.h"

void codec_value(struct codec *codec, struct tally_value *value)
{
	CODEC_SIGNED(codec, value->bytes);
	CODEC_SIGNED(codec, value->blocks);
	CODEC_SIGNED(codec, value->part);
}

void codec_pace(struct codec *codec, struct pace *pace)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, pace->worked_ns);
	CODEC_UNSIGNED(codec, pace->turn);
	CODEC_UNSIGNED(codec, pace->recycled_ns);
	CODEC_UNSIGNED(codec, pace->step);
	CODEC_UNSIGNED(codec, pace->frees_since);
	CODEC_UNSIGNED(codec, pace->freed_ns);
	CODEC_SIGNED(codec, pace->owed_bytes);
	codec_end(codec, group);
}

static void codec_past(struct codec *codec, struct climb_past *past)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, past->changed_ns);
	CODEC_SIGNED(codec, past->highest);
	CODEC_SIGNED(codec, past->returned_bytes);
	CODEC_UNSIGNED(codec, past->returned_turns);
	CODEC_UNSIGNED(codec, past->drain_since_ns);
	CODEC_UNSIGNED(codec, past->drain_falls);
	CODEC_SIGNED(codec, past->drain_bytes);
	CODEC_UNSIGNED(codec, past->drain_until_ns);
	codec_end(codec, group);
}

/* As its difference from the one before, which for the first is NULL. */
static void codec_stair(struct codec *codec, struct stair *stair, const struct stair *before)
{
	const struct stair from = before ? *before : (struct stair){ 0 };
	uint64_t blocks;

	stair->time_ns = from.time_ns + codec_unsigned(codec, stair->time_ns - from.time_ns);
	stair->turn = from.turn + codec_unsigned(codec, stair->turn - from.turn);
	stair->step = from.step + codec_unsigned(codec, (uint32_t)(stair->step - from.step));
	CODEC_SIGNED(codec, stair->bytes);
	blocks = codec_unsigned(codec, (uint64_t)stair->blocks << 1 | stair->is_ramp);
	stair->blocks = blocks >> 1;
	stair->is_ramp = blocks & 1;
}

static void codec_climb(struct codec *codec, struct tally *tally)
{
	struct codec_group group = codec_begin(codec);
	struct climb *climb = &tally->climb;

	CODEC_UNSIGNED(codec, climb->turn);
	codec_past(codec, &climb->past);
	CODEC_EACH(codec, stair, &climb->stairs) {
		codec_stair(codec, stair, at ? stair - 1 : NULL);
		codec_require(codec,
			      climb->stairs.count <= MAX_STAIRS && tally->key.kind == TALLY_BLOCKS);
	}
	codec_end(codec, group);
}

void codec_tally(struct codec *codec, struct tally *tally)
{
	codec_value(codec, &tally->value);
	codec_value(codec, &tally->left);
	CODEC_SIGNED(codec, tally->allocs);
	CODEC_SIGNED(codec, tally->frees);
	CODEC_UNSIGNED(codec, tally->trend.step);
	for (int i = 0; i < TREND_STEPS; i++) {
		CODEC_SIGNED(codec, tally->trend.low[i]);
		CODEC_SIGNED(codec, tally->trend.high[i]);
	}
	codec_climb(codec, tally);
}

void codec_usage(struct codec *codec, struct usage *usage)
{
	struct codec_group group = codec_begin(codec);

	CODEC_SIGNED(codec, usage->pieces);
	/* Last in the group, since later versions have more sources. */
	for (int source = 0; source < SOURCE_COUNT; source++) {
		struct codec_group one = codec_begin(codec);
		struct totals *totals = &usage->sources[source];

		CODEC_SIGNED(codec, totals->used);
		CODEC_SIGNED(codec, totals->reserved);
		CODEC_SIGNED(codec, totals->peak_used);
		CODEC_SIGNED(codec, totals->peak_reserved);
		CODEC_SIGNED(codec, totals->allocs);
		CODEC_SIGNED(codec, totals->frees);
		codec_end(codec, one);
	}
	usage_sum_pools(usage);
	codec_end(codec, group);
}

static void codec_tally_id(struct codec *codec, const struct model *model, uint32_t *id)
{
	CODEC_UNSIGNED(codec, *id);
	codec_require(codec, *id < model->tallies.all.count);
}

void codec_block(struct codec *codec, const struct model *model, struct block *block)
{
	CODEC_UNSIGNED(codec, block->size);
	CODEC_UNSIGNED(codec, block->time_ns);
	CODEC_UNSIGNED(codec, block->tid);
	codec_tally_id(codec, model, &block->tally);
}

/* A whole number of bytes. The largest integers round to a float that no integer can hold. */
static void codec_float(struct codec *codec, float *bytes)
{
	*bytes = (float)codec_signed(codec, (int64_t)CLAMP(*bytes, -0x1p62f, 0x1p62f));
}

static void codec_ascent(struct codec *codec, const struct model *model, struct ascent *ascent)
{
	struct codec_group group = codec_begin(codec);
	const struct tally *tally = codec->out ? tallies_find(&model->tallies, &ascent->key) : NULL;
	uint32_t id = tally ? tally - model->tallies.all.items : 0;

	codec_tally_id(codec, model, &id);
	if (codec_is_reading(codec) && !codec->failed)
		ascent->key = model->tallies.all.items[id].key;
	CODEC_UNSIGNED(codec, ascent->stair_count);
	codec_require(codec, ascent->key.kind == TALLY_BLOCKS && ascent->stair_count &&
				     ascent->stair_count <= MAX_STAIRS);
	codec_pace(codec, &ascent->pace);
	codec_past(codec, &ascent->past);
	codec_end(codec, group);
}

static void codec_climbs(struct codec *codec, const struct model *model, struct climbs *climbs)
{
	struct codec_group group = codec_begin(codec);
	size_t next = 0;

	CODEC_UNSIGNED(codec, climbs->are_kept);
	CODEC_EACH(codec, ascent, &climbs->all) {
		codec_ascent(codec, model, ascent);
		if (codec_is_reading(codec) && !codec->failed)
			vec_resize(&climbs->stairs, next + ascent->stair_count);
		for (uint32_t i = 0; i < ascent->stair_count && next < climbs->stairs.count &&
				     codec_has_item(codec);
		     i++, next++)
			codec_stair(codec, &climbs->stairs.items[next],
				    i ? &climbs->stairs.items[next - 1] : NULL);
	}
	codec_end(codec, group);
}

void codec_moment(struct codec *codec, struct model *model, struct moment *moment)
{
	CODEC_UNSIGNED(codec, moment->time_ns);
	CODEC_UNSIGNED(codec, moment->has_trends);
	CODEC_EACH(codec, holding, &moment->holdings) {
		codec_tally_id(codec, model, &holding->tally);
		codec_require(codec, holding == moment->holdings.items ||
					     holding[-1].tally < holding->tally);
		codec_value(codec, &holding->value);
		CODEC_SIGNED(codec, holding->growth);
		for (int i = 0; i < TREND_STEPS; i++)
			codec_float(codec, &holding->highs[i]);
	}
	CODEC_EACH(codec, block, &moment->blocks) {
		CODEC_UNSIGNED(codec, block->addr);
		codec_block(codec, model, block);
	}
	codec_climbs(codec, model, &moment->climbs);
}
