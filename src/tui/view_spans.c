/* The job's phases by name: how long, how high and how much stayed, so that they can be told apart.
 */
#include "tui/steps.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define MAX_INDENT 8

struct place {
	uint64_t key;
	size_t index;
};

/* A row has the count as its blocks, the highest peak as its bytes, and the time as its own. */
static struct row *row_of(struct ui *ui, struct page *page, struct table *places, uint32_t name)
{
	const char *text = model_string(ui->present, name);
	bool is_new;
	struct place *place = table_add(places, hash_bytes(text, strlen(text)) | 1, &is_new);

	if (is_new) {
		place->index = page->rows.count;
		*vec_add(&page->rows) =
			(struct row){ { place->key }, .index = name, .block.time_ns = UINT64_MAX };
	}
	return &page->rows.items[place->index];
}

static void update(struct ui *ui, struct page *page)
{
	struct table places = TABLE_OF(struct place);
	struct row *row;

	vec_each(span, &ui->landmarks.all) {
		if (span->group != GROUP_RANGES)
			continue;
		row = row_of(ui, page, &places, span->name);
		row->depth = span->start_ns < row->block.time_ns ? MIN(span->depth, MAX_INDENT)
								 : row->depth;
		row->block.time_ns = MIN(row->block.time_ns, span->start_ns);
		row->holder.amount.blocks++;
		row->holder.amount.bytes = MAX(row->holder.amount.bytes, span->peak);
		row->holder.amount.change += span->growth;
		row->own += (int64_t)(span->end_ns - span->start_ns);
		row->is_open |= span->is_open;
	}
	/* Those that were summed up are of all processes. */
	vec_each(sum, &ui->present->timeline.sums) {
		if (ui->pid)
			break;
		row = row_of(ui, page, &places, sum->name);
		row->block.time_ns = 0;
		row->holder.amount.blocks += sum->count;
		row->holder.amount.bytes =
			MAX(row->holder.amount.bytes, sum->peak[ui->landmarks.side]);
		row->holder.amount.change += sum->growth[ui->landmarks.side];
		row->own += (int64_t)sum->total_ns;
	}
	table_clear(&places);
	vec_each(each, &page->rows)
		page->total.bytes = MAX(page->total.bytes, each->holder.amount.bytes);
	sort_rows(ui, page, 0);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_forms(ui, page, canvas, &rect, ui->landmarks.side == SIDE_HOST ? "host" : "");
	if (!page->rows.count) {
		draw_explanation(canvas, rect,
				 "The job has marked no span. Put 'with memtop.span(\"load\"):' "
				 "around a phase, or use an mstx or NVTX range.");
		return;
	}
	if (ui_device_index(ui) >= 0 && rect.height >= 15) {
		struct chart chart = ui_chart(ui, ui->device);

		chart.wants_all_lanes = true;
		chart_draw(
			canvas,
			rect_take_top(&rect, CLAMP(rect.height - (int)MIN(page->most_rows, 99) - 2,
						   9, rect.height * 3 / 5)),
			&chart);
	}
	draw_table(ui, page, canvas, rect);
}

static int64_t first_value(const struct cell_of *of)
{
	return -(int64_t)of->row->block.time_ns;
}

static void draw_name(const struct cell_of *of, struct pen *pen)
{
	pen_take(pen, of->row->depth);
	pen_put(pen, INK_TEXT | BOLD,
		of->row->index ? model_string(of->ui->present, of->row->index) : "(other)");
	pen_put(pen, INK_GOOD, of->row->is_open ? " open" : "");
}

static int64_t count_value(const struct cell_of *of)
{
	return of->row->holder.amount.blocks;
}

static void draw_count(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_DIM, format_count_short(count_value(of)).text);
}

static int64_t mean_value(const struct cell_of *of)
{
	return of->row->own / MAX(count_value(of), 1);
}

static void draw_mean(const struct cell_of *of, struct pen *pen)
{
	put_length(pen, mean_value(of));
}

static int64_t peak_value(const struct cell_of *of)
{
	return of->row->holder.amount.bytes;
}

static void draw_peak(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD, peak_value(of));
}

static int64_t left_value(const struct cell_of *of)
{
	return of->row->holder.amount.change / MAX(count_value(of), 1);
}

static void draw_left(const struct cell_of *of, struct pen *pen)
{
	put_difference(pen, left_value(of), "");
}

static void draw_share(const struct cell_of *of, struct pen *pen)
{
	put_bar(pen, INK_USED, peak_value(of), of->page->total.bytes);
}

static void list_each(struct ui *ui, int key)
{
	const char *name = model_string(ui->present, ui_row(ui)->index);

	(void)key;
	ui_switch(ui, TAB_TIMELINE);
	ui->landmark_group = 0;
	ui->all_devices = true;
	ui->filter.text.len = 0;
	buf_puts(&ui->filter.text, name);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "each one",
	  "list each span of that name in the Timeline",
	  list_each,
	  ui_has_row },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "SPAN, BY FIRST USE", 24, 0, true, draw_name, first_value,
				.rises = true },
	&(const struct column){ "TIMES", 6, 60, false, draw_count, count_value },
	&(const struct column){ "MEAN TIME", 10, 70, false, draw_mean, mean_value },
	&(const struct column){ "TOP PEAK", BYTES_WIDTH, 0, false, draw_peak, peak_value },
	&(const struct column){ "MEAN LEFT", 10, 0, false, draw_left, left_value },
	&(const struct column){ "", 0, 76, true, draw_share },
	NULL,
};

const struct view spans_view = { "Spans",
				 update,
				 draw,
				 columns,
				 { bindings, steps_tab_bindings, sort_bindings, chart_bindings,
				   list_bindings },
				 true };
