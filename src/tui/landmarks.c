#include "tui/landmarks.h"

#include "analysis/holders.h"
#include "model/names.h"

#define MINOR_SHARE 8 /* as for the context that every rank leaves on the first device */

struct haunt {
	uint64_t key; /* a pid plus one */
	uint64_t devices;
	int64_t most;
};

static struct landmark *add(struct landmarks *landmarks, enum landmark_group group,
			    uint64_t start_ns, uint64_t end_ns)
{
	struct landmark *added = vec_add(&landmarks->all);

	*added = (struct landmark){
		group, 0, start_ns, end_ns, .held = UNKNOWN, .peak = UNKNOWN, .growth = UNKNOWN
	};
	landmarks->counts[group]++;
	return added;
}

static void set_swing(struct landmark *landmark, const struct swing *swing)
{
	landmark->held = swing->end;
	landmark->peak = swing->peak;
	landmark->growth = swing->end - swing->start;
}

static void add_range(struct landmarks *landmarks, const struct phase *phase, uint32_t pid,
		      bool is_open)
{
	struct landmark *added;

	if (phase->step || (pid && phase->pid != pid))
		return;
	added = add(landmarks, GROUP_RANGES, phase->start_ns, phase->end_ns);
	added->name = phase->name;
	added->pid = phase->pid;
	added->tid = phase->tid;
	added->depth = phase->depth;
	added->is_open = is_open;
	set_swing(added, &phase->sides[landmarks->side]);
}

static void add_stretches(struct landmarks *landmarks, const struct model *model, uint32_t pid)
{
	vec_each(phase, &model->timeline.phases)
		add_range(landmarks, phase, pid, false);
	vec_each(process, &model->processes) {
		vec_each(open, &process->progress.open) {
			struct phase phase = phase_so_far(model, process, open);

			add_range(landmarks, &phase, pid, true);
		}
	}
	vec_each(step, &model->timeline.steps) {
		struct landmark *added = add(landmarks, GROUP_STEPS, step->start_ns,
					     step->open ? model->time_ns : step->end_ns);

		added->number = step->first;
		added->last = step->last;
		added->is_open = step->open;
		if (step->closed)
			set_swing(added, &step->sides[landmarks->side]);
		landmarks->steps_are_shared |=
			step->open + step->closed > step->last - step->first + 1;
	}
}

static bool used_device(const struct model *model, uint32_t pid, unsigned device)
{
	vec_each(usage, &model->usages)
		if (usage->device == device &&
		    model_process(model, usage->process)->info.pid == pid)
			return true;
	return false;
}

static void add_moments(struct landmarks *landmarks, const struct model *model, uint32_t pid)
{
	struct landmark *added;

	vec_each(device, &model->devices) {
		if (!device->peak || (pid && !used_device(model, pid, device->usage.device)))
			continue;
		added = add(landmarks, GROUP_PEAKS, device->peak_ns, device->peak_ns);
		added->device = device->usage.device;
		added->is_kept = true;
		added->peak = pid ? UNKNOWN : device->peak;
	}
	vec_each(incident, &model->incidents) {
		uint32_t whose = model_process(model, incident->first.process)->info.pid;

		if (pid && whose != pid)
			continue;
		added = add(landmarks, GROUP_OOMS, incident->moment.time_ns,
			    incident->moment.time_ns);
		added->kind = incident->verdict;
		added->number = incident->number;
		added->pid = whose;
		added->device = incident->first.device;
		added->is_kept = true;
		added->peak = incident_is_kill(incident) ? UNKNOWN : incident->requested;
		added->is_at_least = incident_is_lower_bound(incident);
	}
}

static uint64_t bit_of(unsigned device)
{
	return UINT64_C(1) << device % 64;
}

static void find_haunts(struct landmarks *landmarks, const struct model *model)
{
	struct table haunts = TABLE_OF(struct haunt);

	for (int pass = 0; pass < 2; pass++) {
		vec_each(usage, &model->usages) {
			int64_t peak = usage->sources[SOURCE_DRIVER].peak_used;
			struct haunt *haunt = table_add(
				&haunts,
				model_process(model, usage->process)->info.pid + UINT64_C(1), NULL);

			haunt->most = MAX(haunt->most, peak);
			if (pass && peak > haunt->most / MINOR_SHARE)
				haunt->devices |= bit_of(usage->device);
		}
	}
	vec_each(landmark, &landmarks->all) {
		const struct haunt *haunt =
			landmark->pid ? table_find(&haunts, landmark->pid + UINT64_C(1)) : NULL;

		landmark->elsewhere = haunt && haunt->devices ? ~haunt->devices : 0;
	}
	table_clear(&haunts);
}

