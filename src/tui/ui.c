#include "tui/ui.h"

#include "store/keyframe.h"
#include "tui/columns.h"
#include "tui/views.h"

#define DYING_NS (600 * SECOND) /* ranks can take that long to follow one that failed */
#define MESSAGE_NS (4 * SECOND)
#define MIN_LIVE_SPAN_NS (20 * SECOND)

static void page_free(struct page *page)
{
	free(page->crumb);
	table_clear(&page->stack_ids);
	vec_free(&page->rows);
}

struct ui *ui_new(const struct model *model, enum feed feed, bool shows_recovered)
{
	static const struct view *const roots[TAB_COUNT] = { &overview_view, &sites_view,
							     &pools_view, &ooms_view, &log_view };
	struct ui *ui = xcalloc(1, sizeof(*ui));

	for (int tab = 0; tab < TAB_COUNT; tab++)
		ui->tabs[tab].view = roots[tab];
	ui->shows_recovered = shows_recovered;
	ui->toggled = TABLE_OF(uint64_t);
	ui->quiet_stacks = TABLE_OF(struct quiet_stack);
	ui->ledgers = xcalloc(MAX_DEVICES, sizeof(*ui->ledgers));
	ui_follow(ui, model, feed, clock_now_ns());
	return ui;
}

/* They are keyed by ids, which another model may not have reached yet. */
static void drop_caches(struct ui *ui)
{
	site_cache_free(&ui->sites);
	call_tree_free(&ui->tree);
	filter_forget(&ui->filter);
}

void ui_free(struct ui *ui)
{
	ui_switch(ui, TAB_OVERVIEW);
	for (int tab = 0; tab < TAB_COUNT; tab++)
		page_free(&ui->tabs[tab]);
	for (int i = 0; i < ui->device_count; i++)
		ledger_free(&ui->ledgers[i]);
	free(ui->ledgers);
	drop_caches(ui);
	model_free(ui->paused);
	moment_free(&ui->moment);
	moment_free(&ui->baseline);
	vec_free(&ui->trail);
	vec_free(&ui->announced);
	vec_free(&ui->bars);
	vec_free(&ui->shares.all);
	vec_free(&ui->holders.all);
	vec_free(&ui->ledger_rows.all);
	table_clear(&ui->toggled);
	table_clear(&ui->quiet_stacks);
	filter_free(&ui->filter);
	buf_free(&ui->message);
	caveats_free(&ui->caveats);
	log_free(&ui->log);
	free(ui);
}

bool ui_job_runs(const struct ui *ui)
{
	return ui->feed == FEED_LIVE;
}

bool ui_is_quitting(const struct ui *ui)
{
	return ui->dialog == &quit_dialog || ui->dialog == &stop_dialog;
}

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
	ui->is_resting = when.kind == WHEN_NOW && ui->model->ended;
	ui->when = ui->is_resting ? resting_place(ui->model) : when;
	ui->is_stale = true;
}

void ui_set_paused(struct ui *ui, bool paused)
{
	struct buf saved = { 0 };

	model_free(ui->paused);
	ui->paused = NULL;
	if (paused) {
		keyframe_save((struct model *)ui->source, &saved);
		ui->paused = keyframe_load(saved.data, saved.len);
		buf_free(&saved);
	}
	ui->model = ui->paused ? ui->paused : ui->source;
	drop_caches(ui);
	ui_look_at(ui, ui->is_resting ? (struct when){ WHEN_NOW } : ui->when);
}

static void measure_rate(struct ui *ui)
{
	uint64_t since_ns = ui->source->time_ns - ui->counted_ns;

	if (since_ns < SECOND && ui->counted_ns)
		return;
	if (ui->counted_ns)
		ui->event_rate = (int64_t)((double)(ui->source->events - ui->counted_events) * 1e9 /
					   (double)since_ns);
	ui->counted_events = ui->source->events;
	ui->counted_ns = ui->source->time_ns;
}

/* A job that failed for no reason of ours has most likely said why itself. */
static void point_to_log(struct ui *ui)
{
	const struct model *model = ui->source;

	if (model->exit.code <= 0 || !model->job.log_path || ui->dialog || ui->tab == TAB_LOG)
		return;
	if (ui->tab == TAB_OVERVIEW && !ui->trail.count && !model->events)
		ui_switch(ui, TAB_LOG);
	else
		ui_say(ui, "The job exited with %d. Press 5 for its output.", model->exit.code);
}

void ui_follow(struct ui *ui, const struct model *model, enum feed feed, uint64_t now_ns)
{
	bool is_another = model != ui->source,
	     has_just_ended = feed == FEED_ENDED && ui->feed == FEED_LIVE;

	ui->source = model;
	ui->feed = feed;
	ui->now_ns = now_ns;
	if (is_another && !ui->paused)
		ui_set_paused(ui, false);
	if (ui->when.kind == WHEN_NOW && !ui->paused)
		ui_look_at(ui, ui->when);
	if ((ui->was_told_to_stop || ui_is_quitting(ui)) && !ui_job_runs(ui))
		ui->wishes.leave = true;
	measure_rate(ui);
	if (has_just_ended && ui->paused)
		ui_say(ui, "The job has ended. Space shows how.");
	oom_panel_announce(ui, has_just_ended);
	if (has_just_ended)
		point_to_log(ui);
}

