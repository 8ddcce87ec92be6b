/* The panel that comes up by itself when memory runs out. */
#include "analysis/frames.h"
#include "model/names.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define FLASH_NS (3 * SECOND)
#define FLASH_PHASE_NS (500 * MILLISECOND)
#define MAX_FRAME_ROWS 16
#define MAX_QUIET_STACKS 4096
#define QUIET_NS (60 * SECOND)

static bool was_announced(const struct ui *ui, uint32_t number)
{
	vec_each(known, &ui->announced)
		if (*known == number)
			return true;
	return false;
}

void oom_panel_show(struct ui *ui, const struct incident *incident)
{
	ui->incident = incident->number;
	ui->dialog = &oom_panel;
}

/* A server that keeps failing in the same places must not take the screen each time. */
static bool is_news(struct ui *ui, const struct incident *incident)
{
	struct prints own = { 0 }, *prints = ui->paused ? &own : &ui->present_prints;
	uint64_t print = print_of_frames(prints, &ui->source->defs, incident->first.stack);
	struct quiet_stack *quiet;
	bool was_quiet;

	prints_free(&own);
	if (ui->quiet_stacks.count >= MAX_QUIET_STACKS)
		table_clear(&ui->quiet_stacks);
	quiet = table_add(&ui->quiet_stacks, print + 2 * incident->verdict, NULL);
	was_quiet = ui->now_ns < quiet->until_ns;
	quiet->until_ns = ui->now_ns + QUIET_NS;
	return !was_quiet;
}

static const struct incident *find_news(struct ui *ui)
{
	const struct incident *newest = NULL, *shown = model_incident(ui->source, ui->incident);

	vec_each(incident, &ui->source->incidents) {
		if (!incident_is_alarming(incident, ui->shows_recovered) ||
		    was_announced(ui, incident->number))
			continue;
		if (ui->announced.count >= 2 * MAX_INCIDENTS)
			vec_remove(&ui->announced, 0);
		*vec_add(&ui->announced) = incident->number;
		newest = is_news(ui, incident) ? incident : newest;
	}
	/* One that is being read stays, unless it was cured and this one was not. */
	if (newest && ui->dialog == &oom_panel && shown && shown->verdict >= newest->verdict)
		return NULL;
	return newest;
}

void oom_panel_announce(struct ui *ui, bool has_just_ended)
{
	const struct incident *news = find_news(ui), *last = last_failed_incident(ui->source);

	/* The one that the job died of is never passed over. */
	if (has_just_ended && ui->source->exit.code != 0 && last && last->number > ui->incident)
		news = last;
	if (!news || ui->was_told_to_stop || ui_is_quitting(ui))
		return;
	if (ui->paused)
		ui_set_paused(ui, false);
	oom_panel_show(ui, news);
	ui->flash_until_ns = ui->feed == FEED_RECORDING ? 0 : ui->now_ns + FLASH_NS;
	ui->wishes.ring = ui->flash_until_ns;
}

static void find_path(struct ui *ui, struct call_path *path, const struct incident *incident,
		      enum languages languages)
{
	struct path_style style = { languages, false };

	call_path_find(path, &ui->sites->roles, &ui->model->defs, incident->first.stack, style);
	style.unfolded = true;
	if (!path->frames.count)
		call_path_find(path, &ui->sites->roles, &ui->model->defs, incident->first.stack,
			       style);
}

/* Innermost first. The user's own line is never the one that does not fit. */
static void draw_frames(struct ui *ui, struct canvas *canvas, struct rect rect,
			const struct call_path *path, uint32_t site)
{
	size_t at = path->frames.count, site_at = at;

	while (site_at && path->frames.items[site_at - 1] != site)
		site_at--;
	for (int y = 0; at > 0 && y < rect.height; y++) {
		struct pen pen = pen_at(canvas, rect, y);
		int rows_left = rect.height - y;

		if (site_at && at > site_at + 1 && rows_left == 2) {
			pen_printf(&pen, INK_DIM, "  … %zu more", at - site_at);
			at = site_at;
		} else if (rows_left == 1 && at > 1 && at != site_at) {
			pen_printf(&pen, INK_DIM, "  … %zu more", at);
		} else {
			pen_put(&pen, INK_ACCENT | BOLD, at == site_at ? "▸ " : "  ");
			put_frame(ui, &pen, path->frames.items[--at]);
		}
	}
}

static void put_heading(struct canvas *canvas, struct rect *rect, const char *left,
			const char *right)
{
	struct pen pen = pen_at(canvas, rect_take_top(rect, 1), 0);

	pen_put_right(&pen, INK_DIM | BOLD, right);
	pen_put(&pen, INK_DIM | BOLD, left);
}

