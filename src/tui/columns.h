/* Lists with columns. A view names its columns, and sorting, headings and clicks follow from them.
 */
#ifndef MEMTOP_TUI_COLUMNS_H
#define MEMTOP_TUI_COLUMNS_H

#include "tui/ui.h"

struct cell_of {
	struct ui *ui;
	const struct page *page;
	const struct row *row;
};

struct column {
	const char *title;
	int width;	/* 0 takes what is left */
	int from_width; /* the narrowest list that shows it */
	bool is_left_aligned;
	void (*draw)(const struct cell_of *of, struct pen *pen);
	/* What it sorts by: a figure, largest first, or a text. Neither if it does not sort. */
	int64_t (*value)(const struct cell_of *of);
	void (*text)(const struct cell_of *of, struct buf *out);
	bool (*applies)(const struct cell_of *of); /* given no row; NULL for always */
	bool rises; /* its value is the negative of what it shows, so that the least comes first */
};

/* For rows that are holders. */
extern const struct column live_column, total_column, share_column, change_column, growth_column,
	blocks_column, allocs_column, trend_column, device_column, pool_column, wide_pool_column,
	where_column;

/* For rows that are landmarks. */
extern const struct column lasted_column, peak_column, left_column;

void draw_change(const struct cell_of *of, struct pen *pen);
void put_difference(struct pen *pen, int64_t bytes, const char *suffix);
bool has_baseline(const struct cell_of *of);

/* The user's choice if it still applies, else the first that sorts. NULL if none does. */
const struct column *sorting_column(struct ui *ui, const struct page *page);

/* Sorts the page's rows from index `from` on. */
void sort_rows(struct ui *ui, struct page *page, size_t from);

void draw_table(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect);

/* The trail, and then the table or why there is none. */
void draw_table_page(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect);

/* Dim and at the right: "3,344", or "3k" if that does not fit. */
void put_number(struct pen *pen, int64_t count);

#endif
