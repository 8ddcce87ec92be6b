#include "export/pickle.h"

#include "util/text.h"

static void store(char *at, uint64_t value, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		at[i] = (char)(value >> 8 * i);
}

static void put(struct buf *out, char op, uint64_t value, size_t bytes)
{
	char *at = buf_reserve(out, 1 + bytes);

	at[0] = op;
	store(at + 1, value, bytes);
	out->len += 1 + bytes;
}

void pickle_begin(struct buf *out)
{
	put(out, '\x80', 2, 1);
}

void pickle_op(struct buf *out, enum pickle_op op)
{
	put(out, (char)op, 0, 0);
}

void pickle_integer(struct buf *out, int64_t value)
{
	if (value >= 0 && value <= UINT8_MAX) {
		put(out, 'K', value, 1);
	} else if (value >= INT32_MIN && value <= INT32_MAX) {
		put(out, 'J', value, 4);
	} else {
		put(out, '\x8a', 0, 0);
		put(out, sizeof(value), value, sizeof(value));
	}
}

void pickle_text(struct buf *out, const char *text)
{
	size_t start;

	put(out, 'X', 0, 4);
	start = out->len;
	text_put_valid(out, text);
	store(out->data + start - 4, out->len - start, 4);
}

void pickle_remember(struct buf *out, uint32_t memo)
{
	put(out, memo <= UINT8_MAX ? 'q' : 'r', memo, memo <= UINT8_MAX ? 1 : 4);
}

void pickle_recall(struct buf *out, uint32_t memo)
{
	put(out, memo <= UINT8_MAX ? 'h' : 'j', memo, memo <= UINT8_MAX ? 1 : 4);
}
