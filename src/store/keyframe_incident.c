#include "store/keyframe_incident.h"

#include "store/keyframe_moment.h"
#include "store/record_codec.h"

static void codec_standing(struct codec *codec, struct standing *standing)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, standing->is_known);
	CODEC_SIGNED(codec, standing->driver);
	CODEC_SIGNED(codec, standing->pieces);
	CODEC_SIGNED(codec, standing->outside_pools);
	CODEC_UNSIGNED(codec, standing->pool);
	CODEC_SIGNED(codec, standing->outline.used);
	CODEC_SIGNED(codec, standing->outline.cached);
	CODEC_SIGNED(codec, standing->outline.idle);
	CODEC_SIGNED(codec, standing->outline.gap_at_least);
	CODEC_SIGNED(codec, standing->outline.gap_at_most);
	CODEC_UNSIGNED(codec, standing->outline.is_expandable);
	CODEC_SIGNED(codec, standing->cached_elsewhere);
	CODEC_SIGNED(codec, standing->idle_elsewhere);
	CODEC_SIGNED(codec, standing->idlest_bytes);
	CODEC_UNSIGNED(codec, standing->idlest_pid);
	CODEC_UNSIGNED(codec, standing->idlest_source);
	codec_require(codec,
		      standing->pool < SOURCE_COUNT && standing->idlest_source < SOURCE_COUNT);
	codec_end(codec, group);
}

static void codec_pin(struct codec *codec, const struct model *model, struct pin *pin)
{
	CODEC_UNSIGNED(codec, pin->tally);
	CODEC_SIGNED(codec, pin->blocks);
	CODEC_SIGNED(codec, pin->bytes);
	CODEC_SIGNED(codec, pin->segments);
	CODEC_SIGNED(codec, pin->pinned);
	codec_require(codec, pin->tally < model->tallies.all.count);
}

static void codec_whole_block(struct codec *codec, const struct model *model, struct block *block)
{
	CODEC_UNSIGNED(codec, block->addr);
	codec_block(codec, model, block);
}

static void codec_evidence(struct codec *codec, const struct model *model,
			   struct evidence *evidence)
{
	struct codec_group group = codec_begin(codec);

	codec_standing(codec, &evidence->first);
	codec_standing(codec, &evidence->last);
	CODEC_EACH(codec, pin, &evidence->pins.all)
		codec_pin(codec, model, pin);
	CODEC_EACH(codec, block, &evidence->largest)
		codec_whole_block(codec, model, block);
	CODEC_EACH(codec, block, &evidence->newest)
		codec_whole_block(codec, model, block);
	CODEC_EACH(codec, block, &evidence->departed)
		codec_whole_block(codec, model, block);
	codec_require(codec, evidence->largest.count <= NOTABLE_BLOCKS &&
				     evidence->newest.count <= NOTABLE_BLOCKS);
	CODEC_UNSIGNED(codec, evidence->last_ns);
	CODEC_SIGNED(codec, evidence->last_events);
	CODEC_UNSIGNED(codec, evidence->studied_ns);
	CODEC_UNSIGNED(codec, evidence->awaits_blocks);
	CODEC_UNSIGNED(codec, evidence->awaits_gaps);
	CODEC_UNSIGNED(codec, evidence->gaps_have_grown);
	codec_end(codec, group);
}

void codec_incident(struct codec *codec, struct model *model, struct incident *incident)
{
	struct codec_group group = codec_begin(codec), first;
	struct event none = { 0 };

	CODEC_UNSIGNED(codec, incident->number);
	CODEC_UNSIGNED(codec, incident->verdict);
	first = codec_begin(codec);
	codec_event(codec, &none, &incident->first);
	codec_end(codec, first);
	CODEC_SIGNED(codec, incident->requested);
	CODEC_SIGNED(codec, incident->failures);
	incident->usage.device = incident->first.device;
	codec_usage(codec, &incident->usage);
	codec_moment(codec, model, &incident->moment);
	CODEC_UNSIGNED(codec, incident->refuser);
	CODEC_SIGNED(codec, incident->limit);
	CODEC_SIGNED(codec, incident->served_size);
	codec_evidence(codec, model, &incident->evidence);
	codec_require(codec, incident->verdict < VERDICT_COUNT &&
				     incident->refuser < REFUSER_COUNT &&
				     incident->first.source < SOURCE_COUNT &&
				     model_process(model, incident->first.process) &&
				     model_device(model, incident->first.device));
	codec_end(codec, group);
}
