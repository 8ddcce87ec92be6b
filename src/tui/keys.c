/* The keys that work everywhere, and finding the binding for a key. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "export/report.h"
#include "model/names.h"
#include "tui/op_views.h"
#include "tui/views.h"

#define MAX_SAVED_REPORTS 1000

void act_move(struct ui *ui, int key)
{
	struct page *page = ui_page(ui);

	/* A click on the row that is selected already opens it. */
	if (key == CLICK_ROW && ui->clicked == page->list.cursor && page->selected) {
		ui_handle(ui, (struct input){ PRESS_ENTER }, NULL);
		return;
	}
	list_move(&page->list, key, ui->clicked);
	if (ui_row(ui))
		page->selected = ui_row(ui)->holder.identity;
}

void act_step_device(struct ui *ui, int key)
{
	/* In two tabs, all devices together come after the last. */
	bool has_all = (ui->tab == TAB_STACKS || ui->tab == TAB_TIMELINE) && ui->device_count > 1;
	int count = ui->device_count + has_all;
	int at = has_all && ui->all_devices ? ui->device_count : ui_device_index(ui);
	bool is_back = key == PRESS_BACK_TAB || key == PRESS_LEFT || key == 'h';

	if (!count)
		return;
	at = key == CLICK_DEVICE ? (int)ui->clicked % count
				 : (at + (is_back ? count - 1 : 1)) % count;
	ui->all_devices = at == ui->device_count;
	ui->device = ui->devices[at % ui->device_count];
	ui->device_was_chosen = ui->is_stale = true;
	ui->tabs[TAB_STACKS].scope.by = 0; /* the next device may not have that pool */
	if (ui->when.kind == WHEN_PEAK && !ui->is_resting)
		ui_look_at(ui, (struct when){ WHEN_PEAK, ui->device });
}

void act_filter(struct ui *ui, int key)
{
	(void)key;
	ui->typing = TYPING_TEXT;
}

