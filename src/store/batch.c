#include "store/batch.h"

/* Leaves room in a chunk for the largest record that can follow. */
#define FULL_BYTES (CHUNK_MAX_RAW_BYTES / 4)

static void add_definition(struct batch *batch, struct record record)
{
	codec_record(&(struct codec){ .out = &batch->raw }, &batch->context, &record);
}

bool batch_add(struct batch *batch, const struct record *record, uint64_t model_ns)
{
	if (!batch->raw.len)
		batch->start_ns = model_ns;
	if (record->type >= RECORD_FIRST_EVENT && record->type < RECORD_TYPE_LIMIT)
		record_put_event(&batch->raw, &batch->context.last, record);
	else
		add_definition(batch, *record);
	return batch->raw.len >= FULL_BYTES;
}

struct chunk batch_chunk(const struct batch *batch)
{
	return (struct chunk){ CHUNK_EVENTS, .sequence = batch->sequence,
			       .time_ns = batch->start_ns };
}

struct chunk batch_keyframe_chunk(const struct batch *batch, uint64_t model_ns)
{
	return (struct chunk){ CHUNK_KEYFRAME, .sequence = batch->sequence, .time_ns = model_ns };
}

void batch_advance(struct batch *batch)
{
	batch->raw.len = 0;
	record_context_reset(&batch->context);
	batch->sequence++;
}
