/*
 * Reads or writes variable-length integers. One function describes a structure for both directions,
 * so the two cannot drift apart.
 *
 * Fields stand in length-prefixed groups. A reader skips fields at a group's end that it does not
 * know, and takes missing ones as zero, so a later version may append to any group.
 */
#ifndef MEMTOP_STORE_CODEC_H
#define MEMTOP_STORE_CODEC_H

#include <stdbool.h>
#include <stdint.h>

#include "store/varint.h"
#include "util/buf.h"

struct codec {
	struct buf *out; /* NULL when reading */
	const unsigned char *at, *end;
	bool failed;
	/* A reader may be asked now and then whether what it builds has grown too large. */
	bool (*is_too_large)(void *context);
	void *context;
	unsigned checks;
	size_t stair_bytes; /* that it has loaded, which are too scattered to be weighed */
};

struct codec_group {
	size_t start;
	const unsigned char *outer_end;
};

static inline struct codec codec_reader(const void *bytes, size_t len)
{
	return (struct codec){ .at = bytes, .end = (const unsigned char *)bytes + len };
}

static inline bool codec_is_reading(const struct codec *codec)
{
	return !codec->out;
}

uint64_t codec_read_slowly(struct codec *codec);

/* Each writes value and returns it, or ignores it and returns what it reads. */
static inline uint64_t codec_unsigned(struct codec *codec, uint64_t value)
{
	size_t len;

	if (codec->out) {
		codec->out->len += varint_put(buf_reserve(codec->out, MAX_VARINT_BYTES), value);
		return value;
	}
	if (codec->end - codec->at < VARINT_WORD_BYTES || codec->failed ||
	    !(len = varint_get_short(codec->at, &value)))
		return codec_read_slowly(codec);
	codec->at += len;
	return value;
}

static inline int64_t codec_signed(struct codec *codec, int64_t value)
{
	return varint_unfold(codec_unsigned(codec, varint_fold(value)));
}

/* A count of items that each take at least a byte. Reading fails if they cannot all be there. */
size_t codec_count(struct codec *codec, size_t count);

/* When reading, the result points into the input. */
const char *codec_bytes(struct codec *codec, const char *bytes, size_t *len);

struct codec_group codec_begin(struct codec *codec);
void codec_end(struct codec *codec, struct codec_group group);

/* Fails the reading unless the condition holds, which it returns. */
bool codec_require(struct codec *codec, bool condition);

/* For a function that codes most of the numbers: all that it calls is inlined. */
#define CODEC_FAST __attribute__((flatten))

#define CODEC_UNSIGNED(codec, field) ((field) = codec_unsigned(codec, field))
#define CODEC_SIGNED(codec, field) ((field) = codec_signed(codec, field))

#endif
