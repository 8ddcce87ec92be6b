#include "store/keyframe_incident.h"

#include "store/keyframe_moment.h"
#include "store/record_codec.h"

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
	codec_require(codec, incident->verdict < VERDICT_COUNT &&
				     incident->first.source < SOURCE_COUNT &&
				     model_process(model, incident->first.process) &&
				     model_device(model, incident->first.device));
	codec_end(codec, group);
}
