/* Turns the bytes of a stream into a model. It does no I/O, and trusts none of them. */
#ifndef MEMTOP_STORE_STREAM_H
#define MEMTOP_STORE_STREAM_H

#include "model/model.h"
#include "store/chunk.h"
#include "store/record_codec.h"

enum stream_status {
	STREAM_OK,
	STREAM_FOREIGN,
	STREAM_TOO_NEW
};

struct stream {
	struct model *model; /* NULL until there is something to show. A keyframe replaces it. */
	uint32_t version;
	uint64_t keyframes_loaded;
	bool damaged;	  /* bytes were skipped somewhere */
	bool approximate; /* events are missing, and no keyframe has made up for them yet */

	char *missing; /* of a file: sentences on what it lacks, or NULL */

	uint64_t next_sequence;
	struct buf input, raw, keyframe;
	struct compressor compressor;
	struct record_reader *reader;
};

struct stream *stream_new(void);
void stream_free(struct stream *stream); /* accepts NULL */

/* Takes any number of bytes, and applies every chunk that they complete. */
enum stream_status stream_feed(struct stream *stream, const void *bytes, size_t len);

/* A sentence on what is missing, or NULL. A job that is still running has not stopped short. */
const char *stream_shortfall(const struct stream *stream, bool is_live);

#endif