static void draw_stacks(struct ui *ui, struct canvas *canvas, struct panel_layout *layout,
			const struct incident *incident, const struct call_path paths[2])
{
	uint32_t site = site_of(ui->sites, &ui->model->defs, incident->first.stack).frame;
	const char *source = frame_source(&ui->model->defs, defs_frame(&ui->model->defs, site));
	struct pen pen;

	pen = pen_at(canvas, layout->words, 2);
	if (source) {
		pen_printf(&pen, INK_ACCENT | BOLD,
			   "Line %u: ", defs_frame(&ui->model->defs, site)->line);
		pen_put(&pen, INK_TEXT | BOLD, source);
	}
	put_heading(canvas, &layout->python, "PYTHON, INNERMOST FIRST", "");
	draw_frames(ui, canvas, layout->python, &paths[0], site);
	pen = pen_at(canvas, layout->python, 0);
	if (!paths[0].frames.count)
		pen_put(&pen, INK_DIM, "  no Python frame on this thread");
	put_heading(canvas, &layout->native, "C", "");
	draw_frames(ui, canvas, layout->native, &paths[1], site);
}

static void draw_holders(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct incident *incident)
{
	struct holders holders = { 0 };
	int y = 0;

	if (rect_is_empty(rect))
		return;
	holders_find(&holders, ui->sites, ui->model, &incident->moment,
		     (struct scope){ incident->first.device });
	put_heading(canvas, &rect, "HELD AT THAT MOMENT", "");
	for (size_t i = 0; i < holders.all.count && y < rect.height; i++) {
		const struct holder *holder = &holders.all.items[i];
		struct pen pen = pen_at(canvas, rect, y++), cell = pen_take(&pen, BYTES_WIDTH - 1);
		char *growth = xasprintf(" %s/s", format_change(holder->amount.growth).text);
		bool grows = holder->amount.growth > holder->amount.bytes / 200;

		put_bytes(&cell, INK_TEXT | BOLD, holder->amount.bytes);
		pen_take(&pen, 1);
		if (pen_room(&pen) >= 50) {
			cell = pen_take(&pen, POOL_WIDTH);
			put_pool(&cell, holder);
			pen_take(&pen, 1);
		}
		if (grows && pen_room(&pen) >= 42)
			pen_put_right(&pen, INK_WARNING | BOLD, growth);
		put_holder(ui, &pen, holder);
		if (grows && rect.width < 51) {
			pen = pen_at(canvas, rect, y++);
			pen_printf(&pen, INK_WARNING, "%*s growing by%s", BYTES_WIDTH - 1, "",
				   growth);
		}
		free(growth);
	}
	vec_free(&holders.all);
}

static void draw_words(struct ui *ui, struct canvas *canvas, const struct panel_layout *layout,
		       const struct incident *incident, const struct ledger *ledger, bool is_lit)
{
	struct rect top = rect_row(layout->frame, 0);
	struct pen pen = pen_at(canvas, rect_inset(top, 1, 0), 0);
	bool has_failed = incident->verdict == VERDICT_FAILED;
	struct buf text = { 0 };

	pen_put(&pen, INK_TEXT | BOLD, has_failed ? " OUT OF MEMORY " : " OUT OF MEMORY, RETRIED ");
	canvas_paper(canvas,
		     is_lit ? top
			    : (struct rect){ top.x + 1, top.y, pen.x - top.x - 1, top.height },
		     has_failed ? PAPER_ALERT : PAPER_WARNING);
	prose_process(&text, ui->model, incident->first.process);
	pen_printf(&pen, INK_TEXT | BOLD, " %s ", device_name(incident->first.device).text);
	pen_printf(&pen, INK_TEXT, " %s  after %s ", buf_text(&text),
		   format_instant(incident->first.time_ns).text);
	text.len = 0;
	buf_printf(&text, " OOM %u of %u ", incident->number, model_incident_count(ui->model));
	pen_put_right(&pen, INK_DIM, buf_text(&text));

	text.len = 0;
	prose_request(&text, incident, ledger);
	pen = pen_at(canvas, layout->words, 0);
	pen_put(&pen, INK_TEXT | BOLD, buf_text(&text));
	text.len = 0;
	prose_outcome(&text, incident);
	pen = pen_at(canvas, layout->words, 1);
	pen_put(&pen, INK_DIM, buf_text(&text));
	text.len = 0;
	buf_puts(&text, " ");
	prose_failure(&text, incident);
	buf_puts(&text, " ");
	pen = pen_at(canvas, rect_inset(layout->frame, 1, 0),
		     layout->frame.height > 1 ? layout->frame.height - 1 : -1);
	pen_put_right(&pen, INK_DIM, buf_text(&text));
	buf_free(&text);
}

