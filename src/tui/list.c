#include "tui/list.h"

#include "tui/input.h"
#include "util/number.h"

#define WHEEL_ROWS 3

bool list_move(struct list *list, int key, uint64_t clicked)
{
	int64_t page = MAX(list->height - 1, 1), at = (int64_t)list->cursor,
		last = (int64_t)list->count - 1;
	const struct {
		int key;
		int64_t to;
	} moves[] = {
		{ PRESS_UP, at - 1 },
		{ 'k', at - 1 },
		{ PRESS_DOWN, at + 1 },
		{ 'j', at + 1 },
		{ PRESS_PAGE_UP, at - page },
		{ PRESS_PAGE_DOWN, at + page },
		{ PRESS_HOME, 0 },
		{ PRESS_END, last },
		{ WHEEL_UP, at - WHEEL_ROWS },
		{ WHEEL_DOWN, at + WHEEL_ROWS },
		{ CLICK_ROW, (int64_t)clicked },
	};

	for (size_t i = 0; i < ARRAY_LEN(moves); i++) {
		if (moves[i].key == key) {
			list->cursor = CLAMP(moves[i].to, 0, last);
			return true;
		}
	}
	return false;
}

void list_fit(struct list *list, size_t count, int height)
{
	size_t rows = MAX(height, 1);

	list->count = count;
	list->height = MAX(height, 0);
	list->cursor = MIN(list->cursor, count ? count - 1 : 0);
	list->top = MIN(list->top, MIN(list->cursor, count > rows ? count - rows : 0));
	if (list->cursor >= list->top + rows)
		list->top = list->cursor + 1 - rows;
}

struct pen list_row(const struct list *list, struct canvas *canvas, struct rect window,
		    size_t index)
{
	struct rect row = rect_row(window, (int)(index - list->top));
	struct pen pen = pen_at(canvas, row, 0);

	canvas_hotspot(canvas, row, CLICK_ROW, index);
	if (index == list->cursor)
		canvas_paper(canvas, row, PAPER_SELECTED);
	pen_put(&pen, INK_ACCENT | BOLD, index == list->cursor ? "▸" : " ");
	pen.end -= pen_room(&pen) > 0; /* the scrollbar's */
	return pen;
}

void list_scrollbar(const struct list *list, struct canvas *canvas, struct rect window)
{
	struct rect track = rect_take_right(&window, 1);
	size_t rows = MAX(track.height, 0), length, start;

	if (!rows || list->count <= rows)
		return;
	length = MAX(rows * rows / list->count, 1);
	start = (rows - length) * list->top / (list->count - rows);
	canvas_fill(canvas, track, U'│', INK_FAINT);
	canvas_fill(canvas,
		    (struct rect){ track.x, track.y + (int)start, track.width, (int)length },
		    canvas->is_ascii ? '#' : U'┃', INK_DIM);
}
