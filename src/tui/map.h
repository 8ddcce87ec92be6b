/* What the pages of the Map tab share. */
#ifndef MEMTOP_TUI_MAP_H
#define MEMTOP_TUI_MAP_H

#include "tui/columns.h"

extern const struct binding map_tab_bindings[];

/* Fills ui->map and the page's scope. False if the device has no pool. */
bool map_find(struct ui *ui, struct page *page);

/* Off the top of *rect. False if there is no pool, which it has then explained. */
bool draw_map_heading(struct ui *ui, const struct page *page, struct canvas *canvas,
		      struct rect *rect);

#endif