bool landmark_concerns(const struct landmark *landmark, int device)
{
	if (device == ANY_DEVICE || landmark->group == GROUP_OOMS)
		return true;
	if (landmark->group == GROUP_PEAKS)
		return landmark->device == device;
	return device == DEVICE_HOST || !(landmark->elsewhere & bit_of(device));
}

void landmarks_find(struct landmarks *landmarks, const struct model *model, uint32_t pid)
{
	landmarks->all.count = 0;
	memset(landmarks->counts, 0, sizeof(landmarks->counts));
	landmarks->side = model_main_side(model);
	landmarks->steps_are_shared = pid && model->processes.count > 2;
	add_stretches(landmarks, model, pid);
	vec_each(mark, &model->timeline.marks) {
		struct landmark *added;

		if (pid && mark->pid && mark->pid != pid)
			continue;
		added = add(landmarks, GROUP_MARKS, mark->time_ns, mark->time_ns);
		added->kind = mark->kind;
		added->name = mark->name;
		added->pid = mark->pid;
		added->tid = mark->tid;
		added->is_kept = mark->has_moment;
	}
	add_moments(landmarks, model, pid);
	if (!pid && model->processes.count > 2)
		find_haunts(landmarks, model);
}

struct landmark_look landmark_look(const struct landmark *landmark)
{
	static const struct landmark_look marks[MARK_KIND_COUNT] = {
		[MARK_TEXT] = { "mark", U'◇', INK_PYTHON },
		[MARK_SNAPSHOT] = { "snapshot", U'◆', INK_ACCENT | BOLD },
		[MARK_PAUSE] = { "pause", U'‖', INK_WARNING | BOLD },
		[MARK_RESUME] = { "resume", U'▸', INK_GOOD | BOLD },
		[MARK_INIT] = { "init", U'┌', INK_DIM },
		[MARK_FINALIZE] = { "finalize", U'┐', INK_DIM },
	};

	switch (landmark->group) {
	case GROUP_RANGES:
		return (struct landmark_look){ "range", U'─', INK_NATIVE };
	case GROUP_STEPS:
		return (struct landmark_look){ "step", U'│', INK_DIM };
	case GROUP_MARKS:
		return marks[landmark->kind < MARK_KIND_COUNT ? landmark->kind : MARK_TEXT];
	case GROUP_PEAKS:
		return (struct landmark_look){ "peak", U'▲', INK_USED };
	default:
		return landmark->kind == VERDICT_FAILED
			       ? (struct landmark_look){ "OOM", U'▼', INK_ALERT | BOLD }
			       : (struct landmark_look){ "OOM", U'○', INK_WARNING | BOLD };
	}
}

void landmark_put_name(struct buf *out, const struct model *model, const struct landmark *landmark)
{
	if (landmark->group == GROUP_OOMS)
		buf_printf(out, "OOM %u", landmark->number);
	else if (landmark->group == GROUP_PEAKS)
		buf_printf(out, "the peak of %s", device_name(landmark->device).text);
	else if (landmark->group == GROUP_STEPS && landmark->number == landmark->last)
		buf_printf(out, "step %u", landmark->number);
	else if (landmark->group == GROUP_STEPS)
		buf_printf(out, "steps %u to %u", landmark->number, landmark->last);
	else
		buf_puts(out, landmark->name ? model_string(model, landmark->name)
					     : landmark_look(landmark).kind);
}

bool is_paused_at(const struct model *model, uint64_t time_ns)
{
	bool is_paused = model->timeline.paused;

	/* From the end, since old marks are thinned out. */
	for (size_t i = model->timeline.marks.count; i-- > 0;) {
		const struct mark *mark = &model->timeline.marks.items[i];

		if (mark->pid || (mark->kind != MARK_PAUSE && mark->kind != MARK_RESUME))
			continue;
		if (mark->time_ns <= time_ns)
			return mark->kind == MARK_PAUSE;
		is_paused = mark->kind == MARK_RESUME;
	}
	return is_paused;
}
