#include "store/columns.h"

#define COLUMNS_MARK 12 /* where a record has its type */

void columns_join(struct buf *out, const struct buf *columns, size_t count)
{
	struct codec codec = { .out = out };
	struct codec_group lengths;

	codec_unsigned(&codec, COLUMNS_MARK);
	lengths = codec_begin(&codec);
	for (size_t i = 0; i < count; i++)
		codec_unsigned(&codec, columns[i].len);
	codec_end(&codec, lengths);
	for (size_t i = 0; i < count; i++)
		if (columns[i].len)
			buf_add(out, columns[i].data, columns[i].len);
}

bool columns_are_in(const void *bytes, size_t len)
{
	return len && *(const char *)bytes == COLUMNS_MARK;
}

bool columns_split(struct codec *columns, size_t count, const void *bytes, size_t len)
{
	struct codec codec = codec_reader(bytes, len);
	const unsigned char *at, *end = codec.end;

	codec_require(&codec, codec_unsigned(&codec, 0) == COLUMNS_MARK);
	codec_begin(&codec);
	codec_require(&codec, codec.at < codec.end);
	at = codec.end;
	for (size_t i = 0; i < count; i++) {
		uint64_t length = codec_unsigned(&codec, 0);

		if (!codec_require(&codec, length <= (size_t)(end - at)))
			break;
		columns[i] = codec_reader(at, length);
		at += length;
	}
	return !codec.failed;
}

bool columns_are_used_up(const struct codec *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (columns[i].failed || columns[i].at < columns[i].end)
			return false;
	return true;
}
