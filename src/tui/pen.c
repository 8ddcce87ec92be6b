#include <stdio.h>
#include <wchar.h>

#include "tui/canvas.h"
#include "util/number.h"
#include "util/text.h"

/* One character as it is shown: itself, or spelled out. */
struct glyph {
	uint32_t character; /* 0 if it is spelled */
	char spelling[12];
	int width;
};

static struct glyph next_glyph(const struct canvas *canvas, const char **text)
{
	const char *start = *text;
	uint32_t character = utf8_next(text);
	struct glyph glyph = { character == '\t' ? ' ' : character, .width = 1 };

	if (glyph.character >= ' ' && glyph.character < 0x7f)
		return glyph;
	if (canvas->is_ascii)
		glyph.width = character > 0x7f && ascii_likeness(character) ? 1 : -1;
	else
		glyph.width = text_is_control(character) ? -1 : wcwidth((wchar_t)character);
	if (character == REPLACEMENT_CHARACTER && *text - start == 1)
		character = (unsigned char)*start; /* the byte says more than a question mark */
	else if (glyph.width >= 0)
		return glyph;
	glyph.character = 0;
	glyph.width = snprintf(glyph.spelling, sizeof(glyph.spelling),
			       *text - start == 1 ? "\\x%02x" : "\\u%04x", character);
	return glyph;
}

int text_width(const struct canvas *canvas, const char *text)
{
	int width = 0;

	while (*text)
		width += next_glyph(canvas, &text).width;
	return width;
}

struct pen pen_at(struct canvas *canvas, struct rect rect, int row)
{
	rect = rect_row(rect, row);
	return (struct pen){ canvas, rect.x, rect.y,
			     rect.x + (rect_is_empty(rect) ? 0 : rect.width) };
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->x = part.end = pen->x + CLAMP(width, 0, pen_room(pen));
	return part;
}

static void put_glyph(struct pen *pen, unsigned ink, const struct glyph *glyph, int start)
{
	struct cell *cell;

	for (int i = 0; i < glyph->width; i++)
		canvas_set(pen->canvas, pen->x + i, pen->y,
			   glyph->character ? ' ' : glyph->spelling[i], ink);
	if (glyph->character && glyph->width)
		canvas_set(pen->canvas, pen->x, pen->y, glyph->character, ink);
	if (glyph->character && glyph->width == 2 &&
	    (cell = canvas_cell(pen->canvas, pen->x + 1, pen->y)))
		cell->character = 0;
	if (!glyph->width && pen->x > start &&
	    (cell = canvas_cell(pen->canvas, pen->x - 1, pen->y)) && cell->character)
		cell->mark = glyph->character;
	pen->x += glyph->width;
}

void pen_put(struct pen *pen, unsigned ink, const char *text)
{
	int start = pen->x;

	while (*text && pen_room(pen) > 0) {
		struct glyph glyph = next_glyph(pen->canvas, &text);

		if (glyph.width < pen_room(pen) ||
		    (glyph.width == pen_room(pen) && !text[strspn(text, " ")])) {
			put_glyph(pen, ink, &glyph, start);
			continue;
		}
		canvas_set(pen->canvas, pen->x, pen->y, U'…', ink);
		pen->x = pen->end;
	}
}

void pen_printf(struct pen *pen, unsigned ink, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	pen_put(pen, ink, buf_text(&text));
	buf_free(&text);
}

bool pen_put_right(struct pen *pen, unsigned ink, const char *text)
{
	struct pen part = *pen;

	part.x = pen->end - text_width(pen->canvas, text);
	if (part.x < pen->x)
		return false;
	pen->end = part.x;
	pen_put(&part, ink, text);
	return true;
}

void pen_put_tail(struct pen *pen, unsigned ink, const char *text)
{
	int width = text_width(pen->canvas, text);

	if (width > pen_room(pen)) {
		pen_put(pen, ink, "…");
		while (*text && width > pen_room(pen))
			width -= next_glyph(pen->canvas, &text).width;
	}
	pen_put(pen, ink, text);
}

int canvas_paragraph(struct canvas *canvas, struct rect rect, unsigned ink, const char *text)
{
	struct pen pen = pen_at(canvas, rect, 0);
	int row = 0, used = 0;

	while (*text) {
		char *word = xstrndup(text, strcspn(text, " "));
		int width = text_width(canvas, word);

		if (used && used + width > rect.width) {
			pen = pen_at(canvas, rect, ++row);
			used = 0;
		}
		pen_put(&pen, ink, word);
		pen_take(&pen, 1);
		used += width + 1;
		text += strlen(word);
		text += strspn(text, " ");
		free(word);
	}
	return row + 1;
}
