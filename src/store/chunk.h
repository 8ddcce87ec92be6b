/*
 * The framing of the stream, which is the same on a socket and in a file: a preamble, then chunks
 * that are each compressed and checksummed by themselves. docs/recording.md has the layout.
 */
#ifndef MEMTOP_STORE_CHUNK_H
#define MEMTOP_STORE_CHUNK_H

#include <stdbool.h>
#include <stdint.h>

#include "util/buf.h"

#define STREAM_VERSION 4
#define PREAMBLE_BYTES 12
#define CHUNK_HEADER_BYTES 36
#define CHUNK_MAX_RAW_BYTES (1u << 20)

enum chunk_kind {
	CHUNK_EVENTS = 1,
	CHUNK_KEYFRAME
};

enum chunk_flag {
	CHUNK_FIRST = 1, /* a keyframe may take several chunks */
	CHUNK_LAST = 2,
	CHUNK_ROLLING = 4, /* of a flight recorder, which writes over its oldest chunks */
	CHUNK_RESUMES = 8, /* a keyframe after events that could not be written */
};

#define CHUNK_PART_SHIFT 4 /* the flags' other bits count a keyframe's chunks */

struct chunk {
	uint16_t kind, flags;
	uint32_t stored_bytes, raw_bytes;
	uint64_t sequence; /* counts event chunks; a keyframe has that of the next one */
	uint64_t time_ns;  /* the model's, before the chunk */
};

/* A reusable zstd context, for one thread. All zero is ready. */
struct compressor {
	void *packer, *unpacker;
};

void compressor_free(struct compressor *compressor);

void preamble_put(struct buf *out);

/* The stream's version, or 0 if these PREAMBLE_BYTES start no stream. */
uint32_t preamble_version(const char *bytes);

/* The same, whatever the magic. */
uint32_t preamble_number(const char *bytes);

/* Appends raw as one chunk, or as several: of chunk.raw_bytes each, or if that is 0, the most. */
void chunk_put(struct compressor *compressor, struct buf *out, struct chunk chunk,
	       const struct buf *raw);

/* The first place in the bytes where a header may start, or NULL. */
const char *chunk_find_magic(const char *bytes, size_t len);

/* False unless these CHUNK_HEADER_BYTES are a sound header. */
bool chunk_parse_header(const char *bytes, struct chunk *chunk);

/* Appends the chunk's content to raw. False if it is damaged. */
bool chunk_unpack(struct compressor *compressor, const struct chunk *chunk, const char *stored,
		  struct buf *raw);

#endif
