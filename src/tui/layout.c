#include "tui/layout.h"

#include "util/number.h"

#define MIN_METER_WIDTH 38
#define MIN_CHART_WIDTH 20
#define MIN_CHART_HEIGHT 5
#define MAX_PANEL_WIDTH 150

struct rect rect_take_top(struct rect *from, int size)
{
	struct rect part = { from->x, from->y, from->width, CLAMP(size, 0, from->height) };

	from->y += part.height;
	from->height -= part.height;
	return part;
}

struct rect rect_take_bottom(struct rect *from, int size)
{
	size = CLAMP(size, 0, from->height);
	from->height -= size;
	return (struct rect){ from->x, from->y + from->height, from->width, size };
}

struct rect rect_take_left(struct rect *from, int size)
{
	struct rect part = { from->x, from->y, CLAMP(size, 0, from->width), from->height };

	from->x += part.width;
	from->width -= part.width;
	return part;
}

struct rect rect_take_right(struct rect *from, int size)
{
	size = CLAMP(size, 0, from->width);
	from->width -= size;
	return (struct rect){ from->x + from->width, from->y, size, from->height };
}

struct rect rect_inset(struct rect rect, int columns, int rows)
{
	rect_take_left(&rect, columns);
	rect_take_right(&rect, columns);
	rect_take_top(&rect, rows);
	rect_take_bottom(&rect, rows);
	return rect;
}

struct rect rect_centre(struct rect within, int width, int height)
{
	width = CLAMP(width, 0, within.width);
	height = CLAMP(height, 0, within.height);
	return (struct rect){ within.x + (within.width - width) / 2,
			      within.y + (within.height - height) / 2, width, height };
}

struct rect rect_row(struct rect rect, int row)
{
	rect_take_top(&rect, row);
	return rect_take_top(&rect, row >= 0);
}

bool rect_contains(struct rect rect, int x, int y)
{
	return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

struct screen_layout layout_screen(int width, int height, bool has_notice)
{
	struct screen_layout layout = { .body = { 0, 0, MAX(width, 0), MAX(height, 0) } };

	layout.header = rect_take_top(&layout.body, 1);
	layout.footer = rect_take_bottom(&layout.body, height >= 4);
	layout.tabs = rect_take_top(&layout.body, height >= 7);
	layout.notice = rect_take_top(&layout.body, has_notice && height >= 3);
	return layout;
}

struct rect grid_cell(struct grid grid, int column, int row)
{
	int left = grid.area.width * column / grid.columns,
	    right = grid.area.width * (column + 1) / grid.columns;
	int top = grid.area.height * row / grid.rows,
	    bottom = grid.area.height * (row + 1) / grid.rows;

	return (struct rect){ grid.area.x + left, grid.area.y + top, right - left, bottom - top };
}

static int divide_up(int count, int by)
{
	return (count + by - 1) / by;
}

struct grid layout_meters(struct rect *body, int devices)
{
	int most_rows = MAX(body->height / 4, 1);
	struct grid grid = { .columns = 1 };

	/* A long bar is worth more than a second column, until the rows run out. */
	while (divide_up(devices, grid.columns) > most_rows &&
	       body->width / (grid.columns + 1) >=
		       (grid.columns < 2 ? MIN_METER_WIDTH : MIN_METER_WIDTH / 2 + 1))
		grid.columns++;
	grid.rows = CLAMP(divide_up(devices, grid.columns), 1, most_rows);
	grid.area = rect_take_top(body, devices ? grid.rows : 0);
	return grid;
}

struct overview_layout layout_overview(struct rect body, int devices, int ledger_rows, int sites)
{
	struct overview_layout layout = { .meters = layout_meters(&body, devices) };
	/* The list gets up to half, and what it does not need goes to the chart. */
	int site_rows = CLAMP(sites + 1, MAX(body.height / 3, 6), body.height / 2);
	int height = MAX(body.height - site_rows, MIN(ledger_rows + 2, body.height - 5));

	layout.chart = rect_take_top(&body, height >= MIN_CHART_HEIGHT ? height : 0);
	layout.ledger = rect_take_right(&layout.chart, body.width >= 120  ? 45
						       : body.width >= 66 ? 32
									  : 0);
	layout.sites = body;
	return layout;
}

struct grid layout_charts(struct rect body, int devices)
{
	struct grid best = { body, 1, 1 };
	int best_score = -1;

	for (int columns = 1; columns <= MIN(devices, MAX(body.width / MIN_CHART_WIDTH, 1));
	     columns++) {
		int rows = CLAMP(divide_up(devices, columns), 1,
				 MAX(body.height / MIN_CHART_HEIGHT, 1));
		/* First show as many as possible, then make them as large as possible at 5 to 1. */
		int score = MIN(columns * rows, devices) * 10000 +
			    MIN(body.width / columns, 5 * (body.height / rows));

		if (score > best_score) {
			best = (struct grid){ body, columns, rows };
			best_score = score;
		}
	}
	return best;
}

/* Words come first, up to half. Blocks come last, unless they are all there is besides. */
struct panel_layout layout_oom_panel(struct rect within, struct panel_wishes wanted)
{
	bool has_tables = wanted.frame_rows || wanted.ledger_rows;
	int height = 2 + wanted.word_rows + wanted.frame_rows + !!wanted.frame_rows +
		     wanted.ledger_rows + !!wanted.ledger_rows;
	int block_rows =
		wanted.block_rows && (!has_tables || height + wanted.block_rows < within.height)
			? wanted.block_rows + 1
			: 0;
	struct panel_layout layout;
	struct rect inside, upper, lower;

	layout.frame = rect_centre(within, MAX_PANEL_WIDTH, height + block_rows);
	inside = rect_inset(layout.frame, 2, 1);
	layout.words = rect_take_top(
		&inside,
		!has_tables || height <= within.height
			? wanted.word_rows
			: MIN(wanted.word_rows, MAX(inside.height * 9 / 20, inside.height - 16)));
	layout.blocks = rect_take_bottom(&inside, block_rows);
	rect_take_top(&layout.blocks, layout.blocks.height > wanted.block_rows);
	rect_take_top(&inside, inside.height > 14 || height <= within.height);
	lower = rect_take_bottom(
		&inside, MIN(wanted.ledger_rows,
			     inside.height - MIN(wanted.frame_rows, inside.height * 2 / 5)));
	rect_take_bottom(&inside, inside.height > MIN(wanted.frame_rows, 5));
	upper = inside;
	layout.python = rect_take_left(&upper, upper.width * 11 / 20);
	rect_take_left(&upper, 2);
	layout.native = upper;
	layout.ledger =
		rect_take_left(&lower, lower.width >= 70 ? MIN(41, lower.width / 2) : lower.width);
	rect_take_left(&lower, lower.width >= 60 ? 4 : 2);
	layout.holders = lower;
	return layout;
}
