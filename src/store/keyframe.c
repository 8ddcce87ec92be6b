/* Every function here both saves and loads. Loading checks each number that is used as an index. */
#include "store/keyframe.h"

#include "model/names.h"
#include "model/share.h"
#include "store/footprint.h"
#include "store/keyframe_blocks.h"
#include "store/keyframe_defs.h"
#include "store/keyframe_incident.h"
#include "store/keyframe_moment.h"
#include "store/keyframe_operators.h"
#include "store/keyframe_tallies.h"
#include "store/keyframe_timeline.h"
#include "store/record_codec.h"

static void codec_span(struct codec *codec, struct span *span, int64_t low_before)
{
	int64_t low = low_before + codec_signed(codec, span->low - low_before);

	span->high = low + codec_signed(codec, span->high - span->low);
	span->low = low;
}

/* As runs of equal buckets, since most curves are flat most of the time. */
static void codec_level(struct codec *codec, struct span *spans, unsigned count)
{
	for (unsigned at = 0, more; at < count && !codec->failed; at += 1 + more) {
		for (more = 0; codec->out && at + more + 1 < count &&
			       memcmp(&spans[at], &spans[at + more + 1], sizeof(*spans)) == 0;)
			more++;
		codec_span(codec, &spans[at], at ? spans[at - 1].low : 0);
		CODEC_UNSIGNED(codec, more);
		for (unsigned i = 1; codec_require(codec, more < count - at) && i <= more; i++)
			spans[at + i] = spans[at];
	}
}

static void codec_curves(struct codec *codec, struct device *device)
{
	size_t count = codec_count(codec, device->curves.count);

	for (size_t i = 0; i < count && !codec->failed; i++) {
		struct codec_group group = codec_begin(codec);
		uint32_t name =
			codec_unsigned(codec, codec->out ? device->curves.items[i].name : 0);
		struct named_curve *named = device_add_curve(device, name);

		if (!codec_require(codec, named))
			return;
		CODEC_SIGNED(codec, named->value);
		CODEC_SIGNED(codec, named->curve->value);
		CODEC_UNSIGNED(codec, named->curve->step);
		codec_require(codec, named->curve->step <= UINT64_MAX / CURVE_STEP_NS);
		codec_span(codec, &named->curve->open, 0);
		for (unsigned level = 0; level < CURVE_LEVELS; level++)
			codec_level(codec, named->curve->levels[level],
				    curve_buckets_used(named->curve, level));
		codec_end(codec, group);
	}
}

static void codec_peak(struct codec *codec, struct device *device)
{
	CODEC_SIGNED(codec, device->peak);
	CODEC_SIGNED(codec, device->peak_rss);
	CODEC_UNSIGNED(codec, device->peak_ns);
	/* A loaded copy has epoch 0, so the next peak copies every tally afresh. */
	CODEC_EACH(codec, value, &device->at_peak.values)
		codec_value(codec, value);
}

static void codec_devices(struct codec *codec, struct model *model)
{
	size_t count = codec_count(codec, model->devices.count);

	for (size_t i = 0; i < count && !codec->failed; i++) {
		struct codec_group group = codec_begin(codec);
		unsigned id = codec->out ? model->devices.items[i].usage.device : 0;
		struct device *device =
			model_add_device(model, (uint16_t)codec_unsigned(codec, id));

		if (!codec_require(codec, device))
			return;
		codec_usage(codec, &device->usage);
		CODEC_SIGNED(codec, device->usage.in_pools);
		CODEC_SIGNED(codec, device->usage.fresh);
		CODEC_SIGNED(codec, device->rss);
		codec_peak(codec, device);
		codec_curves(codec, device);
		CODEC_SIGNED(codec, device->usage.asleep);
		CODEC_UNSIGNED(codec, device->moved_ns);
		codec_end(codec, group);
	}
}

