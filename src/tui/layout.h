/* Where everything goes, as pure functions of the size. What does not fit gets an empty rectangle.
 */
#ifndef MEMTOP_TUI_LAYOUT_H
#define MEMTOP_TUI_LAYOUT_H

#include <stdbool.h>

struct rect {
	int x, y, width, height;
};

/* Each takes up to `size` off one side of *from, and returns that part. */
struct rect rect_take_top(struct rect *from, int size);
struct rect rect_take_bottom(struct rect *from, int size);
struct rect rect_take_left(struct rect *from, int size);
struct rect rect_take_right(struct rect *from, int size);

struct rect rect_inset(struct rect rect, int columns, int rows);
struct rect rect_centre(struct rect within, int width, int height);
struct rect rect_row(struct rect rect, int row);
bool rect_contains(struct rect rect, int x, int y);

static inline bool rect_is_empty(struct rect rect)
{
	return rect.width <= 0 || rect.height <= 0;
}

struct screen_layout {
	struct rect header, tabs, notice, body, footer;
	struct rect strip; /* empty, until it is taken off the body */
};

struct screen_layout layout_screen(int width, int height, bool has_notice);

/* Equal cells, filled column by column for meters and row by row for charts. */
struct grid {
	struct rect area;
	int columns, rows;
};

struct rect grid_cell(struct grid grid, int column, int row);

struct overview_layout {
	struct grid meters;
	struct rect chart, ledger, sites;
};

struct grid layout_meters(struct rect *body, int devices);
struct overview_layout layout_overview(struct rect body, int devices, int ledger_rows, int sites);

/* As many of the devices' charts as can still be read. */
struct grid layout_charts(struct rect body, int devices);

struct panel_layout {
	struct rect frame, words, python, native, ledger, holders, blocks;
};

struct panel_wishes {
	int word_rows, frame_rows, ledger_rows, block_rows;
};

struct panel_layout layout_oom_panel(struct rect within, struct panel_wishes wanted);

#endif
