/* A cursor and a window over rows. */
#ifndef MEMTOP_TUI_LIST_H
#define MEMTOP_TUI_LIST_H

#include "tui/canvas.h"

/* All zero is at the top. */
struct list {
	size_t count, cursor, top;
	int height; /* when last drawn */
};

/* Takes the keys that move through a list, and a click's row. False for any other. */
bool list_move(struct list *list, int key, uint64_t clicked);

/* Scrolls so that the cursor shows in a window of that height. */
void list_fit(struct list *list, size_t count, int height);

/* The pen for a row inside the window, after the cursor's margin. It can be clicked. */
struct pen list_row(const struct list *list, struct canvas *canvas, struct rect window,
		    size_t index);

/* At the window's right edge, if there is more than fits. */
void list_scrollbar(const struct list *list, struct canvas *canvas, struct rect window);

#define LIST_SHOWS(list, index) ((index) < (list)->count && (index) < (list)->top + (list)->height)

#endif
