#include "store/stream.h"

#include "model/operators.h"
#include "store/keyframe.h"
#include "store/records.h"

struct stream *stream_new(void)
{
	return xcalloc(1, sizeof(struct stream));
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	model_free(stream->model);
	free(stream->missing);
	free(stream->reader);
	buf_free(&stream->input);
	buf_free(&stream->raw);
	buf_free(&stream->keyframe);
	compressor_free(&stream->compressor);
	free(stream);
}

static void note_damage(struct stream *stream)
{
	stream->damaged = true;
	stream->keyframe.len = 0;
}

/* This and read_keyframe() return false if the chunk's content is damaged. */
static bool read_events(struct stream *stream, const struct chunk *chunk, const char *stored)
{
	struct record record;

	stream->raw.len = 0;
	if (!chunk_unpack(&stream->compressor, chunk, stored, &stream->raw))
		return false;
	if (!stream->model)
		stream->model = model_new();
	if (chunk->sequence != stream->next_sequence)
		stream->approximate = stream->damaged = true;
	stream->next_sequence = chunk->sequence + 1;
	if (!stream->reader)
		stream->reader = xcalloc(1, sizeof(*stream->reader));
	records_open(stream->reader, stream->raw.data, stream->raw.len);
	while (records_remain(stream->reader)) {
		if (!records_get(stream->reader, &record)) {
			stream->approximate = stream->damaged = true;
			break;
		}
		model_apply(stream->model, &record);
	}
	if (stream->approximate)
		operators_note_gap(stream->model->operators);
	return true;
}

static void adopt(struct stream *stream, struct model *model, const struct chunk *chunk)
{
	model_free(stream->model);
	stream->model = model;
	stream->next_sequence = chunk->sequence;
	stream->approximate = false;
	stream->keyframes_loaded++;
}

static bool read_keyframe(struct stream *stream, const struct chunk *chunk, const char *stored)
{
	struct model *model;

	/* A model that has missed nothing is already what the keyframe says. */
	if (stream->model && !stream->approximate && chunk->sequence == stream->next_sequence)
		return true;
	if (chunk->flags & CHUNK_FIRST)
		stream->keyframe.len = 0;
	else if (!stream->keyframe.len)
		return true;
	if (stream->keyframe.len > MAX_KEYFRAME_BYTES ||
	    !chunk_unpack(&stream->compressor, chunk, stored, &stream->keyframe))
		return false;
	if (!(chunk->flags & CHUNK_LAST))
		return true;
	model = keyframe_load(stream->keyframe.data, stream->keyframe.len);
	buf_free(&stream->keyframe);
	if (model)
		adopt(stream, model, chunk);
	else
		note_damage(stream);
	return true;
}

static bool read_chunk(struct stream *stream, const struct chunk *chunk, const char *stored)
{
	if (chunk->kind == CHUNK_EVENTS)
		return read_events(stream, chunk, stored);
	return chunk->kind != CHUNK_KEYFRAME || read_keyframe(stream, chunk, stored);
}

/* Returns how many of the bytes it has used. */
static size_t read_chunks(struct stream *stream, const char *bytes, size_t len)
{
	size_t used = 0;
	struct chunk chunk;

	while (len - used >= CHUNK_HEADER_BYTES) {
		bool has_header = chunk_parse_header(bytes + used, &chunk);

		if (has_header && len - used - CHUNK_HEADER_BYTES < chunk.stored_bytes)
			break;
		if (has_header && read_chunk(stream, &chunk, bytes + used + CHUNK_HEADER_BYTES)) {
			used += CHUNK_HEADER_BYTES + chunk.stored_bytes;
		} else {
			/* Bytes may be missing, so the next header can be anywhere. */
			note_damage(stream);
			used++;
		}
	}
	return used;
}

enum stream_status stream_feed(struct stream *stream, const void *bytes, size_t len)
{
	struct buf *input = &stream->input;
	size_t used = 0;

	buf_add(input, bytes, len);
	if (!stream->version) {
		if (input->len < PREAMBLE_BYTES)
			return STREAM_OK;
		stream->version = preamble_version(input->data);
		if (!stream->version)
			return STREAM_FOREIGN;
		used = PREAMBLE_BYTES;
	}
	if (stream->version > STREAM_VERSION)
		return STREAM_TOO_NEW;
	used += read_chunks(stream, input->data + used, input->len - used);
	input->len -= used;
	memmove(input->data, input->data + used, input->len);
	return STREAM_OK;
}

const char *stream_shortfall(const struct stream *stream, bool is_live)
{
	if (stream->missing)
		return stream->missing;
	if (stream->approximate)
		return "The recording is damaged and events are missing, so the figures are "
		       "approximate.";
	if (!is_live && !stream->model->ended)
		return "The recording stops short: the job is still running, memtop was killed, or "
		       "the file was cut.";
	if (stream->damaged)
		return "Part of the recording is damaged. The figures are exact, but some instants "
		       "are missing.";
	return NULL;
}
