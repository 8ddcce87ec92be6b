#include "store/keyframe_moment.h"

void codec_value(struct codec *codec, struct tally_value *value)
{
	CODEC_SIGNED(codec, value->bytes);
	CODEC_SIGNED(codec, value->blocks);
	CODEC_SIGNED(codec, value->part);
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
}
