/* Records on their way into the next chunk of one stream. */
#ifndef MEMTOP_STORE_BATCH_H
#define MEMTOP_STORE_BATCH_H

#include "store/chunk.h"
#include "store/record_codec.h"

/* All zero starts a stream. */
struct batch {
	struct buf raw;
	struct record_context context;
	uint64_t sequence;
	uint64_t start_ns;
};

/* model_ns is the model's time before the record. Returns whether the batch must now be closed. */
bool batch_add(struct batch *batch, const struct record *record, uint64_t model_ns);

/* The header for what has been added, and for a keyframe that is taken while nothing has. */
struct chunk batch_chunk(const struct batch *batch);
struct chunk batch_keyframe_chunk(const struct batch *batch, uint64_t model_ns);

/* Starts the next chunk. */
void batch_advance(struct batch *batch);

#endif
