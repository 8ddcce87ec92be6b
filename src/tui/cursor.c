/* Which instant the views show, and getting hold of it. */
#include "model/names.h"
#include "store/frame_names.h"
#include "tui/views.h"

#define DYING_NS (600 * SECOND) /* ranks can take that long to follow one that failed */
#define MIN_LIVE_SPAN_NS (20 * SECOND)
#define BRIEF_NS (400 * MILLISECOND) /* a seek that is over by then is not worth a flicker */
#define MAX_SEARCHES 32
#define STEPS_ACROSS 50

/* Unlike a report, it passes over an OOM that the job got over. */
static struct when resting_place(const struct model *model)
{
	struct when when = when_at_rest(model);
	const struct incident *incident = model_incident(model, when.number);

	if (incident && (model->exit.code == 0 ||
			 model_duration_ns(model) > incident->first.time_ns + DYING_NS))
		return (struct when){ WHEN_PEAK, .device = -1 };
	return when;
}

void ui_look_at(struct ui *ui, struct when when)
{
	/* A job that has ended holds nothing, so its "now" is where it was most worth seeing. */
	ui->is_resting = when.kind == WHEN_NOW && ui->present->ended;
	ui->when = ui->is_resting ? resting_place(ui->present) : when;
	if (ui->pid && ui->when.kind == WHEN_PEAK && ui->when.device < 0)
		ui->when.device = (int)ui_main_device(ui);
	ui->cursor.searches_left = 0;
	ui->has_moved = true;
}

void ui_go_to_goal(struct ui *ui, struct when goal)
{
	struct cursor *cursor = &ui->cursor;

	/* One microsecond may hold several, with events between them. */
	if (goal.kind != cursor->goal.kind || strcmp(goal.name, cursor->goal.name) != 0)
		cursor->has_asked = false;
	cursor->goal = goal;
	ui->device_was_chosen |= ui->device_count > 0;
	/* By its time from here on, since a name may come to mean a later mark. */
	ui_look_at(ui, (struct when){ WHEN_TIME, .time_ns = goal.time_ns });
}

/* A step that was summed up, or a mark that was dropped, is still listed in an earlier model. */
static char *go_by(struct ui *ui, struct when when, const struct model *model, int searches_left)
{
	struct moment moment = { 0 };
	char *why = when_resolve(&when, model, &moment);

	moment_free(&moment);
	if (why && when.search_ns && searches_left) {
		free(why);
		ui_go_to_goal(ui, (struct when){ WHEN_TIME, .time_ns = when.search_ns });
		ui->cursor.has_asked = false;
		ui->cursor.searched = when;
		ui->cursor.searches_left = searches_left;
		return NULL;
	}
	if (why)
		return why;
	if (when.kind == WHEN_OOM || when.kind == WHEN_PEAK) {
		ui->device = when.kind == WHEN_OOM
				     ? model_incident(model, when.number)->first.device
				     : when.device;
		ui->device_was_chosen = true;
		ui->tabs[TAB_STACKS].scope.by = 0;
	}
	if (when.must_seek || when.kind == WHEN_MARK)
		ui_go_to_goal(ui, when);
	else
		ui_look_at(ui, when);
	return NULL;
}

char *ui_go_to(struct ui *ui, struct when when)
{
	if (ui->pid && when.kind == WHEN_PEAK && when.device < 0)
		when.device = (int)ui_main_device(ui);
	return go_by(ui, when, ui->present, MAX_SEARCHES);
}

static void search_on(struct ui *ui)
{
	struct cursor *cursor = &ui->cursor;
	int left = cursor->searches_left - 1;
	char *why;

	cursor->searches_left = 0;
	why = cursor->found.model ? go_by(ui, cursor->searched, cursor->found.model, left)
				  : go_by(ui, cursor->searched, ui->present, 0);
	if (why) {
		ui_say(ui, "%s", why);
		ui_look_at(ui, (struct when){ WHEN_NOW });
	}
	free(why);
}

const struct model *cursor_seek(struct ui *ui, uint64_t time_ns)
{
	struct cursor *cursor = &ui->cursor;

	if (!cursor->has_asked || cursor->asked_ns != time_ns) {
		if (!cursor->is_waiting)
			cursor->waiting_since_ns = ui->now_ns;
		cursor->asked_ns = time_ns;
		cursor->has_asked = cursor->is_waiting = ui->wishes.seek = true;
	}
	return cursor->found.time_ns == time_ns ? cursor->found.model : NULL;
}

static void drop_finding(struct ui *ui, struct finding *finding)
{
	aide_discard(&ui->aide, finding->model);
	finding->model = NULL;
	finding_free(finding);
}

static void replace_finding(struct ui *ui, struct finding finding)
{
	drop_finding(ui, &ui->cursor.found);
	ui->cursor.found = finding;
	ui_forget_ids(ui, &ui->past_prints);
}

