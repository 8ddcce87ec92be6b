/* What stays: suspected leaks, blocks that outlived their step, and driver blocks never freed. */
#include "analysis/leak_leftovers.h"
#include "model/names.h"
#include "tui/steps.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define RATE_WIDTH 15
#define MAX_SUSPECT_ROWS 3

static void put_rate(struct pen *pen, const struct leak *leak)
{
	pen_put_right(pen, INK_WARNING | BOLD, leak_rate(leak).text);
}

void draw_suspects(struct ui *ui, struct canvas *canvas, struct rect *rect)
{
	int count = MIN((int)MIN(ui->suspects.leaks.all.count, MAX_SUSPECT_ROWS), rect->height / 9);
	struct rect box = rect_take_bottom(rect, count ? count + 2 : 0);
	struct rect inside = rect_inset(canvas_box(canvas, box, INK_FAINT, false), 1, 0);
	struct pen pen = pen_at(canvas, rect_inset(box, 1, 0), 0);

	pen_put(&pen, INK_WARNING | BOLD, " Suspected leaks ");
	ui_turn_to(ui, NULL);
	for (int y = 0; y < count; y++) {
		const struct leak *leak = &ui->suspects.leaks.all.items[y];
		struct pen cell;

		pen = pen_at(canvas, inside, y);
		cell = pen_take(&pen, RATE_WIDTH - 1);
		put_rate(&cell, leak);
		pen_printf(&pen, INK_DIM, "  %-7s", device_name(leak->holder.key.device).text);
		put_holder(ui, &pen, &leak->holder);
	}
	ui_turn_to(ui, ui_page(ui)->view);
}

static const struct leak *leak_of(const struct ui *ui, const struct row *row)
{
	return &ui->suspects.leaks.all.items[row->index];
}

static void update_leaks(struct ui *ui, struct page *page)
{
	page->scope.device = ANY_DEVICE;
	vec_each(leak, &ui->suspects.leaks.all)
		add_site_row(ui, page, &leak->holder, leak - ui->suspects.leaks.all.items);
	sort_rows(ui, page, 0);
}

static void put_verdict(struct buf *out, const struct ui *ui, const struct leak *leak)
{
	struct figure forecast = ui_forecast(ui, leak->holder.key.device);

	buf_printf(out, "Its low-water mark rose by %s from %s to %s",
		   format_bytes(leak->gained).text, format_instant(leak->since_ns).text,
		   format_instant(leak->until_ns).text);
	if (leak->steps)
		buf_printf(out, ", over %s steps", format_count(leak->steps).text);
	if (leak->processes > 1)
		buf_printf(out, ", in %u processes together", leak->processes);
	buf_puts(out, ".");
	if (*forecast.text)
		buf_printf(out, " At this pace %s is %s.",
			   device_name(leak->holder.key.device).text, forecast.text);
}

static void draw_leaks(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	uint32_t withheld = ui->suspects.leaks.withheld;
	struct buf text = { 0 };

	draw_forms(ui, page, canvas, &rect, "");
	if (ui_row(ui))
		put_verdict(&text, ui, leak_of(ui, ui_row(ui)));
	else if (ui->suspects.is_judging)
		buf_puts(&text, "Judging the sites…");
	else if (ui->filter.text.len)
		buf_puts(&text, why_no_stacks(ui));
	else
		buf_puts(&text, "No site is suspected. One is once its low-water mark has risen "
				"steadily; warm-up, a cache that levels off and memory that comes "
				"back do not count.");
	if (withheld)
		buf_printf(&text, " %u process%s lost events and %s not judged.", withheld,
			   withheld > 1 ? "es" : "", withheld > 1 ? "are" : "is");
	if (ui_row(ui)) {
		draw_source_below(ui, canvas, &rect, page->most_rows + 4,
				  ui_row(ui)->holder.site.frame);
		canvas_paragraph(canvas,
				 rect_inset(rect_take_bottom(&rect, rect.height > 5 ? 2 : 0), 1, 0),
				 INK_TEXT, buf_text(&text));
		draw_table(ui, page, canvas, rect);
	} else {
		draw_explanation(canvas, rect, buf_text(&text));
	}
	buf_free(&text);
}

static int64_t rate_value(const struct cell_of *of)
{
	return -(int64_t)of->row->index; /* they come fastest first */
}

static void draw_rate(const struct cell_of *of, struct pen *pen)
{
	put_rate(pen, leak_of(of->ui, of->row));
}

static int64_t gained_value(const struct cell_of *of)
{
	return leak_of(of->ui, of->row)->gained;
}

static void draw_gained(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD, gained_value(of));
}

static const struct column *const leak_columns[] = {
	&(const struct column){ "RATE", RATE_WIDTH, 0, false, draw_rate, rate_value },
	&(const struct column){ "GAINED", BYTES_WIDTH, 60, false, draw_gained, gained_value },
	&device_column,
	&pool_column,
	&wide_pool_column,
	&where_column,
	NULL,
};

