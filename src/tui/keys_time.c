/* The keys that move the time cursor, and zoom. */
#include <stdio.h>

#include "tui/views.h"

#define STRIDE 10

static void go(struct ui *ui, struct when when)
{
	char *why = ui_go_to(ui, when);

	ui->tabs[TAB_TIMELINE].selected = 0; /* its list follows again */
	if (why)
		ui_say(ui, "%s", why);
	free(why);
}

/* Past the end lies now. A job that has ended stops short of it, where it still held something. */
static void go_to_time(struct ui *ui, uint64_t time_ns)
{
	uint64_t end_ns = model_duration_ns(ui->present);

	if (time_ns >= end_ns && !ui->present->ended)
		go(ui, (struct when){ WHEN_NOW });
	else
		go(ui, (struct when){ WHEN_TIME, .time_ns = MIN(time_ns, end_ns - !!end_ns) });
}

/* To multiples of the step, so that times are round and a key is undone by its opposite. */
static void step(struct ui *ui, int key)
{
	uint64_t step_ns = ui_step_ns(ui), at_ns = ui_cursor_ns(ui);
	uint64_t steps = key == '<' || key == '>' ? STRIDE : 1;
	uint64_t before = (at_ns + step_ns - 1) / step_ns;

	if (key == CLICK_TIME)
		go_to_time(ui, ui->clicked);
	else if (key == PRESS_LEFT || key == 'h' || key == ',' || key == '<')
		go_to_time(ui, (before - MIN(before, steps)) * step_ns);
	else /* forward, it passes over what is no longer kept */
		go_to_time(ui, MAX((at_ns / step_ns + steps) * step_ns, ui->cursor.earliest_ns));
}

void go_to_landmark(struct ui *ui, const struct landmark *landmark)
{
	struct when goal = { landmark->group == GROUP_STEPS   ? WHEN_STEP
			     : landmark->group == GROUP_MARKS ? WHEN_MARK
							      : WHEN_TIME,
			     .number = landmark->last, .time_ns = landmark->end_ns };

	if (landmark->group == GROUP_MARKS)
		snprintf(goal.name, sizeof(goal.name), "%s",
			 mark_text(ui->present, &(struct mark){ .kind = landmark->kind,
								.name = landmark->name }));
	ui->tabs[TAB_TIMELINE].selected = 0;
	if (landmark->group == GROUP_OOMS)
		go(ui, (struct when){ WHEN_OOM, .number = landmark->number });
	else if (landmark->group == GROUP_PEAKS)
		go(ui, (struct when){ WHEN_PEAK, landmark->device });
	else if (landmark->is_open)
		go_to_time(ui, landmark->end_ns);
	else
		ui_go_to_goal(ui, goal);
}

/* Ranges are too many to stop at unasked. */
static bool is_a_stop(const struct ui *ui, const struct landmark *landmark, bool only_ooms)
{
	if (only_ooms)
		return landmark->group == GROUP_OOMS;
	return landmark_concerns(landmark, ui->all_devices && ui->tab == TAB_TIMELINE
						   ? ANY_DEVICE
						   : ui->device) &&
	       (ui->landmark_group ? (int)landmark->group == ui->landmark_group - 1
				   : landmark->group != GROUP_RANGES);
}

/* By time, and then by place in the list, since several may share an instant. */
static bool precedes(uint64_t a_ns, const struct landmark *a, uint64_t b_ns,
		     const struct landmark *b)
{
	return a_ns != b_ns || !a || !b ? a_ns < b_ns : a < b;
}