static void codec_usages(struct codec *codec, struct model *model)
{
	size_t count = codec_count(codec, model->usages.count);

	for (size_t i = 0; i < count && !codec->failed; i++) {
		struct usage name = codec->out ? model->usages.items[i] : (struct usage){ 0 };
		struct usage *usage;

		CODEC_UNSIGNED(codec, name.process);
		CODEC_UNSIGNED(codec, name.device);
		usage = model_add_usage(model, name.process, name.device);
		if (codec_require(codec, usage))
			codec_usage(codec, usage);
	}
}

static void codec_ranges(struct codec *codec, struct process *process)
{
	uint64_t end = 0;

	CODEC_EACH(codec, range, &process->ranges) {
		range->start = end + codec_unsigned(codec, range->start - end);
		CODEC_UNSIGNED(codec, range->size);
		CODEC_UNSIGNED(codec, range->handle);
		CODEC_UNSIGNED(codec, range->blocks);
		CODEC_UNSIGNED(codec, range->device);
		CODEC_UNSIGNED(codec, range->owner);
		CODEC_UNSIGNED(codec, range->hollow);
		codec_require(codec, range->owner < SOURCE_COUNT && range->start >= end &&
					     range->size > 0 &&
					     range->start + range->size > range->start);
		end = range->start + range->size;
	}
}

static void codec_request(struct codec *codec, struct request *request)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, request->tid);
	CODEC_UNSIGNED(codec, request->python);
	CODEC_UNSIGNED(codec, request->device);
	CODEC_UNSIGNED(codec, request->active_ns);
	CODEC_UNSIGNED(codec, request->incident);
	CODEC_UNSIGNED(codec, request->rolling_back);
	CODEC_SIGNED(codec, request->attempt_bytes);
	CODEC_SIGNED(codec, request->obtained_bytes);
	CODEC_EACH(codec, name, &request->fresh) {
		CODEC_UNSIGNED(codec, name->key);
		CODEC_UNSIGNED(codec, name->is_handle);
	}
	codec_end(codec, group);
}

/* Each handle that is shared, and then a 0. */
static void codec_tokens(struct codec *codec, const struct model *model, struct process *process)
{
	struct segment *segment = NULL;
	uint64_t handle;

	if (codec->out) {
		while (process->shares.count &&
		       (segment = table_next(&process->handles, segment))) {
			if (segment->token) {
				codec_unsigned(codec, segment->block.addr);
				codec_unsigned(codec, segment->token);
			}
		}
		codec_unsigned(codec, 0);
	}
	while (!codec->out && (handle = codec_unsigned(codec, 0))) {
		segment = table_find(&process->handles, handle);
		codec_require(codec, segment && !segment->token);
		if (!segment || codec->failed)
			return;
		CODEC_UNSIGNED(codec, segment->token);
		share_list(model, process, segment);
	}
}

static void codec_process(struct codec *codec, struct model *model, uint32_t id, bool has_columns)
{
	struct codec_group group = codec_begin(codec), pools;
	struct process *process = &model->processes.items[id];

	CODEC_UNSIGNED(codec, process->ended);
	CODEC_UNSIGNED(codec, process->started_ns);
	CODEC_UNSIGNED(codec, process->ended_ns);
	CODEC_SIGNED(codec, process->lost_events);
	pools = codec_begin(codec);
	for (int source = 0; source < SOURCE_COUNT; source++)
		(has_columns ? codec_many_blocks
			     : codec_blocks)(codec, model, &process->blocks[source],
					     (struct block_rule){ id, TALLY_BLOCKS, source });
	codec_end(codec, pools);
	codec_blocks(codec, model, &process->arenas, (struct block_rule){ id, TALLY_RESERVED, -1 });
	codec_blocks(codec, model, &process->segments, (struct block_rule){ id, TALLY_BLOCKS, -1 });
	codec_blocks(codec, model, &process->handles, (struct block_rule){ id, TALLY_BLOCKS, -1 });
	codec_ranges(codec, process);
	CODEC_EACH(codec, request, &process->requests) {
		codec_request(codec, request);
		codec_require(codec, process->requests.count <= MAX_REQUESTS);
	}
	CODEC_UNSIGNED(codec, process->folded);
	codec_progress(codec, &process->progress);
	vec_each(index, &process->usages) {
		struct usage *usage = &model->usages.items[*index];

		CODEC_SIGNED(codec, usage->in_pools);
		CODEC_SIGNED(codec, usage->fresh);
		CODEC_SIGNED(codec, usage->demand);
		CODEC_SIGNED(codec, usage->asleep);
	}
	vec_each(range, &process->ranges)
		CODEC_SIGNED(codec, range->used);
	for (int i = 0; i < VERDICT_COUNT; i++)
		CODEC_UNSIGNED(codec, process->verdicts[i]);
	codec_blocks(codec, model, &process->registered,
		     (struct block_rule){ id, TALLY_BLOCKS, SOURCE_PINNED });
	codec_tokens(codec, model, process);
	codec_pace(codec, &process->progress.pace);
	codec_pace(codec, &process->progress.heap_pace);
	codec_end(codec, group);
}

