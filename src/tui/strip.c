/* The row that says which process and which instant the views are of, and how to get back. */
#include <stdio.h>

#include "tui/views.h"
#include "tui/widgets.h"

#define MIN_TRACK_WIDTH 12

bool strip_is_shown(const struct ui *ui)
{
	return ui->pid || ui->baseline.kept.model || ui->when.kind != WHEN_NOW;
}

struct figure ui_format_time(const struct ui *ui, uint64_t time_ns)
{
	uint64_t step_ns = ui_step_ns(ui);
	int digits = step_ns % (100 * MILLISECOND) ? 2 : step_ns % SECOND ? 1 : 0;
	struct figure text;

	if (time_ns < 99 * SECOND)
		snprintf(text.text, sizeof(text.text), "%.*f s", MAX(digits, 1),
			 (double)time_ns / SECOND);
	else
		snprintf(text.text, sizeof(text.text), "%.24s%s%.*d", format_clock(time_ns).text,
			 digits ? "." : "", digits,
			 digits ? (int)(time_ns % SECOND / (digits > 1 ? 10 : 100) / MILLISECOND)
				: 0);
	return text;
}

static void put_badge(struct pen *pen, enum paper paper, const char *text, int most, int key,
		      const char *hint)
{
	struct rect place = { pen->x, pen->y, 0, 1 };
	struct pen badge = pen_take(pen, MIN(text_width(pen->canvas, text) + 2, most));

	place.width = pen_room(&badge);
	badge.end -= place.width > 0;
	pen_printf(&badge, INK_TEXT | BOLD, " %s", text);
	canvas_paper(pen->canvas, place, paper);
	if (key && pen_room(pen) >= (int)strlen(hint) + 4) {
		pen_printf(pen, INK_ACCENT | BOLD, " %c", key);
		pen_printf(pen, INK_DIM, " %s", hint);
		place.width = pen->x - place.x;
	}
	canvas_hotspot(pen->canvas, place, key, 0);
	pen_take(pen, 2);
}

static void put_instant(const struct ui *ui, struct pen *pen)
{
	const struct landmark *landmark = ui_landmark(ui);
	struct figure time = ui_format_time(ui, ui_cursor_ns(ui));
	struct buf text = { 0 };
	char *name;

	if (ui->when.kind != WHEN_TIME) {
		name = when_describe(ui->when);
		buf_printf(&text, "%s, %s", name, time.text);
		free(name);
	} else {
		buf_printf(&text, "at %s", time.text);
	}
	if (landmark && ui->when.kind == WHEN_TIME) {
		buf_puts(&text, landmark->group == GROUP_MARKS ? ", " : ", the end of ");
		landmark_put_name(&text, ui->present, landmark);
	}
	put_badge(pen, PAPER_WARNING, buf_text(&text), MAX(pen_room(pen) - 8, 16),
		  ui->is_resting ? 0 : 'n', ui->present->ended ? "back" : "now");
	buf_free(&text);
}

/* The whole run, with the stretch that the charts show drawn heavy and what is gone dashed. */
static void put_track(const struct ui *ui, struct pen *pen)
{
	uint64_t cell_ns = model_duration_ns(ui->present) / pen_room(pen) + 1;
	struct window window = ui_window(ui);

	for (int i = 0; i < pen_room(pen); i++) {
		uint64_t at_ns = i * cell_ns;
		bool is_charted = ui->zoom && at_ns <= window.end_ns &&
				  at_ns + cell_ns + window.span_ns > window.end_ns;

		canvas_set(pen->canvas, pen->x + i, pen->y,
			   at_ns + cell_ns <= ui->cursor.earliest_ns ? U'·'
			   : is_charted				     ? U'━'
								     : U'─',
			   is_charted ? INK_DIM : INK_FAINT);
		canvas_hotspot(pen->canvas, (struct rect){ pen->x + i, pen->y, 1, 1 }, CLICK_TIME,
			       at_ns + cell_ns / 2);
	}
	for (int failed = 0; failed < 2; failed++)
		vec_each(oom, &ui->landmarks.all)
			if (oom->group == GROUP_OOMS && (oom->kind == VERDICT_FAILED) == failed &&
			    oom->end_ns / cell_ns < (uint64_t)pen_room(pen))
				canvas_set(pen->canvas, pen->x + (int)(oom->end_ns / cell_ns),
					   pen->y, landmark_look(oom).glyph,
					   landmark_look(oom).ink);
	canvas_set(pen->canvas,
		   pen->x + (int)MIN(ui_cursor_ns(ui) / cell_ns, (uint64_t)pen_room(pen) - 1),
		   pen->y, U'●', INK_ACCENT | BOLD);
}

void strip_draw(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect, 0);
	struct buf text = { 0 };

	if (rect_is_empty(rect))
		return;
	pen.end--;
	if (ui->tab == TAB_LOG) {
		if (log_count(&ui->log))
			pen_put(&pen, INK_WARNING,
				" This is the output of all processes, over the whole run.");
		return;
	}
	if (ui->pid) {
		buf_puts(&text, "only ");
		ui_put_focus(&text, ui);
		put_badge(&pen, PAPER_FOCUS, buf_text(&text), rect.width, 'a', "all");
	}
	text.len = 0;
	if (ui->baseline.step)
		buf_printf(&text, "since step %u", ui->baseline.step);
	else if (ui->baseline.kept.model)
		buf_printf(&text, "baseline at %s",
			   format_instant(ui->baseline.moment.time_ns).text);
	if (ui->baseline.kept.model)
		put_badge(&pen, PAPER_ACTIVE, buf_text(&text), rect.width, 'B', "clear");
	buf_free(&text);
	if (ui->when.kind == WHEN_NOW)
		return;
	put_instant(ui, &pen);
	/* The track keeps its place whatever the badge says, or the cursor would seem to jump. */
	pen.x = MAX(pen.x, rect.x + rect.width / 2 + (ui->pid ? 16 : 4));
	pen.end = MAX(pen.end, pen.x);
	if (ui_is_long_in_seeking(ui))
		pen_put(&pen, INK_WARNING | BOLD, "seeking…");
	else if (pen_room(&pen) >= MIN_TRACK_WIDTH)
		put_track(ui, &pen);
}

void draw_refusal(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	bool is_waiting = !ui->cursor.found.why || (ui->cursor.is_waiting && !ui->cursor.is_adrift);
	char *text = is_waiting ? xstrdup("Reading the blocks from the recording…")
		     : ui->cursor.is_adrift
			     ? xasprintf("No figures here: %s Peaks, OOMs and snapshots are always "
					 "kept, and p, [ and ] go to them.",
					 ui->cursor.found.why)
			     : xasprintf("This view needs every block, and only totals are kept of "
					 "this moment: %s",
					 ui->cursor.found.why);

	if (!is_waiting && ui_device_index(ui) >= 0 && rect.height >= 14) {
		struct chart chart = ui_chart(ui, ui->device);

		chart_draw(canvas, rect_take_top(&rect, rect.height * 3 / 5), &chart);
	}
	draw_explanation(canvas, rect, text);
	free(text);
}
