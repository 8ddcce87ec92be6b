/*
 * A picture of the screen in memory. All drawing goes here, where it is clipped and made safe, and
 * only terminal.c knows how to show it.
 */
#ifndef MEMTOP_TUI_CANVAS_H
#define MEMTOP_TUI_CANVAS_H

#include <stdint.h>

#include "tui/layout.h"
#include "util/buf.h"
#include "util/vec.h"

/* By meaning. The palette turns them into colours. */
enum ink {
	INK_TEXT,
	INK_DIM,
	INK_FAINT,
	INK_ACCENT,
	INK_USED,
	INK_USED_FILL,
	INK_RESERVED,
	INK_DRIVER,
	INK_UNEXPLAINED,
	INK_PYTHON,
	INK_NATIVE,
	INK_GOOD,
	INK_WARNING,
	INK_ALERT,
	INK_COUNT,
	BOLD = 0x80, /* may be added to any */
};

enum paper {
	PAPER_NONE,
	PAPER_BAR,
	PAPER_SELECTED,
	PAPER_ACTIVE,
	PAPER_ALERT,
	PAPER_WARNING,
	PAPER_FOCUS,
	/* The flame graph's, in pairs so that neighbours differ. */
	PAPER_USER,
	PAPER_USER_2,
	PAPER_PYTHON,
	PAPER_PYTHON_2,
	PAPER_NATIVE,
	PAPER_NATIVE_2,
	PAPER_COUNT,
};

struct cell {
	uint32_t character; /* 0 in the right half of a wide one */
	uint32_t mark;	    /* a combining character, or 0 */
	uint16_t ink, paper;
};

/* What a click there means. */
struct hotspot {
	struct rect rect;
	int key;
	uint64_t value;
};

/* All zero is empty. */
struct canvas {
	int width, height;
	bool is_ascii;
	VEC(struct cell) cells;
	VEC(struct hotspot) hotspots;
};

/* Also blanks it. */
void canvas_resize(struct canvas *canvas, int width, int height);
void canvas_free(struct canvas *canvas);

struct rect canvas_rect(const struct canvas *canvas);
struct cell *canvas_cell(const struct canvas *canvas, int x, int y); /* NULL outside */

/* The ASCII for one of memtop's own symbols, or 0. */
uint32_t ascii_likeness(uint32_t character);

/* A character of memtop's own, one column wide. An ASCII canvas gets its nearest likeness. */
void canvas_set(struct canvas *canvas, int x, int y, uint32_t character, unsigned ink);
void canvas_fill(struct canvas *canvas, struct rect rect, uint32_t character, unsigned ink);
void canvas_paper(struct canvas *canvas, struct rect rect, enum paper paper);

/* Blanks it, hotspots too, for something to be drawn on top. */
void canvas_clear(struct canvas *canvas, struct rect rect);

/* Greys all that has been drawn, so that a dialog stands out. */
void canvas_fade(struct canvas *canvas, struct rect rect);

/* Returns the inside. */
struct rect canvas_box(struct canvas *canvas, struct rect rect, unsigned ink, bool is_heavy);

void canvas_hotspot(struct canvas *canvas, struct rect rect, int key, uint64_t value);
const struct hotspot *canvas_hotspot_at(const struct canvas *canvas, int x, int y);

/* The characters as lines of UTF-8. */
void canvas_put_text(struct buf *out, const struct canvas *canvas);

/* Writes along one row. Text that does not fit ends in an ellipsis. */
struct pen {
	struct canvas *canvas;
	int x, y, end;
};

struct pen pen_at(struct canvas *canvas, struct rect rect, int row);

/* text may be the job's: what is not printable is spelled out. */
void pen_put(struct pen *pen, unsigned ink, const char *text);
void pen_printf(struct pen *pen, unsigned ink, const char *format, ...) PRINTF_LIKE(3, 4);

/* At the right end, which then moves left. Nothing is written unless it fits whole. */
bool pen_put_right(struct pen *pen, unsigned ink, const char *text);

/* Loses the start rather than the end, as suits a path. */
void pen_put_tail(struct pen *pen, unsigned ink, const char *text);

/* A pen for the next `width` columns, which this one skips. */
struct pen pen_take(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}

int text_width(const struct canvas *canvas, const char *text);

/* Wraps at spaces. Returns how many rows the whole of it takes. */
int canvas_paragraph(struct canvas *canvas, struct rect rect, unsigned ink, const char *text);

#endif
