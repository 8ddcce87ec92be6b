#include "tui/ui.h"

#include "tui/columns.h"
#include "tui/views.h"

#define MESSAGE_NS (4 * SECOND)

const struct tab_info tab_infos[TAB_COUNT] = {
	[TAB_OVERVIEW] = { '1', "Overview", &overview_view },
	[TAB_STACKS] = { '2', "Stacks", &sites_view },
	[TAB_POOLS] = { '3', "Pools", &pools_view },
	[TAB_MAP] = { '4', "Map", &map_view },
	[TAB_STEPS] = { '5', "Steps", &steps_view },
	[TAB_OOM] = { '6', "OOM", &ooms_view },
	[TAB_PROCESSES] = { '7', "Processes", &processes_view },
	[TAB_LOG] = { '8', "Log", &log_view },
	[TAB_TIMELINE] = { '9', "Timeline", &timeline_view },
};

static void page_free(struct page *page)
{
	free(page->crumb);
	free(page->owner);
	table_clear(&page->stacks);
	vec_free(&page->rows);
}

struct prints *ui_prints_of(struct ui *ui, const struct model *model)
{
	return model == ui->present ? &ui->present_prints : &ui->past_prints;
}

void ui_turn_to(struct ui *ui, const struct view *view)
{
	ui->model = view && view->spans_run ? ui->present : ui_model_of_moment(ui);
	if (view && ui_needs_blocks(ui, view) && ui_needs_seek(ui) && ui->cursor.found.model)
		ui->model = ui->cursor.found.model;
	ui->prints = ui_prints_of(ui, ui->model);
	ui->sites = &ui->prints->site_cache;
	if (ui->filter.model != ui->model)
		filter_forget(&ui->filter);
	ui->filter.model = ui->model;
}

/* The model is another, in which ids mean the same. */
static void forget_figures(struct ui *ui)
{
	upkeep_forget(&ui->upkeep);
	ui->map.stamp = 0;
	ui->has_moved = true;
	ui_turn_to(ui, NULL);
}

static void forget_tallies(struct ui *ui, const struct prints *prints)
{
	baseline_forget(&ui->baseline, prints);
	suspects_forget_ids(ui, prints);
	forget_figures(ui);
}

void ui_forget_ids(struct ui *ui, struct prints *prints)
{
	prints_free(prints);
	filter_forget(&ui->filter);
	forget_tallies(ui, prints);
}

struct ui *ui_new(const struct model *model, enum feed feed, bool shows_recovered)
{
	struct ui *ui = xcalloc(1, sizeof(*ui));

	for (int tab = 0; tab < TAB_COUNT; tab++)
		ui->tabs[tab].view = tab_infos[tab].view;
	ui->shows_recovered = shows_recovered;
	ui->toggled = TABLE_OF(struct toggle);
	ui->quiet_stacks = TABLE_OF(struct quiet_stack);
	ui->ledgers = xcalloc(MAX_DEVICES, sizeof(*ui->ledgers));
	ui_take_keyframe(ui, model);
	ui_follow(ui, feed, clock_now_ns());
	return ui;
}

void ui_free(struct ui *ui)
{
	ui_switch(ui, TAB_OVERVIEW);
	for (int tab = 0; tab < TAB_COUNT; tab++) {
		page_free(&ui->tabs[tab]);
		buf_free(&ui->parked_filters[tab]);
	}
	for (int i = 0; i < ui->device_count; i++)
		ledger_free(&ui->ledgers[i]);
	free(ui->ledgers);
	prints_free(&ui->present_prints);
	prints_free(&ui->past_prints);
	call_tree_free(&ui->tree);
	call_tree_free(&ui->other_tree);
	moment_free(&ui->upkeep.totals);
	keepsake_drop(&ui->paused, &ui->aide);
	baseline_clear(&ui->baseline, &ui->aide);
	aide_free(&ui->aide);
	finding_free(&ui->cursor.found);
	moment_free(&ui->moment);
	census_free(&ui->census);
	suspects_free(&ui->suspects);
	op_review_free(&ui->ops);
	vec_free(&ui->map.pools.all);
	gaps_free(&ui->map.gaps);
	diagnoses_free(&ui->diagnoses);
	vec_free(&ui->landmarks.all);
	vec_free(&ui->trail);
	vec_free(&ui->announced);
	vec_free(&ui->bars);
	vec_free(&ui->flame_path);
	vec_free(&ui->shares.all);
	vec_free(&ui->holders.all);
	vec_free(&ui->ledger_rows.all);
	table_clear(&ui->toggled);
	table_clear(&ui->quiet_stacks);
	filter_free(&ui->filter);
	buf_free(&ui->message);
	buf_free(&ui->typed_when);
	caveats_free(&ui->caveats);
	log_free(&ui->log);
	free(ui);
}

