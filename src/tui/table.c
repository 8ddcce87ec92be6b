/* Drawing and sorting any list that has columns. */
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"
#include "util/sort.h"

#define COLUMN_GAP 2 /* less on a narrow screen */

static bool applies(struct ui *ui, const struct page *page, const struct column *column)
{
	return !column->applies || column->applies(&(struct cell_of){ ui, page });
}

static bool has(struct ui *ui, const struct page *page, const struct column *column)
{
	for (const struct column *const *other = page->view->columns; *other; other++)
		if (*other == column)
			return applies(ui, page, column);
	return false;
}

static bool sorts(struct ui *ui, const struct page *page, const struct column *column)
{
	return (column->value || column->text) && applies(ui, page, column);
}

const struct column *sorting_column(struct ui *ui, const struct page *page)
{
	const struct column *first = NULL;

	for (const struct column *const *column = page->view->columns; column && *column;
	     column++) {
		if (!sorts(ui, page, *column))
			continue;
		/* With a baseline, what changed is what the user is after. */
		if (*column == (page->sorted_by ? page->sorted_by : &change_column))
			return *column;
		first = first ? first : *column;
	}
	return first;
}

/* Each row's value becomes the place of its text, the highest for the first. */
static void value_texts(struct ui *ui, const struct page *page, const struct column *column,
			struct row *rows, size_t count)
{
	size_t *ranks = xcalloc(count, sizeof(*ranks));
	struct buf texts = { 0 };

	for (size_t i = 0; i < count; i++) {
		column->text(&(struct cell_of){ ui, page, &rows[i] }, &texts);
		buf_add(&texts, "", 1);
	}
	rank_texts(texts.data, count, ranks);
	for (size_t i = 0; i < count; i++)
		rows[i].sort_value = -(int64_t)ranks[i];
	buf_free(&texts);
	free(ranks);
}

struct sorting {
	struct cell_of cell;
	const struct column *column;
};

static struct sort_keys keys_of_row(const void *item, void *context)
{
	struct sorting *sorting = context;
	struct row *row = (struct row *)item;

	sorting->cell.row = row;
	if (sorting->column->value)
		row->sort_value = sorting->column->value(&sorting->cell);
	return (struct sort_keys){
		{ (sorting->cell.page->is_reversed ? key_rising : key_falling)(row->sort_value),
		  key_falling(row->holder.amount.bytes), row->holder.identity }
	};
}

void sort_rows(struct ui *ui, struct page *page, size_t from)
{
	size_t count = page->rows.count - from;
	struct sorting sorting = { { ui, page }, count < 2 ? NULL : sorting_column(ui, page) };

	if (!sorting.column)
		return;
	if (!sorting.column->value)
		value_texts(ui, page, sorting.column, page->rows.items + from, count);
	sort_by_keys(page->rows.items + from, count, sizeof(struct row), keys_of_row, &sorting);
}

/* The one that it is sorted by is shown at any width. */
static bool is_shown(struct ui *ui, const struct page *page, const struct column *column, int width)
{
	/* These two come and go, and others make way for them. */
	width -= has(ui, page, &change_column) ? change_column.width + COLUMN_GAP : 0;
	width -= has(ui, page, &device_column) ? device_column.width + COLUMN_GAP : 0;
	return applies(ui, page, column) &&
	       (MAX(width, 0) >= column->from_width || column == sorting_column(ui, page));
}

static struct pen take_cell(struct pen *line, const struct column *column)
{
	struct pen cell = pen_take(line, column->width ? column->width : pen_room(line));

	pen_take(line, line->canvas->width < 100 && (column->is_left_aligned || column->width > 8)
			       ? 1
			       : COLUMN_GAP);
	return cell;
}

