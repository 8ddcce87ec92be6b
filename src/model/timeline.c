#include "model/timeline.h"

#include "model/model.h"
#include "model/request.h"

/* How a job starts up is worth keeping for good. */
#define FIRST_KEPT 256

/* Pauses and the like are few, and explain the curves, so the job's own marks go first. */
static void thin_marks(struct timeline *timeline)
{
	size_t kept = FIRST_KEPT, to_drop = MAX_MARKS / 2, plain = 0;

	for (size_t i = FIRST_KEPT; i < timeline->marks.count; i++)
		plain += timeline->marks.items[i].kind == MARK_TEXT;
	for (size_t i = FIRST_KEPT; i < timeline->marks.count; i++) {
		const struct mark *mark = &timeline->marks.items[i];

		if (to_drop && !mark->has_moment && (mark->kind == MARK_TEXT || plain < to_drop)) {
			plain -= mark->kind == MARK_TEXT;
			to_drop--;
			timeline->marks_dropped++;
		} else {
			timeline->marks.items[kept++] = *mark;
		}
	}
	timeline->marks.count = kept;
}

static void make_room_for_snapshot(struct timeline *timeline)
{
	size_t count = 0, holdings = 0;

	for (size_t i = timeline->marks.count; i-- > 0;) {
		struct mark *mark = &timeline->marks.items[i];

		count += mark->has_moment;
		holdings += mark->moment.holdings.count + mark->moment.climbs.stairs.count;
		if (mark->has_moment &&
		    (count >= MAX_SNAPSHOTS || holdings > MAX_FROZEN_HOLDINGS)) {
			moment_free(&mark->moment);
			mark->has_moment = false;
		}
	}
}

void timeline_mark(struct model *model, struct process *process, const struct event *event)
{
	struct timeline *timeline = &model->timeline;
	struct mark *mark;

	if (event->module >= MARK_KIND_COUNT)
		return;
	if (timeline->marks.count >= MAX_MARKS)
		thin_marks(timeline);
	if (event->module == MARK_SNAPSHOT)
		make_room_for_snapshot(timeline);
	if (!process && (event->module == MARK_PAUSE || event->module == MARK_RESUME))
		timeline->paused = event->module == MARK_PAUSE;
	mark = vec_add(&timeline->marks);
	*mark = (struct mark){ model->time_ns, event->module, event->stack,
			       process ? process->info.pid : 0, event->tid };
	mark->has_moment = mark->kind == MARK_SNAPSHOT;
	if (mark->has_moment) {
		moment_take_now(&mark->moment, model);
		moment_keep_climbs(&mark->moment, model);
	}
}

static int compare_with_step(const void *number, const void *item)
{
	const struct step *step = item;

	return *(const uint32_t *)number < step->first ? -1
						       : *(const uint32_t *)number > step->last;
}

struct step *timeline_step(const struct timeline *timeline, uint32_t number)
{
	if (!timeline->steps.count)
		return NULL;
	return bsearch(&number, timeline->steps.items, timeline->steps.count, sizeof(struct step),
		       compare_with_step);
}

static void join_steps(struct step *step, const struct step *next)
{
	step->last = next->last;
	step->open += next->open;
	step->closed = MAX(step->closed, next->closed);
	step->end_ns = MAX(step->end_ns, next->end_ns);
	for (int side = 0; side < SIDE_COUNT && next->closed; side++) {
		step->sides[side].peak = MAX(step->sides[side].peak, next->sides[side].peak);
		step->sides[side].end = next->sides[side].end;
	}
}

/* The newest half stay single. The rest become runs of one length, so the whole keeps its shape. */
static void sum_up_steps(struct timeline *timeline)
{
	struct step *steps = timeline->steps.items;
	size_t recent = timeline->steps.count - MAX_STEPS / 2, kept = FIRST_KEPT + 1;
	uint32_t span = steps[recent].first - steps[FIRST_KEPT].first;
	uint32_t longest = 2;

	while (longest <= span / (MAX_STEPS / 8))
		longest *= 2;
	for (size_t i = kept; i < timeline->steps.count; i++) {
		if (i < recent && steps[i].last - steps[kept - 1].first < longest)
			join_steps(&steps[kept - 1], &steps[i]);
		else
			steps[kept++] = steps[i];
	}
	timeline->steps.count = kept;
}

static void enter_step(struct model *model, uint32_t number)
{
	struct timeline *timeline = &model->timeline;
	struct step *step = timeline_step(timeline, number);

	if (!step) {
		size_t at;

		if (timeline->steps.count >= MAX_STEPS)
			sum_up_steps(timeline);
		step = timeline_step(timeline, number);
		for (at = timeline->steps.count;
		     at && timeline->steps.items[at - 1].first > number;)
			at--;
		if (!step) {
			step = vec_insert(&timeline->steps, at);
			*step = (struct step){ number, number, .start_ns = model->time_ns };
		}
	}
	step->open++;
}

static void leave_step(struct timeline *timeline, const struct phase *phase)
{
	struct step *step = timeline_step(timeline, phase->step);

	if (!step || !step->open)
		return;
	step->open--;
	step->closed++;
	step->end_ns = phase->end_ns;
	for (int side = 0; side < SIDE_COUNT; side++) {
		struct swing *swing = &step->sides[side];

		swing->peak = MAX(swing->peak, phase->sides[side].peak);
		if (phase->step == step->first)
			swing->start = MAX(swing->start, phase->sides[side].start);
		if (phase->step == step->last)
			swing->end = MAX(swing->end, phase->sides[side].end);
	}
}

static struct phase_sum *sum_for(struct timeline *timeline, uint32_t name)
{
	struct phase_sum *rest = NULL;

