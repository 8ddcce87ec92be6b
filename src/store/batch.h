/* Records on their way into the next chunk of one stream. */
#ifndef MEMTOP_STORE_BATCH_H
#define MEMTOP_STORE_BATCH_H

#include "store/chunk.h"
#include "store/records.h"

/* All zero starts a stream. It is too large for a thread's stack. */
struct batch {
	size_t count; /* of records */
	uint64_t sequence;
	uint64_t start_ns;
	struct record_writer writer;
};

/* model_ns is the model's time before them. Returns whether the batch must now be closed. */
bool batch_add_all(struct batch *batch, const struct record *records, size_t count,
		   uint64_t model_ns);

static inline bool batch_add(struct batch *batch, const struct record *record, uint64_t model_ns)
{
	return batch_add_all(batch, record, 1, model_ns);
}

/* Appends the chunk's content to raw, returns its header, and starts the next chunk. */
struct chunk batch_close(struct batch *batch, struct buf *raw);

/* The same, but it appends the whole chunk, compressed. */
void batch_put(struct batch *batch, struct compressor *compressor, struct buf *out);

/* The header for a keyframe that is taken while nothing has been added. */
struct chunk batch_keyframe_chunk(const struct batch *batch, uint64_t model_ns);

/* It can then start another stream. */
void batch_free(struct batch *batch);

#endif
