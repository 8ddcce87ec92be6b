#include "util/text.h"

#include <string.h>

uint32_t utf8_next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *at = (const unsigned char *)(*text)++;
	uint32_t character = *at;
	int more = (character >= 0xc0) + (character >= 0xe0) + (character >= 0xf0);

	if (character < 0x80)
		return character;
	if (!more || character > 0xf4)
		return REPLACEMENT_CHARACTER;
	character &= 0x3f >> more;
	for (int i = 1; i <= more; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return REPLACEMENT_CHARACTER;
		character = character << 6 | (at[i] & 0x3f);
	}
	if (character < smallest[more] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return REPLACEMENT_CHARACTER;
	*text += more;
	return character;
}

void utf8_put(struct buf *out, uint32_t character)
{
	static const unsigned char lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	unsigned char bytes[4];

	for (int i = more; i > 0; i--, character >>= 6)
		bytes[i] = 0x80 | (character & 0x3f);
	bytes[0] = lead[more] | character;
	buf_add(out, bytes, more + 1);
}

bool text_is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

void text_put_valid(struct buf *out, const char *text)
{
	while (*text)
		utf8_put(out, utf8_next(&text));
}

void text_put_printable(struct buf *out, const char *text)
{
	while (*text) {
		uint32_t character = utf8_next(&text);

		if (!text_is_control(character))
			utf8_put(out, character);
		else if (character == '\n')
			buf_puts(out, "\\n");
		else if (character == '\t')
			buf_puts(out, " ");
		else
			buf_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
	}
}

bool text_starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

bool text_ends_with(const char *text, const char *end)
{
	size_t len = strlen(text), end_len = strlen(end);

	return len >= end_len && strcmp(text + len - end_len, end) == 0;
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}