	vec_each(sum, &timeline->sums) {
		if (sum->name == name)
			return sum;
		if (!sum->name)
			rest = sum;
	}
	if (timeline->sums.count >= MAX_PHASE_SUMS && rest)
		return rest;
	rest = vec_add(&timeline->sums);
	rest->name = timeline->sums.count < MAX_PHASE_SUMS ? name : 0;
	return rest;
}

static void sum_up_phases(struct timeline *timeline)
{
	struct phase *first = timeline->phases.items + FIRST_KEPT, *end = first + MAX_PHASES / 2;

	for (const struct phase *phase = first; phase < end; phase++) {
		struct phase_sum *sum = sum_for(timeline, phase->name);

		sum->count++;
		sum->total_ns += phase->end_ns - phase->start_ns;
		for (int side = 0; side < SIDE_COUNT; side++) {
			sum->peak[side] = MAX(sum->peak[side], phase->sides[side].peak);
			sum->growth[side] += phase->sides[side].end - phase->sides[side].start;
		}
	}
	timeline->phases.count -= end - first;
	memmove(first, end, (timeline->phases.count - FIRST_KEPT) * sizeof(*first));
}

struct phase phase_so_far(const struct model *model, const struct process *process,
			  const struct phase *open)
{
	struct phase phase = *open;

	phase.end_ns = model->time_ns;
	phase.unfinished = true;
	for (int side = 0; side < SIDE_COUNT; side++) {
		phase.sides[side].peak =
			MAX(phase.sides[side].peak, process->progress.highest[side]);
		phase.sides[side].end = process->progress.level[side];
	}
	return phase;
}

static int compare_starts(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;

	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	return a->pid != b->pid ? COMPARE(a->pid, b->pid) : COMPARE(a->id, b->id);
}

void phases_list(struct phases *phases, const struct model *model, uint32_t pid)
{
	phases->all.count = 0;
	vec_each(phase, &model->timeline.phases)
		if (!pid || phase->pid == pid)
			*vec_add(&phases->all) = *phase;
	vec_each(process, &model->processes)
		vec_each(open, &process->progress.open)
			if (!open->step && (!pid || open->pid == pid))
				*vec_add(&phases->all) = phase_so_far(model, process, open);
	vec_sort(&phases->all, compare_starts);
}

/* Open phases learn of a peak only here, so that an allocation need not visit them all. */
static void pass_boundary(struct model *model, struct process *process, uint32_t tid)
{
	struct progress *progress = &process->progress;

	request_settle_thread(model, process, tid);
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_each(open, &progress->open)
			open->sides[side].peak =
				MAX(open->sides[side].peak, progress->highest[side]);
		progress->highest[side] = progress->level[side];
	}
}

static void close_phase(struct model *model, struct process *process, size_t index, bool unfinished)
{
	struct timeline *timeline = &model->timeline;
	struct phase phase = phase_so_far(model, process, &process->progress.open.items[index]);

	vec_remove(&process->progress.open, index);
	phase.unfinished = unfinished;
	if (phase.step) {
		leave_step(timeline, &phase);
		return;
	}
	if (timeline->phases.count >= MAX_PHASES)
		sum_up_phases(timeline);
	*vec_add(&timeline->phases) = phase;
}

void timeline_begin(struct model *model, struct process *process, const struct event *event)
{
	struct progress *progress = &process->progress;
	struct phase phase = { event->addr, model->time_ns, .name = event->stack,
			       .pid = process->info.pid, .tid = event->tid };

	pass_boundary(model, process, event->tid);
	if (progress->open.count >= MAX_OPEN_PHASES)
		close_phase(model, process, 0, true);
	vec_each(outer, &progress->open)
		phase.depth += outer->tid == event->tid && !outer->step;
	for (int side = 0; side < SIDE_COUNT; side++)
		phase.sides[side].start = phase.sides[side].peak = progress->level[side];
	phase.step = event->aux > 0 && event->aux <= UINT32_MAX ? event->aux : 0;
	if (phase.step) {
		enter_step(model, phase.step);
		pace_begin_step(&progress->pace, phase.step, model->time_ns);
		pace_begin_step(&progress->heap_pace, phase.step, model->time_ns);
	}
	*vec_add(&progress->open) = phase;
}

void timeline_end(struct model *model, struct process *process, const struct event *event)
{
	pass_boundary(model, process, event->tid);
	for (size_t i = process->progress.open.count; i-- > 0;) {
		if (process->progress.open.items[i].id == event->addr) {
			close_phase(model, process, i, false);
			return;
		}
	}
}

void timeline_end_process(struct model *model, struct process *process)
{
	while (process->progress.open.count)
		close_phase(model, process, process->progress.open.count - 1, true);
}

void timeline_free(struct timeline *timeline)
{
	vec_each(mark, &timeline->marks)
		moment_free(&mark->moment);
	vec_free(&timeline->marks);
	vec_free(&timeline->phases);
	vec_free(&timeline->sums);
	vec_free(&timeline->steps);
}

const char *mark_kind_name(unsigned kind)
{
	static const char *const names[MARK_KIND_COUNT] = {
		[MARK_TEXT] = "mark",	[MARK_SNAPSHOT] = "snapshot",
		[MARK_PAUSE] = "pause", [MARK_RESUME] = "resume",
		[MARK_INIT] = "init",	[MARK_FINALIZE] = "finalize",
	};

	return names[kind];
}

const char *mark_text(const struct model *model, const struct mark *mark)
{
	return mark->name ? model_string(model, mark->name) : mark_kind_name(mark->kind);
}
