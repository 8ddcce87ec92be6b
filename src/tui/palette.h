/* The colours for each ink and paper, on what this terminal can do. */
#ifndef MEMTOP_TUI_PALETTE_H
#define MEMTOP_TUI_PALETTE_H

#include "tui/canvas.h"

#define DEFAULT_COLOUR (-1)

struct palette {
	int colours;   /* 0 for none, 8 or 256 */
	bool is_light; /* the background is known to be */
};

struct look {
	int foreground, background;
	bool is_bold, is_dim, is_reversed, is_underlined;
};

/* From the terminal's count of colours, and NO_COLOR and COLORFGBG, either of which may be NULL. */
struct palette palette_choose(int colours, const char *no_color, const char *colorfgbg);

struct look palette_look(struct palette palette, unsigned ink, enum paper paper);

#endif
