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

int chrome_hint_width(const struct canvas *canvas, const char *label, const char *hint);
void chrome_put_hint(struct pen *pen, int key, const char *label, const char *hint);

/* A line that is being typed. With no prompt, it is an instant. */
void chrome_put_prompt(struct pen *pen, const char *prompt, const char *line);

#endif