bool ui_job_runs(const struct ui *ui)
{
	return ui->feed == FEED_LIVE;
}

const char *ui_shortfall(const struct ui *ui)
{
	if (ui->cursor.is_adrift && ui->cursor.found.is_approximate)
		return "Events before this instant are missing from the recording, so its figures "
		       "are approximate.";
	return ui->shortfall;
}

bool ui_is_quitting(const struct ui *ui)
{
	return ui->dialog == &quit_dialog || ui->dialog == &stop_dialog;
}

static void choose_present(struct ui *ui)
{
	const struct model *before = ui->present;

	ui->present = ui->paused.model ? ui->paused.model : ui->source;
	if (ui->present != before)
		forget_figures(ui);
}

/* The copy is what the original was, so all that was worked out from that stays. */
static void take_over_copy(struct ui *ui)
{
	const struct model *original = ui->present, *copy = ui->paused.copy;

	ui->present = copy;
	ui->model = ui->model == original ? copy : ui->model;
	ui->upkeep.model = ui->upkeep.model == original ? copy : ui->upkeep.model;
	ui->tree.defs = ui->tree.defs == &original->defs ? &copy->defs : ui->tree.defs;
}

bool ui_is_reading(struct ui *ui, uint64_t patience_ns)
{
	bool is_reading = aide_is_reading(&ui->aide, patience_ns);

	if (ui->paused.copy)
		take_over_copy(ui);
	choose_present(ui);
	return is_reading;
}

void ui_prepare_keys(struct ui *ui, uint64_t until_ns)
{
	const struct model *model = ui_model_of_moment(ui);
	struct prints *prints = ui_prints_of(ui, model);

	prints_prepare(prints, model, until_ns);
	/* A tree that stands on paths that are gone must be summed again. */
	if (ui->tab == TAB_STACKS)
		ui->is_stale |= prints_prepare_paths(prints, model, ui->style.languages, until_ns);
}

void ui_set_paused(struct ui *ui, bool paused)
{
	if (paused)
		keepsake_take(&ui->paused, &ui->aide, ui->source, true);
	else
		keepsake_drop(&ui->paused, &ui->aide);
	choose_present(ui);
	if (ui->has_new_source)
		ui_forget_ids(ui, &ui->present_prints);
	ui->has_new_source = false;
	ui->has_moved = true;
	ui->suspects.is_owed |= paused; /* its clock stops */
	if (ui->is_resting || ui->when.kind == WHEN_NOW)
		ui_look_at(ui, (struct when){ WHEN_NOW });
}

void ui_take_keyframe(struct ui *ui, const struct model *model)
{
	ui->source = model;
	ui->has_new_source = true;
	if (!ui->paused.model)
		ui_set_paused(ui, false);
}

/* Tallies have new ids. What is kept by stack or frame goes by the definitions' renamings. */
static void notice_folds(struct ui *ui)
{
	if (ui->folds == ui->present->folds)
		return;
	ui->folds = ui->present->folds;
	ui->present_prints.prepared = ui->present_prints.prepared_paths = 0;
	forget_tallies(ui, &ui->present_prints);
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
		ui_say(ui, "The job exited with %d. Press 8 for its output.", model->exit.code);
}

void ui_follow(struct ui *ui, enum feed feed, uint64_t now_ns)
{
	bool has_just_ended = feed == FEED_ENDED && ui->feed == FEED_LIVE;

	ui->feed = feed;
	ui->now_ns = now_ns;
	notice_folds(ui);
	if (ui->when.kind == WHEN_NOW && !ui->paused.model)
		ui_look_at(ui, ui->when);
	if ((ui->was_told_to_stop || ui_is_quitting(ui)) && !ui_job_runs(ui))
		ui->wishes.leave = true;
	measure_rate(ui);
	if (has_just_ended && ui->paused.model)
		ui_say(ui, "The job has ended. Space shows how.");
	oom_panel_announce(ui, has_just_ended);
	if (has_just_ended)
		point_to_log(ui);
}

static void choose_device(struct ui *ui)
{
	const struct incident *incident =
		ui->when.kind == WHEN_OOM ? model_incident(ui->present, ui->when.number) : NULL;

	if (ui->is_resting && !ui->device_was_chosen)
		ui->device = incident ? incident->first.device : ui->when.device;
	if (ui->device_count &&
	    (ui_device_index(ui) < 0 || (!ui->is_resting && !ui->device_was_chosen)))
		ui->device = ui->devices[0];
}