/* Never replaces a file. Returns a descriptor or a negative errno, and leaves the name in path. */
static int create_report_file(const struct ui *ui, uint32_t incident, struct buf *path)
{
	for (int attempt = 1;; attempt++) {
		int fd;

		path->len = 0;
		buf_printf(path, "memtop-%u", ui->model->job.pid);
		if (incident)
			buf_printf(path, "-oom%u", incident);
		if (attempt > 1)
			buf_printf(path, "-%d", attempt);
		buf_puts(path, ".txt");
		fd = open(buf_text(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0 || errno != EEXIST || attempt == MAX_SAVED_REPORTS)
			return fd < 0 ? -errno : fd;
	}
}

/* Of the OOM that is in front of the user, if there is one, else of the moment that is shown. */
void act_save_report(struct ui *ui, int key)
{
	struct report report = { ui->present,
				 .when = ui->when,
				 .pid = ui->pid,
				 .top = REPORT_DEFAULT_TOP,
				 .shortfall = ui_shortfall(ui),
				 .is_live = ui_job_runs(ui) };
	struct moment moment = { 0 };
	struct buf text = { 0 }, path = { 0 };
	int fd, err;

	(void)key;
	if (ui->dialog == &oom_panel)
		report.when = (struct when){ WHEN_OOM, .number = ui->incident };
	else if (ui_page(ui)->view == &ooms_view && ui_row(ui))
		report.when = (struct when){ WHEN_OOM, .number = ui_row(ui)->index };
	report.moment = &moment;
	if (report.when.kind == WHEN_OOM) {
		free(when_resolve(&report.when, ui->present, &moment));
		report.pid = ui->dialog ? 0 : ui->pid; /* the panel comes up for any process */
	} else if (!ui->cursor.is_adrift || (report.then = cursor_seek(ui, ui_cursor_ns(ui)))) {
		report.moment = &ui->moment;
	} else {
		ui_say(ui, "There are no figures of this instant to save.");
		return;
	}
	report_put_text(&text, &report);
	fd = create_report_file(ui, report.when.kind == WHEN_OOM ? report.when.number : 0, &path);
	err = fd < 0 ? fd : write_all(fd, text.data, text.len);
	if (fd >= 0 && close(fd) < 0 && !err)
		err = -errno;
	if (err && fd >= 0)
		unlink(buf_text(&path));
	if (err)
		ui_say(ui, "Cannot save %s: %s. Use 'memtop report' in another directory.",
		       buf_text(&path), strerror(-err));
	else
		ui_say(ui, "Saved ./%s", buf_text(&path));
	buf_free(&path);
	buf_free(&text);
	moment_free(&moment);
}

void act_close_dialog(struct ui *ui, int key)
{
	(void)key;
	ui->dialog = NULL;
}

void act_quit(struct ui *ui, int key)
{
	(void)key;
	ui->wishes.leave = !ui_job_runs(ui);
	ui->dialog = &quit_dialog;
	ui->typing = TYPING_NOTHING;
}

void act_switch_tab(struct ui *ui, int key)
{
	for (int tab = 0; tab < TAB_COUNT; tab++)
		if (tab_infos[tab].key == key)
			ui_switch(ui, tab);
}

bool ui_has_row(const struct ui *ui)
{
	return ui_row(ui) && !(ui_page(ui)->view == &overview_view && ui->shows_grid);
}

struct buf *typed_line(const struct ui *ui)
{
	if (ui->typing == TYPING_WHEN)
		return (struct buf *)&ui->typed_when;
	return (struct buf *)(ui->tab == TAB_LOG ? &ui->log.search : &ui->filter.text);
}

static bool can_go_back(const struct ui *ui)
{
	return ui->trail.count || typed_line(ui)->len || ui_is_in_the_past(ui) || ui->pid ||
	       ui->tab != TAB_OVERVIEW;
}

static void go_back(struct ui *ui, int key)
{
	(void)key;
	if (ui->trail.count) {
		ui_close(ui);
	} else if (typed_line(ui)->len) {
		typed_line(ui)->len = 0;
		ui->is_stale = true;
	} else if (ui_is_in_the_past(ui)) {
		if (ui->came_from || ui->when.kind == WHEN_OOM)
			ui_switch(ui, ui->came_from ? ui->came_from : TAB_OOM);
		ui_look_at(ui, (struct when){ WHEN_NOW });
	} else if (ui->pid) {
		ui_focus(ui, 0);
		ui_switch(ui, TAB_PROCESSES);
	} else {
		ui_switch(ui, TAB_OVERVIEW);
	}
}

static bool shows_figures(const struct ui *ui)
{
	return ui->baseline.kept.model || (!ui_page(ui)->view->spans_run && !ui_is_blind(ui));
}

static void toggle_baseline(struct ui *ui, int key)
{
	const struct model *model = ui_model_of_moment(ui);

	if (key == 'b' && ui_is_blind(ui))
		return;
	ui->is_stale = true;
	if (key == 'b')
		baseline_set(&ui->baseline, &ui->aide, model, &ui->moment, ui_prints_of(ui, model));
	else
		baseline_clear(&ui->baseline, &ui->aide);
	ui_say(ui, ui->baseline.kept.model
			   ? "Lists now show the change since this moment. B clears it."
			   : "The baseline is cleared.");
}

static bool can_pause(const struct ui *ui)
{
	return ui_job_runs(ui) || ui->paused.model;
}

static void toggle_pause(struct ui *ui, int key)
{
	(void)key;
	ui_set_paused(ui, !ui->paused.model);
}

static void show_help(struct ui *ui, int key)
{
	(void)key;
	ui->help = (struct list){ 0 };
	ui->dialog = &help_dialog;
	ui->typing = TYPING_NOTHING;
}

const struct binding list_bindings[] = {
	{ { MOVE_KEYS, CLICK_ROW },
	  "↑↓",
	  NULL,
	  "move; also j k, page keys, home, end and the mouse",
	  act_move },
	{ { 0 } },
};

const struct binding chart_bindings[] = {
	{ { PRESS_TAB, PRESS_BACK_TAB, CLICK_DEVICE },
	  "tab",
	  "device",
	  "go to the next device; shift-tab goes back",
	  act_step_device },
	{ { 0 } },
};

const struct binding global_bindings[] = {
	{ { TAB_KEYS }, "1-9", NULL, "go to a view", act_switch_tab },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, "esc", "back", "go back", go_back, can_go_back },
	{ { 'W' },
	  "W",
	  "waste",
	  "go to the waste that --ops has found",
	  act_show_waste,
	  ui_has_ops },
	{ { 'b', 'B' },
	  "b",
	  "baseline",
	  "show the change since this moment; B clears it",
	  toggle_baseline,
	  shows_figures },
	{ { ' ' },
	  "space",
	  "freeze",
	  "freeze the picture; the collection goes on",
	  toggle_pause,
	  can_pause },
	{ { 'w' }, "w", NULL, "save a text report in the current directory", act_save_report },
	{ { '?', PRESS_F1 }, "?", "help", "show these keys", show_help },
	{ { 'q', PRESS_INTERRUPT, PRESS_F10 },
	  "q",
	  "quit",
	  "leave; a job that is running goes on unless you stop it",
	  act_quit },
	{ { 0 } },
};

