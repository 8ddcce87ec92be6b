/* How full is each device, which way is it going, and who holds it? */
#include "model/names.h"
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define LEDGER_MARGINS 4
#define MOST_WIDENING 5

static void update(struct ui *ui, struct page *page)
{
	page->scope = (struct scope){ ui->device, ui->pid };
	sites_update(ui, page);
}

/* Unlike the sites, they move with the polled figures. */
static int find_ledger_rows(struct ui *ui)
{
	int index = ui_device_index(ui);

	ui->ledger_rows.all.count = 0;
	if (index >= 0)
		ui_find_ledger_rows(ui, &ui->ledger_rows, ui->model, &ui->ledgers[index], false);
	return (int)ui->ledger_rows.all.count;
}

static void draw_device_chart(const struct ui *ui, struct canvas *canvas, struct rect rect,
			      int index)
{
	const struct ledger *ledger = &ui->ledgers[index];
	struct chart chart = ui_chart(ui, ledger->device);
	int64_t bytes =
		ledger->device == DEVICE_HOST ? ledger->rss : ledger->sources[SOURCE_DRIVER].used;
	struct buf title = { 0 };

	chart.is_selected = ui->shows_grid && ledger->device == ui->device;
	chart.reaches_capacity =
		ui->shows_grid && ledger->device != DEVICE_HOST && !ui->shows_used_only;
	if (ui->shows_used_only && chart.plots[0].stroke == STROKE_AREA) {
		chart.plot_count = 1;
		chart.capacity = UNKNOWN;
	}
	buf_printf(&title, "%s%s", chart.is_selected ? "▸" : "", device_name(ledger->device).text);
	if (ui->shows_grid && !chart.is_of_all)
		buf_printf(&title, " %8s", format_bytes(bytes).text);
	chart.title = buf_text(&title);
	chart_draw(canvas, rect, &chart);
	buf_free(&title);
}

static void draw_grid(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct grid grid = layout_charts(rect, ui->device_count);
	int room = grid.columns * grid.rows, first = MAX(ui_device_index(ui), 0) / room * room;

	ui->grid_columns = grid.columns;
	for (int i = first; i < MIN(ui->device_count, first + room); i++) {
		struct rect cell =
			grid_cell(grid, (i - first) % grid.columns, (i - first) / grid.columns);

		draw_device_chart(ui, canvas, cell, i);
		canvas_hotspot(canvas, cell, CLICK_DEVICE, i);
	}
}

static void draw_ledger_box(const struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct rect inside = rect_inset(canvas_box(canvas, rect, INK_FAINT, false), 1, 0);
	struct pen title = pen_at(canvas, rect_inset(rect, 1, 0), 0);

	if (inside.width >= LEDGER_WIDTH_FOR_PEAKS)
		pen_put_right(&title, INK_DIM, " run peak ");
	pen_put(&title, INK_TEXT | BOLD, " Where it is ");
	draw_ledger(ui, canvas, inside, &ui->ledger_rows, false);
	/* Or the rows would seem not to add up. */
	if (!rect_is_empty(inside) && ui->ledger_rows.all.count > (size_t)inside.height) {
		struct pen foot = pen_at(canvas, rect_inset(rect, 1, 0), rect.height - 1);

		pen_printf(&foot, INK_DIM, " %zu more in Pools ",
			   ui->ledger_rows.all.count - inside.height);
	}
}

/* "MindSpore reserved" is worth a few of the chart's columns. */
static void widen_ledger(const struct ui *ui, struct overview_layout *layout)
{
	bool has_peaks = layout->ledger.width >= LEDGER_WIDTH_FOR_PEAKS + LEDGER_MARGINS;
	int wanted = 0, more;

	vec_each(row, &ui->ledger_rows.all)
		wanted = MAX(wanted, (int)(2 * strlen(row->branches) + strlen(row->label)) +
					     (row->bytes < 0));
	wanted += LEDGER_MARGINS + BYTES_WIDTH + (has_peaks ? BYTES_WIDTH + 1 : 0);
	more = rect_is_empty(layout->ledger)
		       ? 0
		       : CLAMP(wanted - layout->ledger.width, 0, MOST_WIDENING);
	layout->ledger.x -= more;
	layout->ledger.width += more;
	layout->chart.width -= more;
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct overview_layout layout = layout_overview(
		rect, ui->device_count, find_ledger_rows(ui), (int)MIN(page->most_rows, 99));
	struct pen headings = pen_at(canvas, rect_inset(layout.sites, 1, 0), 0);

	if (ui_device_index(ui) < 0) {
		draw_explanation(canvas, rect, why_no_stacks(ui));
	} else if (ui->shows_grid) {
		draw_grid(ui, canvas, rect);
	} else {
		widen_ledger(ui, &layout);
		draw_meters(ui, canvas, layout.meters);
		draw_device_chart(ui, canvas, layout.chart, ui_device_index(ui));
		draw_ledger_box(ui, canvas, layout.ledger);
		if (page->rows.count)
			draw_table(ui, page, canvas, layout.sites);
		else
			draw_explanation(canvas, layout.sites, why_no_stacks(ui));
		put_filter_mark(ui, &headings);
	}
}

static bool shows_grid(const struct ui *ui)
{
	return ui->shows_grid;
}

static void toggle_grid(struct ui *ui, int key)
{
	(void)key;
	ui->shows_grid = !ui->shows_grid;
}

static void toggle_used_only(struct ui *ui, int key)
{
	(void)key;
	ui->shows_used_only = !ui->shows_used_only;
}

static void step_row_of_grid(struct ui *ui, int key)
{
	int at = ui_device_index(ui) +
		 (key == PRESS_UP || key == 'k' || key == WHEEL_UP ? -1 : 1) * ui->grid_columns;

	ui->clicked = at;
	if (at >= 0 && at < ui->device_count)
		act_step_device(ui, CLICK_DEVICE);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "open",
	  "open the site's stacks, or enlarge the device",
	  act_open_site,
	  ui_has_row },
	{ { PRESS_ENTER }, "enter", "enlarge", NULL, toggle_grid, shows_grid },
	{ { PRESS_ESCAPE }, "esc", NULL, NULL, toggle_grid, shows_grid },
	{ { PRESS_UP, PRESS_DOWN, 'k', 'j', WHEEL_UP, WHEEL_DOWN },
	  "↑↓",
	  NULL,
	  NULL,
	  step_row_of_grid,
	  shows_grid },
	{ { PRESS_LEFT, PRESS_RIGHT, 'h', 'l' }, "←→", NULL, NULL, act_step_device, shows_grid },
	{ { 'g' }, "g", "grid", "show every device's curves, or one large", toggle_grid },
	{ { 'u' },
	  "u",
	  NULL,
	  "chart the used bytes alone, on a scale of their own",
	  toggle_used_only },
	{ { 0 } },
};

const struct view overview_view = { "Overview",
				    update,
				    draw,
				    site_columns,
				    { bindings, chart_bindings, table_bindings },
				    .is_of_blocks = true,
				    .is_plain_list = true };
