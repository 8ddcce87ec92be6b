#include "store/batch.h"

/* Leaves room in a chunk for the largest record that can follow, or for 2,048 events. */
#define FULL_BYTES (CHUNK_MAX_RAW_BYTES / 2)

bool batch_add_all(struct batch *batch, const struct record *records, size_t count,
		   uint64_t model_ns)
{
	if (!batch->count)
		batch->start_ns = model_ns;
	batch->count += count;
	records_put(&batch->writer, records, count);
	return batch->writer.bytes >= FULL_BYTES;
}

struct chunk batch_close(struct batch *batch, struct buf *raw)
{
	records_finish(&batch->writer, raw);
	batch->count = 0;
	return (struct chunk){ CHUNK_EVENTS, .sequence = batch->sequence++,
			       .time_ns = batch->start_ns };
}

void batch_put(struct batch *batch, struct compressor *compressor, struct buf *out)
{
	struct buf raw = { 0 };
	struct chunk chunk = batch_close(batch, &raw);

	chunk_put(compressor, out, chunk, &raw);
	buf_free(&raw);
}

struct chunk batch_keyframe_chunk(const struct batch *batch, uint64_t model_ns)
{
	return (struct chunk){ CHUNK_KEYFRAME, .sequence = batch->sequence, .time_ns = model_ns };
}

void batch_free(struct batch *batch)
{
	record_writer_free(&batch->writer);
	memset(batch, 0, sizeof(*batch));
}