static void put_heading(struct ui *ui, const struct page *page, struct pen *line, size_t index)
{
	const struct column *column = page->view->columns[index];
	struct pen cell = take_cell(line, column);
	bool is_sorting = column == sorting_column(ui, page);
	const char *arrow = !is_sorting						     ? ""
			    : page->is_reversed == (!column->value || column->rises) ? "▼"
										     : "▲";
	unsigned ink = (is_sorting ? INK_ACCENT : INK_DIM) | BOLD;

	if (sorts(ui, page, column))
		canvas_hotspot(cell.canvas, (struct rect){ cell.x, cell.y, pen_room(&cell), 1 },
			       CLICK_COLUMN, index);
	if (!column->is_left_aligned) {
		pen_put_right(&cell, ink, column->title);
		pen_put_right(&cell, ink, arrow);
	} else {
		pen_printf(&cell, ink, "%s%s", column->title, arrow);
	}
}

void draw_table(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct column *const *columns = page->view->columns;
	struct pen line =
		pen_at(canvas, rect_inset(rect_take_top(&rect, rect.height > 1), 1, 0), 0);
	uint32_t shown = 0;

	for (size_t i = 0; columns[i]; i++) {
		if (!is_shown(ui, page, columns[i], rect.width))
			continue;
		shown |= 1u << i;
		put_heading(ui, page, &line, i);
	}
	list_fit(&page->list, page->rows.count, rect.height);
	for (size_t index = page->list.top; LIST_SHOWS(&page->list, index); index++) {
		line = list_row(&page->list, canvas, rect, index);
		for (size_t i = 0; columns[i]; i++) {
			struct pen cell;

			if (!(shown & 1u << i))
				continue;
			cell = take_cell(&line, columns[i]);
			columns[i]->draw(&(struct cell_of){ ui, page, &page->rows.items[index] },
					 &cell);
		}
	}
	list_scrollbar(&page->list, canvas, rect);
}

void draw_table_page(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_total(ui, page, canvas, rect_take_top(&rect, 1));
	if (page->rows.count)
		draw_table(ui, page, canvas, rect);
	else
		draw_explanation(canvas, rect, why_no_stacks(ui));
}

static void sort(struct ui *ui, int key)
{
	struct page *page = ui_page(ui);
	const struct column *const *columns = page->view->columns,
				   *before = sorting_column(ui, page);
	size_t at = 0;

	if (!before)
		return;
	while (columns[at] != before)
		at++;
	do
		at = key == CLICK_COLUMN ? ui->clicked
		     : key != 's'	 ? at
		     : columns[at + 1]	 ? at + 1
					 : 0;
	while (key == 's' && !sorts(ui, page, columns[at]));
	page->is_reversed = columns[at] == before && !page->is_reversed;
	page->sorted_by = columns[at];
	page->selected = page->list.cursor = 0;
	/* Texts are found sooner in the order in which an update makes the rows. */
	if (page->view->is_plain_list && columns[at]->value)
		sort_rows(ui, page, 0);
	else
		ui->is_stale = true;
}

static bool can_filter(const struct ui *ui)
{
	return ui_has_row(ui) || ui->filter.text.len;
}

#define SORT_BINDINGS                                              \
	{ { 's', CLICK_COLUMN },                                   \
	  "s",                                                     \
	  "sort",                                                  \
	  "sort by the next column; or click a heading",           \
	  sort,                                                    \
	  ui_has_row },                                            \
	{                                                          \
		{ 'r', 'S' }, "r", NULL, "reverse the order", sort \
	}

const struct binding sort_bindings[] = { SORT_BINDINGS, { { 0 } } };

const struct binding table_bindings[] = {
	{ { MOVE_KEYS, CLICK_ROW },
	  "↑↓",
	  NULL,
	  "move; also j k, page keys, home, end and the mouse",
	  act_move },
	{ { '/' },
	  "/",
	  "filter",
	  "keep the rows with some text in a function, file or name",
	  act_filter,
	  can_filter },
	SORT_BINDINGS,
	{ { 0 } },
};