const struct view leaks_view = { "Leaks",
				 update_leaks,
				 draw_leaks,
				 leak_columns,
				 { site_bindings, steps_tab_bindings, table_bindings } };

static void list_holders(struct ui *ui, struct page *page)
{
	vec_each(holder, &ui->holders.all)
		add_site_row(ui, page, holder, 0);
	sort_rows(ui, page, 0);
}

static bool saw_an_exit(const struct model *model, const struct step *step)
{
	vec_each(process, &model->processes)
		if (process->ended && process->ended_ns >= step->start_ns &&
		    process->ended_ns <= step->end_ns)
			return true;
	return false;
}

/* A job that has ended holds nothing, so unless the user says when, it is its last whole step. */
static uint64_t last_word_ns(const struct ui *ui)
{
	const struct step *steps = ui->present->timeline.steps.items;
	size_t count = ui->present->timeline.steps.count;

	if (!count || !ui->is_resting || ui->when.kind != WHEN_PEAK)
		return ui_cursor_ns(ui);
	return steps[count - 1 - (count > 1 && saw_an_exit(ui->present, &steps[count - 1]))].end_ns;
}

static void update_outlived(struct ui *ui, struct page *page)
{
	page->scope.device = ANY_DEVICE;
	leftovers_by_site(&ui->holders, ui->sites, ui->model, page->scope, page->step);
	list_holders(ui, page);
}

static void draw_leftovers(struct ui *ui, struct page *page, struct canvas *canvas,
			   struct rect rect, const char *meaning, const char *why_empty)
{
	struct pen pen;

	if (ui->trail.count)
		draw_total(ui, page, canvas, rect_take_top(&rect, 1));
	else
		draw_forms(ui, page, canvas, &rect,
			   page->rows.count ? format_bytes(page->total.bytes).text : "");
	if (!ui_row(ui)) {
		draw_explanation(canvas, rect, ui->filter.text.len ? why_no_stacks(ui) : why_empty);
		return;
	}
	pen = pen_at(canvas, rect_inset(rect_take_top(&rect, rect.height > 4), 1, 0), 0);
	pen_put(&pen, INK_DIM, meaning);
	draw_source_below(ui, canvas, &rect, page->most_rows + 2, ui_row(ui)->holder.site.frame);
	draw_table(ui, page, canvas, rect);
}

static void draw_outlived(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct step *step = timeline_step(&ui->model->timeline, page->step);
	struct figure time = ui_format_time(ui, ui->model->time_ns);
	char *meaning = xasprintf("Made in %s that has ended, and still there at %s.",
				  page->step ? "this step," : "a step", time.text);
	char *why_empty =
		!ui->present->timeline.steps.count ? xstrdup("The job has marked no step. Call "
							     "memtop.step() at the start of each.")
		: page->step && (!step || step->open)
			? xasprintf("That step had not ended by %s. Move the cursor past it.",
				    time.text)
			: xasprintf("Every block that %s made had been freed by %s.",
				    page->step ? "the step" : "an ended step", time.text);

	draw_leftovers(ui, page, canvas, rect, meaning, why_empty);
	free(meaning);
	free(why_empty);
}

static const struct column *const columns[] = { &live_column,	&share_column, &blocks_column,
						&device_column, &pool_column,  &wide_pool_column,
						&where_column,	NULL };

const struct view outlived_view = { "Outlived",
				    update_outlived,
				    draw_outlived,
				    columns,
				    { site_bindings, steps_tab_bindings, table_bindings },
				    .blocks_at = last_word_ns };
const struct view step_sites_view = { "Outlived",
				      update_outlived,
				      draw_outlived,
				      columns,
				      { site_bindings, table_bindings },
				      .blocks_at = last_word_ns };

static void update_unfreed(struct ui *ui, struct page *page)
{
	page->scope.device = ANY_DEVICE;
	leftovers_never_freed(&ui->holders, ui->sites, ui->model, page->scope);
	list_holders(ui, page);
}

static void draw_unfreed(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_leftovers(
		ui, page, canvas, rect,
		"Driver blocks outside any pool that a process still held when it ended.",
		ui->present->ended
			? "Every driver block outside a pool was freed."
			: "No process has ended while holding a driver block outside a pool.");
}

/* They are gone by now, and the cursor may stand anywhere, so it leads to the largest's frames. */
static void open_unfreed(struct ui *ui, int key)
{
	(void)key;
	open_frames(ui, ui_row(ui)->holder.key.stack, "never freed");
}

static const struct binding unfreed_bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "frames",
	  "open the site's largest stack",
	  open_unfreed,
	  ui_has_row },
	{ { 0 } },
};

const struct view unfreed_view = { "Never freed",
				   update_unfreed,
				   draw_unfreed,
				   columns,
				   { unfreed_bindings, steps_tab_bindings, table_bindings },
				   true };