static void codec_model(struct codec *codec, struct model *model, bool with_tallies)
{
	struct codec_group whole = codec_begin(codec), group;
	bool has_columns;

	/* Missing fields read as zero, so only its length can show that a keyframe is all there. */
	codec_require(codec,
		      codec->out || (codec->at < codec->end && codec->end == whole.outer_end));
	has_columns = codec_definitions(codec, model);
	group = codec_begin(codec);
	CODEC_UNSIGNED(codec, model->ended);
	CODEC_UNSIGNED(codec, model->time_ns);
	CODEC_SIGNED(codec, model->events);
	CODEC_SIGNED(codec, model->lost_events);
	CODEC_UNSIGNED(codec, model->deadline_ns);
	for (int i = 0; i < VERDICT_COUNT; i++)
		CODEC_UNSIGNED(codec, model->verdicts[i]);
	for (int way = WAY_MEMO; way <= WAY_LIBUNWIND; way++)
		CODEC_SIGNED(codec, model->captures[way]);
	codec_end(codec, group);

	codec_devices(codec, model);
	codec_usages(codec, model);
	if (!has_columns)
		load_old_tallies(codec, model);
	else if (with_tallies)
		codec_tallies(codec, model);
	/* The definitions name every process, so both sides know how many there are. */
	for (uint32_t id = 1; id < model->processes.count && !codec->failed; id++)
		codec_process(codec, model, id, has_columns);
	CODEC_EACH(codec, incident, &model->incidents)
		codec_incident(codec, model, incident);
	codec_timeline(codec, model);
	CODEC_UNSIGNED(codec, model->folds);
	codec_operators(codec, model);
	codec_end(codec, whole);
}

void keyframe_save(struct model *model, struct buf *out)
{
	struct codec codec = { .out = out };

	codec_model(&codec, model, true);
}

void keyframe_save_around_tallies(struct model *model, struct buf *out)
{
	codec_model(&(struct codec){ .out = out }, model, false);
}

bool keyframe_load_around_tallies(struct model *model, const struct buf *saved)
{
	struct codec codec = codec_reader(saved->data, saved->len);

	codec_model(&codec, model, false);
	return !codec.failed;
}

struct scales {
	const struct model *model;
	const struct codec *codec;
	size_t most_bytes;
	bool have_tipped;
};

static bool weigh(void *argument)
{
	struct scales *scales = argument;

	return scales->have_tipped |=
	       footprint_bytes(scales->model) + scales->codec->stair_bytes > scales->most_bytes;
}

struct model *keyframe_load_within(const void *bytes, size_t len, size_t most_bytes,
				   bool *is_too_large)
{
	struct codec codec = codec_reader(bytes, len);
	struct model *model = model_new();
	struct scales scales = { model, &codec, most_bytes };

	codec.is_too_large = most_bytes < SIZE_MAX ? weigh : NULL;
	codec.context = &scales;
	codec_model(&codec, model, true);
	*is_too_large = scales.have_tipped;
	if (!codec.failed)
		return model;
	model_free(model);
	return NULL;
}

struct model *keyframe_load(const void *bytes, size_t len)
{
	return keyframe_load_within(bytes, len, SIZE_MAX, &(bool){ false });
}
