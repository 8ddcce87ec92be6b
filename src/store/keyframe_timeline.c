#include "store/keyframe_timeline.h"

#include "store/keyframe_moment.h"

static void codec_sides(struct codec *codec, struct swing sides[SIDE_COUNT])
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		CODEC_SIGNED(codec, sides[side].start);
		CODEC_SIGNED(codec, sides[side].peak);
		CODEC_SIGNED(codec, sides[side].end);
	}
}

static void codec_phase(struct codec *codec, struct phase *phase)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, phase->id);
	CODEC_UNSIGNED(codec, phase->start_ns);
	CODEC_UNSIGNED(codec, phase->end_ns);
	CODEC_UNSIGNED(codec, phase->name);
	CODEC_UNSIGNED(codec, phase->pid);
	CODEC_UNSIGNED(codec, phase->tid);
	CODEC_UNSIGNED(codec, phase->depth);
	CODEC_UNSIGNED(codec, phase->step);
	CODEC_UNSIGNED(codec, phase->unfinished);
	codec_sides(codec, phase->sides);
	codec_require(codec, phase->depth <= MAX_OPEN_PHASES);
	codec_end(codec, group);
}

void codec_progress(struct codec *codec, struct progress *progress)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		CODEC_SIGNED(codec, progress->level[side]);
		CODEC_SIGNED(codec, progress->highest[side]);
	}
	CODEC_EACH(codec, phase, &progress->open) {
		codec_phase(codec, phase);
		codec_require(codec, progress->open.count <= MAX_OPEN_PHASES);
	}
}

static void codec_mark(struct codec *codec, struct model *model, struct mark *mark)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, mark->time_ns);
	CODEC_UNSIGNED(codec, mark->kind);
	CODEC_UNSIGNED(codec, mark->name);
	CODEC_UNSIGNED(codec, mark->pid);
	CODEC_UNSIGNED(codec, mark->tid);
	mark->has_moment = codec_unsigned(codec, mark->has_moment) != 0;
	if (mark->has_moment)
		codec_moment(codec, model, &mark->moment);
	codec_require(codec, mark->kind < MARK_KIND_COUNT);
	codec_end(codec, group);
}

static void codec_sum(struct codec *codec, struct phase_sum *sum)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, sum->name);
	CODEC_SIGNED(codec, sum->count);
	CODEC_UNSIGNED(codec, sum->total_ns);
	for (int side = 0; side < SIDE_COUNT; side++) {
		CODEC_SIGNED(codec, sum->peak[side]);
		CODEC_SIGNED(codec, sum->growth[side]);
	}
	codec_end(codec, group);
}

static void codec_step(struct codec *codec, struct step *step)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, step->first);
	CODEC_UNSIGNED(codec, step->last);
	CODEC_UNSIGNED(codec, step->open);
	CODEC_UNSIGNED(codec, step->closed);
	CODEC_UNSIGNED(codec, step->start_ns);
	CODEC_UNSIGNED(codec, step->end_ns);
	codec_sides(codec, step->sides);
	codec_end(codec, group);
}

void codec_timeline(struct codec *codec, struct model *model)
{
	struct codec_group group = codec_begin(codec);
	struct timeline *timeline = &model->timeline;
	size_t snapshots = 0;

	CODEC_SIGNED(codec, timeline->marks_dropped);
	CODEC_UNSIGNED(codec, timeline->paused);
	CODEC_EACH(codec, mark, &timeline->marks) {
		codec_mark(codec, model, mark);
		snapshots += mark->has_moment;
		codec_require(codec,
			      timeline->marks.count <= MAX_MARKS && snapshots <= MAX_SNAPSHOTS);
	}
	CODEC_EACH(codec, phase, &timeline->phases) {
		codec_phase(codec, phase);
		codec_require(codec, timeline->phases.count <= MAX_PHASES);
	}
	CODEC_EACH(codec, sum, &timeline->sums) {
		codec_sum(codec, sum);
		codec_require(codec, timeline->sums.count <= MAX_PHASE_SUMS);
	}
	CODEC_EACH(codec, step, &timeline->steps) {
		codec_step(codec, step);
		codec_require(codec, timeline->steps.count <= MAX_STEPS && step->first &&
					     step->first <= step->last &&
					     (step == timeline->steps.items ||
					      step[-1].last < step->first));
	}
	codec_end(codec, group);
}
