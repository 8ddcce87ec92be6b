/* The pieces of a header and a footer, which the table of ranks shares with the views. */
#ifndef MEMTOP_TUI_CHROME_H
#define MEMTOP_TUI_CHROME_H

#include "tui/canvas.h"

void chrome_begin_header(struct pen *pen, struct rect rect);
void chrome_put_name(struct pen *pen, struct rect rect, const char *name);

/* At the right end. A click on it is that key. */
void chrome_put_badge(struct pen *pen, enum paper paper, int key, const char *text);

/* A part that does not fit is left out whole, and so is all after it. */
void chrome_put_part(struct pen *pen, unsigned ink, const char *text);

struct hint {
	int key; /* that a click on it is */
	const char *label, *words;
};

/* As far as they fit. Help and quit, if they are the last two, are kept at the right. */
void chrome_put_hints(struct pen *pen, const struct hint *hints, size_t count, bool ends_in_help);

/* A line that is being typed. With no prompt, it is an instant. */
void chrome_put_prompt(struct pen *pen, const char *prompt, const char *line);

#endif
