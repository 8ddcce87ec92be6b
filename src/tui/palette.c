#include "tui/palette.h"

enum {
	BLACK,
	RED,
	GREEN,
	YELLOW,
	BLUE,
	MAGENTA,
	CYAN,
	WHITE,
	ANY = DEFAULT_COLOUR
};

/* Few terminals say what their background is, so the first column must read on white as well. */
static const struct {
	short usual, on_light, on_dark_paper, of_eight;
} inks[INK_COUNT] = {
	[INK_TEXT] = { ANY, ANY, 255, ANY },
	[INK_DIM] = { 244, 241, 250, ANY },
	[INK_FAINT] = { 240, 248, 245, ANY },
	[INK_ACCENT] = { 38, 25, 81, CYAN },
	[INK_USED] = { 35, 28, 78, GREEN },
	[INK_USED_FILL] = { 29, 72, 35, GREEN },
	[INK_RESERVED] = { 178, 130, 221, YELLOW },
	[INK_DRIVER] = { 69, 26, 111, BLUE },
	[INK_UNEXPLAINED] = { 134, 91, 177, MAGENTA },
	[INK_PYTHON] = { 74, 24, 117, CYAN },
	[INK_NATIVE] = { 137, 94, 180, YELLOW },
	[INK_GOOD] = { 35, 28, 78, GREEN },
	[INK_WARNING] = { 208, 166, 215, YELLOW },
	[INK_ALERT] = { 197, 160, 204, RED },
};

/* A paper with a text colour of its own overrides every ink. With eight colours they all do. */
static const struct {
	short background, text, background_of_eight, text_of_eight;
	bool reverses; /* with no colour at all */
} papers[PAPER_COUNT] = {
	[PAPER_BAR] = { 236, ANY, ANY, ANY },
	[PAPER_SELECTED] = { 238, ANY, CYAN, BLACK, true },
	[PAPER_ACTIVE] = { 31, 231, CYAN, BLACK, true },
	[PAPER_ALERT] = { 160, 231, RED, WHITE, true },
	[PAPER_WARNING] = { 214, 16, YELLOW, BLACK, true },
	[PAPER_FOCUS] = { 229, 16, WHITE, BLACK, true },
	[PAPER_USER] = { 72, 16, GREEN, BLACK },
	[PAPER_USER_2] = { 108, 16, GREEN, BLACK },
	[PAPER_PYTHON] = { 67, 16, BLUE, WHITE },
	[PAPER_PYTHON_2] = { 103, 16, BLUE, WHITE },
	[PAPER_NATIVE] = { 173, 16, YELLOW, BLACK },
	[PAPER_NATIVE_2] = { 179, 16, YELLOW, BLACK },
};

struct palette palette_choose(int colours, const char *no_color, const char *colorfgbg)
{
	const char *background = colorfgbg ? strrchr(colorfgbg, ';') : NULL;

	if ((no_color && *no_color) || colours < 8)
		return (struct palette){ 0 };
	return (struct palette){
		.colours = colours >= 256 ? 256 : 8,
		.is_light = background &&
			    (strcmp(background, ";15") == 0 || strcmp(background, ";7") == 0),
	};
}

struct look palette_look(struct palette palette, unsigned ink, enum paper paper)
{
	struct look look = { ANY, ANY, .is_bold = ink & BOLD };

	ink &= ~BOLD;
	if (palette.colours == 256) {
		look.foreground = palette.is_light ? inks[ink].on_light : inks[ink].usual;
		if (paper) {
			look.background = papers[paper].background;
			look.foreground = papers[paper].text == ANY ? inks[ink].on_dark_paper
								    : papers[paper].text;
		}
	} else if (palette.colours && paper > PAPER_BAR) {
		look.foreground = papers[paper].text_of_eight;
		look.background = papers[paper].background_of_eight;
		look.is_bold = false; /* bold black is grey */
	} else {
		look.foreground = palette.colours ? inks[ink].of_eight : ANY;
		look.is_reversed = papers[paper].reverses;
		look.is_underlined = paper >= PAPER_USER;
		look.is_dim = !look.is_reversed && (ink == INK_DIM || ink == INK_FAINT);
	}
	return look;
}
