#include "tui/canvas.h"

#include "util/number.h"
#include "util/text.h"

static const struct cell blank = { .character = ' ' };

void canvas_resize(struct canvas *canvas, int width, int height)
{
	canvas->width = MAX(width, 0);
	canvas->height = MAX(height, 0);
	canvas->hotspots.count = 0;
	vec_resize(&canvas->cells, (size_t)canvas->width * canvas->height);
	vec_each(cell, &canvas->cells)
		*cell = blank;
}

void canvas_free(struct canvas *canvas)
{
	vec_free(&canvas->cells);
	vec_free(&canvas->hotspots);
}

struct rect canvas_rect(const struct canvas *canvas)
{
	return (struct rect){ 0, 0, canvas->width, canvas->height };
}

struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
	return rect_contains(canvas_rect(canvas), x, y)
		       ? &canvas->cells.items[y * canvas->width + x]
		       : NULL;
}

uint32_t ascii_likeness(uint32_t character)
{
	static const struct {
		const char *glyphs;
		char likeness;
	} likenesses[] = {
		{ "─╌", '-' }, { "━", '=' }, { "│┃┊", '|' }, { "╭╮╰╯┏┓┗┛┤┴├", '+' }, { "└", '`' },
		{ "█▇", '#' }, { "▆", '=' }, { "▅", '+' },   { "▄", '-' },	     { "▃", ':' },
		{ "·▂", '.' }, { "▁", '_' }, { "▸›→", '>' }, { "▾▼↓", 'v' },	     { "▲↑", '^' },
		{ "←", '<' },  { "…", '~' }, { "●", '*' },   { "○", 'o' },	     { "≤", '<' },
		{ "◇", '!' },  { "◆", '@' }, { "‖", '"' },   { "┌", '[' },	     { "┐", ']' },
		{ "†", '-' },  { "═", '=' }, { "╻", '!' },   { "░", ':' },
	};

	for (size_t i = 0; character > 0x7e && i < ARRAY_LEN(likenesses); i++)
		for (const char *at = likenesses[i].glyphs; *at;)
			if (utf8_next(&at) == character)
				return likenesses[i].likeness;
	return character > 0x7e ? 0 : character;
}

/* Half of a wide character cannot stay. */
static void vacate(struct canvas *canvas, struct cell *cell, int x)
{
	if (!cell->character && x > 0)
		cell[-1].character = ' ';
	if (x + 1 < canvas->width && !cell[1].character)
		cell[1].character = ' ';
}

void canvas_set(struct canvas *canvas, int x, int y, uint32_t character, unsigned ink)
{
	struct cell *cell = canvas_cell(canvas, x, y);

	if (!cell)
		return;
	if (canvas->is_ascii && !(character = ascii_likeness(character)))
		character = '?';
	vacate(canvas, cell, x);
	*cell = (struct cell){ character, 0, ink, cell->paper };
}

void canvas_fill(struct canvas *canvas, struct rect rect, uint32_t character, unsigned ink)
{
	for (int y = rect.y; y < rect.y + rect.height; y++)
		for (int x = rect.x; x < rect.x + rect.width; x++)
			canvas_set(canvas, x, y, character, ink);
}

void canvas_paper(struct canvas *canvas, struct rect rect, enum paper paper)
{
	struct cell *cell;

	for (int y = rect.y; y < rect.y + rect.height; y++)
		for (int x = rect.x; x < rect.x + rect.width; x++)
			if ((cell = canvas_cell(canvas, x, y)))
				cell->paper = paper;
}

void canvas_clear(struct canvas *canvas, struct rect rect)
{
	canvas_fill(canvas, rect, ' ', INK_TEXT);
	canvas_paper(canvas, rect, PAPER_NONE);
	canvas_hotspot(canvas, rect, 0, 0);
}

void canvas_fade(struct canvas *canvas, struct rect rect)
{
	struct cell *cell;

	canvas_paper(canvas, rect, PAPER_NONE);
	canvas_hotspot(canvas, rect, 0, 0);
	for (int y = rect.y; y < rect.y + rect.height; y++)
		for (int x = rect.x; x < rect.x + rect.width; x++)
			if ((cell = canvas_cell(canvas, x, y)))
				cell->ink = INK_FAINT;
}

struct rect canvas_box(struct canvas *canvas, struct rect rect, unsigned ink, bool is_heavy)
{
	static const uint32_t lines[2][6] = { { U'─', U'│', U'╭', U'╮', U'╰', U'╯' },
					      { U'━', U'┃', U'┏', U'┓', U'┗', U'┛' } };
	const uint32_t *line = lines[is_heavy];
	int right = rect.x + rect.width - 1, bottom = rect.y + rect.height - 1;

	if (rect.width < 2 || rect.height < 2)
		return rect_inset(rect, 1, 1);
	canvas_fill(canvas, rect_row(rect, 0), line[0], ink);
	canvas_fill(canvas, rect_row(rect, rect.height - 1), line[0], ink);
	canvas_fill(canvas, (struct rect){ rect.x, rect.y, 1, rect.height }, line[1], ink);
	canvas_fill(canvas, (struct rect){ right, rect.y, 1, rect.height }, line[1], ink);
	canvas_set(canvas, rect.x, rect.y, line[2], ink);
	canvas_set(canvas, right, rect.y, line[3], ink);
	canvas_set(canvas, rect.x, bottom, line[4], ink);
	canvas_set(canvas, right, bottom, line[5], ink);
	return rect_inset(rect, 1, 1);
}

void canvas_hotspot(struct canvas *canvas, struct rect rect, int key, uint64_t value)
{
	*vec_add(&canvas->hotspots) = (struct hotspot){ rect, key, value };
}

const struct hotspot *canvas_hotspot_at(const struct canvas *canvas, int x, int y)
{
	for (size_t i = canvas->hotspots.count; i-- > 0;)
		if (rect_contains(canvas->hotspots.items[i].rect, x, y))
			return &canvas->hotspots.items[i];
	return NULL;
}

void canvas_put_text(struct buf *out, const struct canvas *canvas)
{
	vec_each(cell, &canvas->cells) {
		if (cell->character)
			utf8_put(out, cell->character);
		if (cell->mark)
			utf8_put(out, cell->mark);
		if ((cell - canvas->cells.items + 1) % canvas->width == 0)
			buf_puts(out, "\n");
	}
}
