/* What the forms of the Steps tab share. */
#ifndef MEMTOP_TUI_STEPS_H
#define MEMTOP_TUI_STEPS_H

#include "tui/columns.h"

extern const struct binding steps_tab_bindings[];

/* Off the top of *rect: the forms that v takes in turn, with the page's lit. */
void draw_forms(struct ui *ui, const struct page *page, struct canvas *canvas, struct rect *rect,
		const char *summary);

/* Off the bottom of *rect, if there are any and there is room. */
void draw_suspects(struct ui *ui, struct canvas *canvas, struct rect *rect);

#endif