static void go_to_step(struct ui *ui, uint32_t number, uint32_t then_step)
{
	char *why = ui_go_to(ui, (struct when){ WHEN_STEP, .number = number });

	ui->cursor.then_step = why ? 0 : then_step;
	if (why)
		ui_say(ui, "%s", why);
	free(why);
}

/* The first step's end becomes the baseline, and the cursor goes on to the second's. */
void ui_compare_steps(struct ui *ui, uint32_t first, uint32_t second)
{
	go_to_step(ui, first, second);
	if (!ui->cursor.then_step)
		return;
	ui->cursor.has_asked = false;
	ui_switch(ui, TAB_STACKS);
	ui->all_devices = true;
	ui->tabs[TAB_STACKS].scope.by = 0;
	ui->tabs[TAB_STACKS].sorted_by = NULL;
	ui->tabs[TAB_STACKS].selected = ui->tabs[TAB_STACKS].list.cursor = 0;
	ui->came_from = TAB_STEPS;
}

static void compare_on(struct ui *ui)
{
	struct cursor *cursor = &ui->cursor;
	uint32_t first = cursor->goal.number, second = cursor->then_step;
	struct moment moment = { 0 };

	cursor->then_step = 0;
	if (!cursor->found.model || cursor->goal.kind != WHEN_STEP || ui->when.kind != WHEN_TIME ||
	    cursor->goal.time_ns != ui->when.time_ns)
		return;
	moment_take_now(&moment, cursor->found.model);
	baseline_set(&ui->baseline, &ui->aide, cursor->found.model, &moment, &ui->past_prints);
	ui->baseline.step = first;
	moment_free(&moment);
	go_to_step(ui, second, 0);
}

void ui_arrive(struct ui *ui, struct finding finding)
{
	if (!ui->cursor.is_waiting) {
		drop_finding(ui, &finding);
		return;
	}
	if (finding.model) {
		frame_names_borrow(finding.model, ui->present);
		/* So that meters keep their places before the job has touched every device. */
		vec_each(device, &ui->present->devices)
			model_add_device(finding.model, device->usage.device);
	}
	ui->cursor.is_waiting = finding.time_ns != ui->cursor.asked_ns;
	ui->cursor.waiting_since_ns = ui->now_ns;
	replace_finding(ui, finding);
	if (ui->cursor.searches_left && !ui->cursor.is_waiting)
		search_on(ui);
	else if (ui->cursor.then_step && !ui->cursor.is_waiting)
		compare_on(ui);
}

static const struct mark *snapshot_at(const struct model *model, uint64_t time_ns)
{
	vec_each(mark, &model->timeline.marks)
		if (mark->has_moment && mark->time_ns == time_ns)
			return mark;
	return NULL;
}

/* False if the present model does not keep that instant. */
static bool take_kept(struct ui *ui, struct when *when, bool *is_new)
{
	const struct mark *snapshot = snapshot_at(ui->present, when->time_ns);
	char *why = NULL;

	if (when->kind == WHEN_NOW) {
		*is_new = upkeep_take_now(&ui->upkeep, &ui->moment, ui->present);
		when->time_ns = ui->moment.time_ns;
		return true;
	}
	if (when->kind != WHEN_TIME)
		why = when_resolve(when, ui->present, &ui->moment);
	else if (snapshot)
		moment_copy(&ui->moment, &snapshot->moment);
	else
		return false;
	if (why) {
		ui_say(ui, "%s", why);
		upkeep_forget(&ui->upkeep);
	} else {
		upkeep_adopt(&ui->upkeep, &ui->moment, ui->present);
	}
	free(why);
	return !why;
}

bool cursor_resolve(struct ui *ui)
{
	struct cursor *cursor = &ui->cursor;
	bool is_new = true, is_kept = take_kept(ui, &ui->when, &is_new);

	if (!is_kept && ui->when.kind != WHEN_TIME) {
		ui_look_at(ui, (struct when){ WHEN_NOW });
		is_kept = take_kept(ui, &ui->when, &is_new);
	}
	cursor->is_adrift = !is_kept;
	if (is_kept) {
		cursor->kept = ui->when;
		return is_new;
	}
	cursor_seek(ui, ui->when.time_ns);
	if (cursor->found.model)
		return upkeep_take_now(&ui->upkeep, &ui->moment, cursor->found.model);
	if (!take_kept(ui, &cursor->kept, &is_new)) {
		cursor->kept = (struct when){ WHEN_NOW };
		take_kept(ui, &cursor->kept, &is_new);
	}
	return is_new;
}

const struct model *ui_model_of_moment(const struct ui *ui)
{
	return ui->cursor.is_adrift && ui->cursor.found.model ? ui->cursor.found.model
							      : ui->present;
}

bool ui_is_in_the_past(const struct ui *ui)
{
	return ui->when.kind != WHEN_NOW && !ui->is_resting;
}

