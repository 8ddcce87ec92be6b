/* A digest as bytes. What is read may be anything, and is brought into range. */
#include "analysis/digest.h"
#include "model/names.h"
#include "store/parcel.h"

void codec_when(struct codec *codec, struct when *when)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, when->kind);
	CODEC_SIGNED(codec, when->device);
	CODEC_UNSIGNED(codec, when->number);
	CODEC_UNSIGNED(codec, when->time_ns);
	CODEC_TEXT(codec, when->name);
	CODEC_UNSIGNED(codec, when->is_any_kind);
	codec_require(codec, (unsigned)when->kind <= WHEN_MARK &&
				     (when->device < 0 || device_is_valid(when->device)));
	codec_end(codec, group);
}

static void codec_holder(struct codec *codec, struct brief_holder *holder)
{
	struct codec_group group = codec_begin(codec);

	CODEC_SIGNED(codec, holder->bytes);
	CODEC_TEXT(codec, holder->pool);
	CODEC_TEXT(codec, holder->where);
	codec_end(codec, group);
}

static void codec_stance(struct codec *codec, struct stance *stance)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, stance->pid);
	CODEC_SIGNED(codec, stance->rank);
	CODEC_UNSIGNED(codec, stance->device);
	CODEC_UNSIGNED(codec, stance->at_ns);
	CODEC_UNSIGNED(codec, stance->has_ended);
	CODEC_UNSIGNED(codec, stance->is_approximate);
	CODEC_UNSIGNED(codec, stance->is_main);
	CODEC_SIGNED(codec, stance->used);
	CODEC_SIGNED(codec, stance->reserved);
	CODEC_SIGNED(codec, stance->held);
	CODEC_SIGNED(codec, stance->taken);
	CODEC_SIGNED(codec, stance->capacity);
	CODEC_SIGNED(codec, stance->peak);
	CODEC_UNSIGNED(codec, stance->failed_ooms);
	CODEC_UNSIGNED(codec, stance->cured_ooms);
	CODEC_UNSIGNED(codec, stance->first_oom);
	CODEC_UNSIGNED(codec, stance->first_oom_ns);
	CODEC_SIGNED(codec, stance->leak_bytes_per_s);
	CODEC_SIGNED(codec, stance->full_in_ns);
	CODEC_TEXT(codec, stance->leak_rate.text);
	CODEC_TEXT(codec, stance->leak_where);
	for (int i = 0; i < STANCE_POINTS; i++) {
		CODEC_UNSIGNED(codec, stance->curve[i]);
		stance->curve[i] = MIN(stance->curve[i], STANCE_SCALE);
	}
	for (int i = 0; i < STANCE_HOLDERS; i++)
		codec_holder(codec, &stance->holders[i]);
	codec_require(codec, device_is_valid(stance->device));
	codec_end(codec, group);
}

void codec_digest(struct codec *codec, struct digest *digest)
{
	struct codec_group group = codec_begin(codec);
	size_t count;

	CODEC_TEXT(codec, digest->name);
	CODEC_TEXT(codec, digest->machine);
	CODEC_TEXT(codec, digest->label);
	CODEC_TEXT(codec, digest->state.text);
	CODEC_TEXT(codec, digest->shortfall);
	CODEC_TEXT(codec, digest->log_path);
	CODEC_TEXT(codec, digest->recording_path);
	CODEC_UNSIGNED(codec, digest->pid);
	CODEC_UNSIGNED(codec, digest->started_unix_ns);
	CODEC_UNSIGNED(codec, digest->time_ns);
	CODEC_UNSIGNED(codec, digest->duration_ns);
	CODEC_UNSIGNED(codec, digest->is_live);
	CODEC_UNSIGNED(codec, digest->has_ended);
	CODEC_UNSIGNED(codec, digest->has_failed);
	CODEC_UNSIGNED(codec, digest->step);
	CODEC_SIGNED(codec, digest->events);
	CODEC_SIGNED(codec, digest->lost_events);
	CODEC_UNSIGNED(codec, digest->failed_ooms);
	CODEC_UNSIGNED(codec, digest->cured_ooms);
	CODEC_UNSIGNED(codec, digest->left_out);
	codec_when(codec, &digest->when);
	count = codec_count(codec, digest->stances.count);
	vec_resize(&digest->stances, codec_require(codec, count <= MAX_STANCES) ? count : 0);
	vec_each(stance, &digest->stances)
		codec_stance(codec, stance);
	codec_end(codec, group);
}
