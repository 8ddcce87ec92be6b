#include "hook/capture/python_decode.h"

#include <stdbool.h>

#include "ipc/wire.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Returns the bytes written, or 0 if they do not fit. */
static size_t encode(uint32_t character, char *text, size_t room)
{
	static const uint8_t lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	size_t bytes;

	/* surrogateescape: a byte of a file name that was not UTF-8. */
	if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
		bytes = 1;
	} else {
		if ((character >= 0xd800 && character <= 0xdfff) || character > 0x10ffff)
			character = REPLACEMENT_CHARACTER;
		bytes = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
	}
	if (bytes > room)
		return 0;
	for (size_t i = bytes - 1; i > 0; i--, character >>= 6)
		text[i] = (char)(0x80 | (character & 0x3f));
	text[0] = (char)(lead[bytes] | character);
	return bytes;
}

static uint32_t character_at(uintptr_t data, unsigned width, size_t index)
{
	if (width == 1)
		return ((const uint8_t *)data)[index];
	return width == 2 ? ((const uint16_t *)data)[index] : ((const uint32_t *)data)[index];
}

size_t python_decode_text(const struct python_layout *layout, uintptr_t str, char *text)
{
	uint32_t state = (uint32_t)python_int(str, layout->str_state) >> layout->str_kind_bit;
	size_t length = python_word(str, layout->str_length);
	unsigned width = state & 7;
	bool compact = state & 8;
	bool ascii = state & 16;
	size_t bytes = 0;
	uintptr_t data;

	/* An instance of a subclass is not compact: its characters are elsewhere. */
	if (compact)
		data = str + (ascii ? layout->str_ascii_data : layout->str_data);
	else
		data = python_word(str, layout->str_data);
	if (!data || (width != 1 && width != 2 && width != 4))
		return 0;
	for (size_t i = 0; i < length; i++) {
		size_t added = encode(character_at(data, width, i), text + bytes,
				      WIRE_MAX_TEXT_BYTES - bytes);

		if (!added)
			break;
		bytes += added;
	}
	return bytes;
}

struct lines {
	const uint8_t *at, *end;
	int64_t line;
};

/* 3.8 and 3.9: pairs of the distance to the next change of line, and that change. */
static int64_t line_from_changes(struct lines lines, int64_t offset)
{
	for (; lines.end - lines.at >= 2 && offset >= lines.at[0]; lines.at += 2) {
		offset -= lines.at[0];
		lines.line += (int8_t)lines.at[1];
	}
	return lines.line;
}

/* 3.10: pairs of a range's length and the change of line at its start. */
static int64_t line_from_ranges(struct lines lines, int64_t offset)
{
	for (; lines.end - lines.at >= 2; lines.at += 2) {
		bool has_line = (int8_t)lines.at[1] != INT8_MIN;

		if (has_line)
			lines.line += (int8_t)lines.at[1];
		offset -= lines.at[0];
		if (offset < 0)
			return has_line ? lines.line : 0;
	}
	return 0;
}

/* Groups of six bits, least first, with bit 6 for "more". The lowest bit is the sign. */
static int64_t signed_varint(const uint8_t *at, const uint8_t *end)
{
	int64_t value = 0;

	for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
		value |= (int64_t)(*at & 63) << shift;
		if (!(*at++ & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only an entry's first byte has its top bit set, above a kind and a length. */
static int64_t line_from_locations(struct lines lines, int64_t offset)
{
	enum {
		ONE_LINE = 10,
		NO_COLUMNS = 13,
		LONG_FORM = 14,
		NO_LINE = 15
	};

	for (; lines.at < lines.end; lines.at++) {
		unsigned kind = *lines.at >> 3 & 15;

		if (!(*lines.at & 0x80))
			continue;
		if (kind == NO_COLUMNS || kind == LONG_FORM)
			lines.line += signed_varint(lines.at + 1, lines.end);
		else if (kind >= ONE_LINE && kind < NO_COLUMNS)
			lines.line += kind - ONE_LINE;
		offset -= 2 * ((*lines.at & 7) + 1);
		if (offset < 0)
			return kind == NO_LINE ? 0 : lines.line;
	}
	return 0;
}

uint32_t python_decode_line(const struct python_layout *layout, uintptr_t code, int64_t offset)
{
	uintptr_t table = python_word(code, layout->code_lines);
	const uint8_t *data = (const uint8_t *)(table + layout->bytes_data);
	struct lines lines = { data, data + python_word(table, layout->bytes_size),
			       python_int(code, layout->code_first_line) };
	int64_t line;

	if (offset < 0)
		line = lines.line;
	else if (layout->minor < 10)
		line = line_from_changes(lines, offset);
	else if (layout->minor == 10)
		line = line_from_ranges(lines, offset);
	else
		line = line_from_locations(lines, offset);
	return line > 0 && line < WIRE_PYTHON_ENTRY ? line : 0;
}
