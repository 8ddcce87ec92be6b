#include "store/codec.h"

#include <string.h>

#define CHECKS_BETWEEN_WEIGHINGS 2048

uint64_t codec_read_slowly(struct codec *codec)
{
	uint64_t value = 0;

	if (codec->at == codec->end || codec->failed)
		return 0;
	for (unsigned shift = 0; shift < 64 && codec->at < codec->end; shift += 7) {
		value |= (uint64_t)(*codec->at & 0x7f) << shift;
		if (*codec->at++ < 0x80)
			return value;
	}
	codec->failed = true;
	return 0;
}

bool codec_require(struct codec *codec, bool condition)
{
	if (codec->is_too_large && ++codec->checks % CHECKS_BETWEEN_WEIGHINGS == 0 &&
	    codec->is_too_large(codec->context))
		condition = false;
	if (!condition)
		codec->failed = true;
	return condition;
}

size_t codec_count(struct codec *codec, size_t count)
{
	CODEC_UNSIGNED(codec, count);
	return codec->out || codec_require(codec, count <= (size_t)(codec->end - codec->at)) ? count
											     : 0;
}

const char *codec_bytes(struct codec *codec, const char *bytes, size_t *len)
{
	*len = codec_count(codec, *len);
	if (codec->out) {
		buf_add(codec->out, bytes, *len);
		return bytes;
	}
	codec->at += *len;
	return (const char *)codec->at - *len;
}

struct codec_group codec_begin(struct codec *codec)
{
	struct codec_group group = { .outer_end = codec->end };
	size_t len = codec_count(codec, 0);

	if (codec->out)
		group.start = codec->out->len;
	else
		codec->end = codec->at + len;
	return group;
}

void codec_end(struct codec *codec, struct codec_group group)
{
	char prefix[MAX_VARINT_BYTES];
	size_t len, prefix_len;

	if (!codec->out) {
		codec->at = codec->end;
		codec->end = group.outer_end;
		return;
	}
	/* One byte was set aside for the length, which is nearly always enough. */
	len = codec->out->len - group.start;
	prefix_len = varint_put(prefix, len);
	if (prefix_len > 1) {
		buf_reserve(codec->out, prefix_len - 1);
		memmove(codec->out->data + group.start + prefix_len - 1,
			codec->out->data + group.start, len);
		codec->out->len += prefix_len - 1;
	}
	memcpy(codec->out->data + group.start - 1, prefix, prefix_len);
}