bool ui_needs_blocks(const struct ui *ui, const struct view *view)
{
	return view->blocks_at && ui->when.kind != WHEN_NOW &&
	       !(view->rests_on_run && ui->is_resting);
}

bool ui_needs_seek(const struct ui *ui)
{
	const struct view *view = ui_page(ui)->view;

	return view->blocks_at ? ui_needs_blocks(ui, view)
			       : ui->cursor.is_adrift && !view->spans_run;
}

/* A peak may be known only from the event that ends it, and is then the microsecond before. */
static bool has_overshot(const struct ui *ui, uint64_t time_ns)
{
	const struct model *found = ui->cursor.found.model;
	const struct device *device = found ? model_device(found, ui->device) : NULL;
	int64_t used = 0;

	if (ui->when.kind != WHEN_PEAK || ui->pid || !device || ui_device_index(ui) < 0 ||
	    !time_ns || time_ns != ui->moment.time_ns)
		return false;
	for (int source = 0; source < SOURCE_COUNT; source++)
		used += source_is_pool(source) ? device->usage.sources[source].used : 0;
	return ui->cursor.found.time_ns == time_ns &&
	       used < ui->ledgers[ui_device_index(ui)].pools.used;
}

void cursor_seek_blocks(struct ui *ui)
{
	const struct view *view = ui_page(ui)->view;
	struct cursor *cursor = &ui->cursor;
	uint64_t time_ns;

	if (ui->when.kind == WHEN_NOW && cursor->has_asked) {
		cursor->has_asked = cursor->is_waiting = false;
		drop_finding(ui, &cursor->found);
		prints_free(&ui->past_prints);
		baseline_forget(&ui->baseline, &ui->past_prints);
	}
	if (!ui_needs_blocks(ui, view) || cursor->is_adrift)
		return;
	time_ns = view->blocks_at(ui);
	if (!cursor->has_asked || cursor->asked_ns + 1 != time_ns)
		cursor_seek(ui, time_ns - has_overshot(ui, time_ns));
}

bool ui_is_blind(const struct ui *ui)
{
	const struct cursor *cursor = &ui->cursor;

	if (!ui_needs_seek(ui))
		return false;
	/* Lists can show the last moment while they wait, but it has no blocks to show. */
	if (ui_page(ui)->view->blocks_at && !cursor->is_adrift)
		return !cursor->found.model || cursor->is_waiting;
	return cursor->found.why || (ui_page(ui)->view->blocks_at && !cursor->found.model);
}

bool ui_is_long_in_seeking(const struct ui *ui)
{
	return ui_needs_seek(ui) && ui->cursor.is_waiting &&
	       ui->now_ns >= ui->cursor.waiting_since_ns + BRIEF_NS;
}

uint64_t ui_cursor_ns(const struct ui *ui)
{
	if (ui->when.kind == WHEN_TIME)
		return ui->when.time_ns;
	return ui->when.kind == WHEN_NOW ? model_duration_ns(ui->present) : ui->moment.time_ns;
}

int ui_whole_level(const struct ui *ui)
{
	return zoom_level_for(
		MAX(model_duration_ns(ui->present), ui->present->ended ? 0 : MIN_LIVE_SPAN_NS));
}

int ui_zoom_level(const struct ui *ui)
{
	return ui->zoom ? MIN(ui->zoom - 1, ui_whole_level(ui)) : ui_whole_level(ui);
}

uint64_t ui_step_ns(const struct ui *ui)
{
	return zoom_span_ns(ui_zoom_level(ui)) / STEPS_ACROSS;
}

struct window ui_window(const struct ui *ui)
{
	struct window window = { model_duration_ns(ui->present), zoom_span_ns(ui_zoom_level(ui)),
				 .is_live = !ui->present->ended };

	/* A finished run fills the chart, and a closer look centres on the cursor. */
	if (!window.is_live && window.span_ns >= window.end_ns)
		window.span_ns = MAX(window.end_ns + window.end_ns / 100, CURVE_STEP_NS);
	else if (ui->when.kind != WHEN_NOW)
		window.end_ns = MIN(window.end_ns,
				    MAX(ui_cursor_ns(ui) + window.span_ns / 2, window.span_ns));
	return window;
}

struct chart ui_chart(const struct ui *ui, unsigned device)
{
	struct chart chart =
		chart_of_device(ui->present, model_device(ui->present, device), ui_window(ui));

	chart.has_cursor = ui->when.kind != WHEN_NOW;
	chart.cursor_ns = ui_cursor_ns(ui);
	chart.warning = ui_forecast(ui, device);
	chart.landmarks = &ui->landmarks;
	chart.is_of_all = ui_shares_device(ui, device);
	if (ui->cursor.found.model && !ui->cursor.found.is_approximate) {
		chart.earlier = model_device(ui->cursor.found.model, device);
		chart.earlier_ns = ui->cursor.found.model->time_ns;
	}
	return chart;
}