static void jump(struct ui *ui, int key)
{
	bool is_back = key == '[' || key == '{', only_ooms = key == '{' || key == '}';
	const struct landmark *here = ui_landmark(ui), *best = NULL;
	uint64_t at_ns = ui->when.kind == WHEN_NOW ? UINT64_MAX : ui_cursor_ns(ui);

	vec_each(other, &ui->landmarks.all) {
		/* Those that are a bare time cannot be told apart at one instant. */
		const struct landmark *rival =
			here && (landmark_is_moment(here) || landmark_is_moment(other)) ? here
											: NULL;

		if (other->is_open || !is_a_stop(ui, other, only_ooms) ||
		    !(is_back ? precedes(other->end_ns, other, at_ns, rival)
			      : precedes(at_ns, rival, other->end_ns, other)))
			continue;
		if (!best || is_back == precedes(best->end_ns, best, other->end_ns, other))
			best = other;
	}
	if (best)
		go_to_landmark(ui, best);
	else
		ui_say(ui, "There is no %s %s.", is_back ? "earlier" : "later",
		       only_ooms ? "OOM" : "entry of the timeline");
}

const struct landmark *ui_landmark(const struct ui *ui)
{
	vec_each(landmark, &ui->landmarks.all) {
		if (landmark->group == GROUP_OOMS
			    ? ui->when.kind == WHEN_OOM && ui->when.number == landmark->number
		    : landmark->group == GROUP_PEAKS
			    ? ui->when.kind == WHEN_PEAK && ui->when.device == landmark->device
			    : ui->when.kind == WHEN_TIME && ui->when.time_ns == landmark->end_ns &&
				      !landmark->is_open)
			return landmark;
	}
	return NULL;
}

static void toggle_peak(struct ui *ui, int key)
{
	bool is_there = ui->when.kind == WHEN_PEAK && !ui->is_resting;

	(void)key;
	ui->device_was_chosen = true;
	ui_look_at(ui, (struct when){ is_there ? WHEN_NOW : WHEN_PEAK,
				      ui->device_count ? ui->device : -1 });
}

static void come_back(struct ui *ui, int key)
{
	(void)key;
	ui->came_from = TAB_OVERVIEW;
	go(ui, (struct when){ WHEN_NOW });
}

static void ask_when(struct ui *ui, int key)
{
	(void)key;
	ui->typed_when.len = 0;
	ui->typing = TYPING_WHEN;
}

void go_to_typed(struct ui *ui)
{
	struct when when;

	if (!ui->typed_when.len)
		return;
	if (when_parse(buf_text(&ui->typed_when), &when))
		go(ui, when);
	else
		ui_say(ui,
		       "'%s' is no instant. Try 90s, 1:02:03, peak, oom:2, step:7 or mark:NAME.",
		       buf_text(&ui->typed_when));
}

static void zoom(struct ui *ui, int key)
{
	int level = MAX(ui_zoom_level(ui) + (key == '-' || key == '_' ? 1 : -1), 0);

	ui->zoom = key != '0' && level < ui_whole_level(ui) ? level + 1 : 0;
}

static bool has_time(const struct ui *ui)
{
	return ui->tab != TAB_LOG;
}

const struct binding time_bindings[] = {
	{ { PRESS_LEFT, PRESS_RIGHT, 'h', 'l', ',', '.', '<', '>', CLICK_TIME },
	  "←→",
	  "time",
	  "move through time; also , . and, by ten, < >; or click a chart",
	  step,
	  has_time },
	{ { 'n' }, "n", NULL, "come back to now", come_back, ui_is_in_the_past },
	{ { '+', '=', '-', '_', '0' },
	  "+-",
	  "zoom",
	  "zoom in and out in time; 0 shows the whole run",
	  zoom,
	  has_time },
	{ { 'p' }, "p", "peak", "go to the device's peak, and back", toggle_peak, has_time },
	{ { '[', ']' },
	  "[]",
	  "marks",
	  "go to the previous or next mark, step, OOM or peak",
	  jump,
	  has_time },
	{ { '{', '}' }, "{}", NULL, "go to the previous or next OOM", jump, has_time },
	{ { 't' }, "t", "go to", "type an instant, as for --at", ask_when, has_time },
	{ { 0 } },
};
