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

/* Solid up to `held`, and lighter on up to `peak`, out of `top`. */
struct step_bar {
	int64_t held, peak, top;
	unsigned ink, light_ink;
	uint32_t light;
};

void draw_bar(struct canvas *canvas, struct rect rect, struct step_bar bar);
void draw_bar_axis(struct canvas *canvas, struct rect *rect, int64_t top); /* off its left */

#endif