static void choose_device(struct ui *ui)
{
	const struct incident *incident = model_incident(ui->model, ui->when.number);

	if (ui->device_was_chosen && model_device(ui->model, ui->device))
		return;
	if (ui->is_resting)
		ui->device = incident ? incident->first.device : ui->when.device;
	else if (ui->device_count)
		ui->device = ui->devices[0];
}

static void take_moment(struct ui *ui)
{
	char *why = when_resolve(&ui->when, ui->model, &ui->moment);

	if (why) {
		ui_say(ui, "%s", why);
		free(why);
		ui_look_at(ui, (struct when){ WHEN_NOW });
		free(when_resolve(&ui->when, ui->model, &ui->moment));
	}
	for (int i = 0; i < ui->device_count; i++)
		ledger_free(&ui->ledgers[i]);
	ui->device_count = (int)devices_in_order(ui->model, ui->devices);
	ledgers_compute(ui->ledgers, ui->devices, ui->device_count, ui->model, &ui->moment);
	choose_device(ui);
	caveats_find(&ui->caveats, ui->model);
}

void ui_update(struct ui *ui)
{
	struct page *page = ui_page(ui);

	if (!ui->is_stale)
		return;
	take_moment(ui);
	page->rows.count = page->left_out = 0;
	page->total = (struct amount){ 0 };
	if (page->view->update)
		page->view->update(ui, page);
	page->list.count = page->rows.count;
	page->most_rows = MAX(page->most_rows, page->rows.count);
	page->list.cursor = MIN(page->list.cursor, page->rows.count ? page->rows.count - 1 : 0);
	vec_each(row, &page->rows)
		if (row->holder.identity == page->selected)
			page->list.cursor = row - page->rows.items;
	ui->is_stale = false;
}

void ui_draw(struct ui *ui, struct canvas *canvas)
{
	struct screen_layout layout;
	struct page *page;

	ui_update(ui);
	page = ui_page(ui);
	layout = layout_screen(canvas->width, canvas->height,
			       ui->caveats.all.count || ui->shortfall);
	page->view->draw(ui, page, canvas, layout.body);
	chrome_draw(ui, canvas, &layout);
	if (!ui->dialog)
		return;
	layout.body.height += layout.body.y - layout.tabs.y;
	layout.body.y = layout.tabs.y;
	canvas_fade(canvas, layout.body);
	ui->dialog->draw(ui, page, canvas, layout.body);
}

struct page *ui_page(const struct ui *ui)
{
	return ui->trail.count ? &ui->trail.items[ui->trail.count - 1]
			       : (struct page *)&ui->tabs[ui->tab];
}

const struct row *ui_row(const struct ui *ui)
{
	const struct page *page = ui_page(ui);

	return page->list.cursor < page->rows.count ? &page->rows.items[page->list.cursor] : NULL;
}

int ui_device_index(const struct ui *ui)
{
	for (int i = 0; i < ui->device_count; i++)
		if (ui->devices[i] == ui->device)
			return i;
	return -1;
}

const struct usage *ui_usage(const struct ui *ui)
{
	return &model_device(ui->model, ui->device)->usage;
}

struct window ui_window(const struct ui *ui)
{
	struct window window = { model_duration_ns(ui->model), .is_live = !ui->model->ended };
	int whole = zoom_level_for(MAX(window.end_ns, window.is_live ? MIN_LIVE_SPAN_NS : 0));

	window.span_ns = zoom_span_ns(ui->zoom ? MIN(ui->zoom - 1, whole) : whole);
	/* A finished run fills the chart, and a closer look centres on the moment that is shown. */
	if (!window.is_live && window.span_ns >= window.end_ns)
		window.span_ns = MAX(window.end_ns + window.end_ns / 100, CURVE_STEP_NS);
	else if (ui->when.kind != WHEN_NOW)
		window.end_ns = MIN(window.end_ns,
				    MAX(ui->moment.time_ns + window.span_ns / 2, window.span_ns));
	return window;
}

struct chart ui_chart(const struct ui *ui, unsigned device)
{
	struct chart chart =
		chart_of_device(ui->model, model_device(ui->model, device), ui_window(ui));

	chart.cursor_ns = ui->when.kind == WHEN_NOW ? 0 : ui->moment.time_ns;
	return chart;
}

struct page *ui_open(struct ui *ui, const struct view *view, const char *crumb)
{
	const struct page *from = ui_page(ui);
	struct page page = { view,	 xstrdup(crumb), from->scope,
			     from->site, from->stack,	 TABLE_OF(uint64_t) };

	for (const uint64_t *id = NULL; (id = table_next(&from->stack_ids, id));)
		table_add(&page.stack_ids, *id, NULL);
	if (ui_row(ui))
		ui_page(ui)->selected = ui_row(ui)->holder.identity;
	*vec_add(&ui->trail) = page;
	ui->is_stale = true;
	return ui_page(ui);
}

void ui_close(struct ui *ui)
{
	page_free(&ui->trail.items[--ui->trail.count]);
	ui->is_stale = true;
}

void ui_switch(struct ui *ui, enum tab tab)
{
	while (ui->trail.count)
		ui_close(ui);
	ui->tab = tab;
	ui->is_typing = false;
	ui->is_stale = true;
}

void ui_say(struct ui *ui, const char *format, ...)
{
	va_list args;

	ui->message.len = 0;
	va_start(args, format);
	buf_vprintf(&ui->message, format, args);
	va_end(args);
	ui->message_until_ns = ui->now_ns + MESSAGE_NS;
}