static void take_moment(struct ui *ui)
{
	bool is_new = cursor_resolve(ui);

	ui_turn_to(ui, NULL);
	ui_find_ledgers(ui);
	choose_device(ui);
	caveats_find(&ui->caveats, ui->present);
	landmarks_find(&ui->landmarks, ui->present, ui->pid);
	is_new |= suspects_review(ui, is_new);
	ui->has_moved = false;
	ui->is_stale |= is_new || !ui_page(ui)->view->is_of_blocks;
}

static void notice_subject(struct ui *ui)
{
	const uint64_t parts[] = { ui->pid, ui->device, ui_is_blind(ui), (uintptr_t)ui->prints };
	uint64_t subject = hash_bytes(parts, sizeof(parts));

	ui->is_stale |= subject != ui->subject;
	ui->subject = subject;
}

void ui_update(struct ui *ui)
{
	struct page *page = ui_page(ui);

	notice_folds(ui);
	if (ui->has_moved)
		take_moment(ui);
	cursor_seek_blocks(ui);
	ui_turn_to(ui, page->view);
	notice_subject(ui);
	if (!ui->is_stale)
		return;
	page->scope.pid = ui->pid;
	ui->holders_pid = 0;
	page->rows.count = page->left_out = 0;
	page->total = (struct amount){ 0 };
	if (page->view->update && !ui_is_blind(ui))
		page->view->update(ui, page);
	page->list.count = page->rows.count;
	page->most_rows = MAX(page->most_rows, page->rows.count);
	page->list.cursor = MIN(page->list.cursor, page->rows.count ? page->rows.count - 1 : 0);
	for (size_t i = 0; page->selected && i < page->rows.count; i++)
		if (page->rows.items[i].holder.identity == page->selected)
			page->list.cursor = i;
	ui->is_stale = false;
}

void ui_draw(struct ui *ui, struct canvas *canvas)
{
	struct screen_layout layout;
	struct page *page;

	ui_update(ui);
	page = ui_page(ui);
	layout = layout_screen(canvas->width, canvas->height,
			       ui->caveats.all.count || ui_shortfall(ui));
	layout.strip = rect_take_top(&layout.body, strip_is_shown(ui));
	if (ui_is_blind(ui))
		draw_refusal(ui, canvas, layout.body);
	else
		page->view->draw(ui, page, canvas, layout.body);
	if (ui_is_long_in_seeking(ui))
		canvas_fade(canvas, layout.body);
	chrome_draw(ui, canvas, &layout);
	if (!ui->dialog)
		return;
	layout.body.height += layout.body.y - layout.tabs.y;
	layout.body.y = layout.tabs.y;
	canvas_fade(canvas, layout.body);
	ui_turn_to(ui, ui->dialog);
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

struct page *ui_open(struct ui *ui, const struct view *view, const char *crumb)
{
	const struct page *from = ui_page(ui);
	struct page page = { view,	 xstrdup(crumb), from->scope,
			     from->site, from->stack,	 TABLE_OF(uint64_t) };

	for (const uint64_t *print = NULL; (print = table_next(&from->stacks, print));)
		table_add(&page.stacks, *print, NULL);
	page.maker = from->maker;
	page.owner = from->owner ? xstrdup(from->owner) : NULL;
	if (ui_row(ui))
		ui_page(ui)->selected = ui_row(ui)->holder.identity;
	*vec_add(&ui->trail) = page;
	ui->is_stale = true;
	return ui_page(ui);
}

void ui_reform(struct ui *ui, const struct view *view)
{
	struct page *page = ui_page(ui);

	page->view = view;
	page->list = (struct list){ 0 };
	page->selected = page->most_rows = 0;
	page->sorted_by = NULL;
	page->is_reversed = false;
	ui->is_stale = true;
}

void ui_close(struct ui *ui)
{
	page_free(&ui->trail.items[--ui->trail.count]);
	ui->is_stale = true;
}

/* The tabs that list stacks share one filter. */
static struct buf *parked_filter(struct ui *ui, enum tab tab)
{
	return &ui->parked_filters[tab == TAB_PROCESSES || tab == TAB_TIMELINE ? tab : TAB_STACKS];
}

void ui_switch(struct ui *ui, enum tab tab)
{
	*parked_filter(ui, ui->tab) = ui->filter.text;
	ui->filter.text = *parked_filter(ui, tab);
	*parked_filter(ui, tab) = (struct buf){ 0 };
	while (ui->trail.count)
		ui_close(ui);
	ui->tab = tab;
	ui->came_from = tab == ui->came_from ? TAB_OVERVIEW : ui->came_from;
	ui->picked_step = 0;
	ui->typing = TYPING_NOTHING;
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
