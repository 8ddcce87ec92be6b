/* One incident in a box, for the panel and the OOM view. */
#include "analysis/frames.h"
#include "model/names.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define FLASH_PHASE_NS (500 * MILLISECOND)
#define MAX_FRAME_ROWS 16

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

static void put_heading(struct canvas *canvas, struct rect *rect, const char *text)
{
	struct pen pen = pen_at(canvas, rect_take_top(rect, 1), 0);

	pen_put(&pen, INK_DIM | BOLD, text);
}

static void draw_stacks(struct ui *ui, struct canvas *canvas, struct panel_layout *layout,
			const struct incident *incident, const struct call_path paths[2])
{
	uint32_t site = site_of(ui->sites, &ui->model->defs, incident->first.stack).frame;
	struct pen pen;

	put_heading(canvas, &layout->python, "PYTHON, INNERMOST FIRST");
	draw_frames(ui, canvas, layout->python, &paths[0], site);
	pen = pen_at(canvas, layout->python, 0);
	if (!paths[0].frames.count)
		pen_put(&pen, INK_DIM, "  no Python frame on this thread");
	put_heading(canvas, &layout->native, "C");
	draw_frames(ui, canvas, layout->native, &paths[1], site);
}

static void draw_ledger_then(struct ui *ui, struct canvas *canvas, struct rect rect,
			     const struct ledger_rows *rows)
{
	struct pen pen = pen_at(canvas, rect_take_top(&rect, 1), 0);

	pen_put_right(&pen, INK_DIM | BOLD,
		      rect.width >= LEDGER_WIDTH_FOR_PEAKS ? "HELD      PEAK" : "HELD");
	pen_put(&pen, INK_DIM | BOLD, "WHERE IT WAS");
	/* Or the rows would seem not to add up. */
	if (rows->all.count > (size_t)rect.height)
		pen_printf(&pen, INK_DIM,
			   pen_room(&pen) > 20 ? " (%zu more in Pools)" : " (%zu more)",
			   rows->all.count - rect.height);
	draw_ledger(ui, canvas, rect, rows, true);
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
	put_heading(canvas, &rect, "HELD AT THAT MOMENT");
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

static void draw_border(struct ui *ui, struct canvas *canvas, const struct panel_layout *layout,
			const struct incident *incident, bool is_lit)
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
	struct panel_wishes wanted = { 0 };
	struct panel_layout layout;
	struct ledger ledger;

	find_path(ui, &paths[0], incident, LANGUAGES_PYTHON);
	find_path(ui, &paths[1], incident, LANGUAGES_NATIVE);
	ledger_compute(&ledger, ui->model, &incident->moment,
		       (struct scope){ incident->first.device });
	ledger_rows(&rows, ui->model, &ledger, &incident->usage);
	wanted.word_rows = draw_findings(
		ui, canvas, (struct rect){ .width = layout_oom_panel(rect, wanted).words.width },
		incident, &ledger);
	wanted.frame_rows =
		incident_is_kill(incident)
			? 0
			: (int)MIN(MAX(paths[0].frames.count, paths[1].frames.count) + 1,
				   MAX_FRAME_ROWS);
	wanted.ledger_rows = (int)MAX(rows.all.count, 6) + 1;
	wanted.block_rows =
		incident->evidence.largest.count ? (int)incident->evidence.largest.count + 1 : 0;
	if (ui->shows_findings)
		wanted.frame_rows = wanted.ledger_rows = 0;
	layout = layout_oom_panel(rect, wanted);
	canvas_clear(canvas, layout.frame);
	canvas_box(canvas, layout.frame, is_panel ? ink : INK_FAINT, is_panel);
	draw_border(ui, canvas, &layout, incident, is_lit);
	draw_findings(ui, canvas, layout.words, incident, &ledger);
	draw_notable_blocks(ui, canvas, layout.blocks, incident);
	draw_stacks(ui, canvas, &layout, incident, paths);
	draw_ledger_then(ui, canvas, layout.ledger, &rows);
	draw_holders(ui, canvas, layout.holders, incident);
	vec_free(&paths[0].frames);
	vec_free(&paths[1].frames);
	vec_free(&rows.all);
	ledger_free(&ledger);
}