void draw_incident(struct ui *ui, struct canvas *canvas, struct rect rect,
		   const struct incident *incident, bool is_panel)
{
	bool is_lit = is_panel && ui->now_ns < ui->flash_until_ns &&
		      (ui->flash_until_ns - ui->now_ns) / FLASH_PHASE_NS % 2;
	unsigned ink = incident->verdict == VERDICT_FAILED ? INK_ALERT : INK_WARNING;
	struct call_path paths[2] = { 0 };
	struct ledger_rows rows = { 0 };
	struct panel_layout layout;
	struct ledger ledger;

	find_path(ui, &paths[0], incident, LANGUAGES_PYTHON);
	find_path(ui, &paths[1], incident, LANGUAGES_NATIVE);
	ledger_compute(&ledger, ui->model, &incident->moment,
		       (struct scope){ incident->first.device });
	ledger_rows(&rows, ui->model, &ledger, &incident->usage);
	layout = layout_oom_panel(
		rect,
		(int)MIN(MAX(paths[0].frames.count, paths[1].frames.count) + 1, MAX_FRAME_ROWS),
		(int)MAX(rows.all.count, 6) + 1);
	canvas_clear(canvas, layout.frame);
	canvas_box(canvas, layout.frame, is_panel ? ink : INK_FAINT, is_panel);
	draw_words(ui, canvas, &layout, incident, &ledger, is_lit);
	draw_stacks(ui, canvas, &layout, incident, paths);
	put_heading(canvas, &layout.ledger, "WHERE IT WAS",
		    layout.ledger.width >= LEDGER_WIDTH_FOR_PEAKS ? "HELD      PEAK" : "HELD");
	draw_ledger(ui, canvas, layout.ledger, &rows, true);
	draw_holders(ui, canvas, layout.holders, incident);
	vec_free(&paths[0].frames);
	vec_free(&paths[1].frames);
	vec_free(&rows.all);
	ledger_free(&ledger);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct incident *incident = model_incident(ui->model, ui->incident);

	(void)page;
	if (incident)
		draw_incident(ui, canvas, rect, incident, true);
	else
		ui->dialog = NULL; /* newer ones have pushed it off the list */
}

static void dismiss(struct ui *ui, int key)
{
	ui->dialog = NULL;
	act_switch_tab(ui, key);
}

void explore_incident(struct ui *ui, uint32_t number)
{
	const struct incident *incident = model_incident(ui->present, number);

	dismiss(ui, 0);
	if (!incident)
		return;
	ui->device = incident->first.device;
	ui->device_was_chosen = true;
	ui->all_devices = false;
	ui->tabs[TAB_STACKS].scope.by = 0;
	if (!ui_is_of_focus(ui, ui->present, incident->first.process))
		ui_focus(ui, 0);
	ui_switch(ui, TAB_STACKS);
	ui->filter.text.len = 0; /* or it might hide the very holder that is to blame */
	ui_look_at(ui, (struct when){ WHEN_OOM, .number = number });
}

static void explore(struct ui *ui, int key)
{
	const struct incident *incident = model_incident(ui->present, ui->incident);
	struct page *page;

	explore_incident(ui, ui->incident);
	if (key != 's' || !incident)
		return;
	ui_update(ui);
	page = ui_open(ui, &frames_view, "the request");
	page->stack_id = incident->first.stack;
	page->frames = print_of_frames(ui->prints, &ui->model->defs, page->stack_id);
}

static bool has_others(const struct ui *ui)
{
	return ui->present->incidents.count > 1;
}

static void step(struct ui *ui, int key)
{
	const struct incident *all = ui->present->incidents.items,
			      *shown = model_incident(ui->present, ui->incident);
	size_t count = ui->present->incidents.count, at = shown ? (size_t)(shown - all) : 0;

	ui->flash_until_ns = MIN(ui->flash_until_ns, ui->now_ns);
	oom_panel_show(ui, &all[(at + (key == 'n' || key == PRESS_RIGHT ? 1 : count - 1)) % count]);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "explore this moment",
	  "see Stacks and Pools as they were then",
	  explore },
	{ { 's' }, "s", "whole stack", "open the request's whole stack", explore },
	{ { 'w' }, "w", "save", "save its report in the current directory", act_save_report },
	{ { 'n', 'N', PRESS_RIGHT, PRESS_LEFT },
	  "n",
	  "next",
	  "go to the next incident; N goes back",
	  step,
	  has_others },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE, TAB_KEYS }, "esc", "close", "close the panel", dismiss },
	{ { 'q', PRESS_INTERRUPT }, "q", "quit", NULL, act_quit },
	{ { 0 } },
};

const struct view oom_panel = { "OOM panel", NULL, draw, NULL, { bindings }, .spans_run = true };