const struct binding *const common_bindings[] = { time_bindings, focus_bindings, node_bindings,
						  global_bindings, NULL };

const struct binding *binding_for_key(const struct ui *ui, const struct binding *table, int key)
{
	for (const struct binding *binding = table; binding && binding->act; binding++)
		for (size_t i = 0; i < ARRAY_LEN(binding->keys) && binding->keys[i]; i++)
			if (binding->keys[i] == key && binding_applies(ui, binding))
				return binding;
	return NULL;
}

bool view_takes_key(const struct ui *ui, int key)
{
	return ui->dialog || !ui_is_blind(ui) || key == 'v' || key == 'V' || key == PRESS_TAB ||
	       key == PRESS_BACK_TAB;
}

static bool dispatch(struct ui *ui, const struct binding *table, int key)
{
	const struct binding *binding = binding_for_key(ui, table, key);

	if (binding)
		binding->act(ui, key);
	return binding;
}

/* False for a key that is not for the line, such as an arrow. */
static bool type(struct ui *ui, int key)
{
	bool bears_on_rows =
		ui->typing == TYPING_TEXT && (key != PRESS_ENTER || ui->tab == TAB_LOG);

	if (key == PRESS_ENTER && ui->typing == TYPING_WHEN)
		go_to_typed(ui);
	if (key == PRESS_ESCAPE || key == PRESS_INTERRUPT)
		typed_line(ui)->len = 0;
	if (key == PRESS_ESCAPE || key == PRESS_INTERRUPT || key == PRESS_ENTER)
		ui->typing = TYPING_NOTHING;
	else if (!edit_line(typed_line(ui), key))
		return false;
	ui->log.match = key == PRESS_ENTER ? ui->log.match : 0;
	if (bears_on_rows)
		filter_retype(&ui->filter);
	ui->is_stale |= bears_on_rows;
	return true;
}

void ui_handle(struct ui *ui, struct input input, const struct canvas *canvas)
{
	const struct hotspot *hotspot =
		input.key == CLICK ? canvas_hotspot_at(canvas, input.x, input.y) : NULL;
	const struct view *view;

	ui_update(ui);
	ui->message.len = 0;
	if (hotspot) {
		input.key = hotspot->key;
		ui->clicked = hotspot->value;
		ui->typing = TYPING_NOTHING;
	}
	/* Also under a panel that came up in mid-word, or the word's end would be commands. */
	if (!input.key || (ui->typing && type(ui, input.key)))
		return;
	view = ui->dialog ? ui->dialog : ui_page(ui)->view;
	for (size_t i = 0; i < ARRAY_LEN(view->bindings) && view_takes_key(ui, input.key); i++)
		if (dispatch(ui, view->bindings[i], input.key))
			return;
	for (size_t i = 0; !ui->dialog && common_bindings[i]; i++)
		if (dispatch(ui, common_bindings[i], input.key))
			return;
}
