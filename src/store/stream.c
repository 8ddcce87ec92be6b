#include "store/stream.h"

#include "store/keyframe.h"

struct stream *stream_new(void)
{
	struct stream *stream = xcalloc(1, sizeof(*stream));

	stream->wanted_ns = UINT64_MAX;
	return stream;
}

void stream_free(struct stream *stream)
{
	if (!stream)
		return;
	model_free(stream->model);
	moment_free(&stream->wanted);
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

static void pass_time(struct stream *stream, uint64_t time_ns)
{
	if (time_ns <= stream->wanted_ns || stream->has_wanted || !stream->model ||
	    stream->model->time_ns > stream->wanted_ns)
		return;
	moment_take_now(&stream->wanted, stream->model);
	stream->wanted.time_ns = stream->wanted_ns;
	stream->has_wanted = true;
}

static void read_events(struct stream *stream, const struct chunk *chunk, const char *stored)
{
	struct record record;
	struct codec codec;

	stream->raw.len = 0;
	if (!chunk_unpack(&stream->compressor, chunk, stored, &stream->raw)) {
		note_damage(stream);
		return;
	}
	if (!stream->model)
		stream->model = model_new();
	if (chunk->sequence != stream->next_sequence)
		stream->approximate = stream->damaged = true;
	stream->next_sequence = chunk->sequence + 1;
	stream->context.last = (struct event){ 0 };
	codec = codec_reader(stream->raw.data, stream->raw.len);
	while (codec.at < codec.end) {
		codec_record(&codec, &stream->context, &record);
		if (codec.failed) {
			stream->approximate = stream->damaged = true;
			return;
		}
		if (record.type >= RECORD_FIRST_EVENT)
			pass_time(stream, record.event.time_ns);
		model_apply(stream->model, &record);
	}
}

static void adopt(struct stream *stream, struct model *model, const struct chunk *chunk)
{
	if (!stream->model) {
		stream->start_dropped = chunk->sequence > 0;
		stream->earliest_ns = model->time_ns;
	}
	/* A moment names its tallies by id, which after a loss may differ between the two. */
	if (stream->has_wanted && stream->approximate) {
		stream->has_wanted = false;
		stream->earliest_ns = model->time_ns;
	}
	model_free(stream->model);
	stream->model = model;
	stream->next_sequence = chunk->sequence;
	stream->approximate = false;
	stream->keyframes_loaded++;
}

static void read_keyframe(struct stream *stream, const struct chunk *chunk, const char *stored)
{
	struct model *model;

	/* A model that has missed nothing is already what the keyframe says. */
	if (stream->model && !stream->approximate && chunk->sequence == stream->next_sequence)
		return;
	if (chunk->flags & CHUNK_FIRST)
		stream->keyframe.len = 0;
	else if (!stream->keyframe.len)
		return;
	if (stream->keyframe.len > MAX_KEYFRAME_BYTES ||
	    !chunk_unpack(&stream->compressor, chunk, stored, &stream->keyframe)) {
		note_damage(stream);
		return;
	}
	if (!(chunk->flags & CHUNK_LAST))
		return;
	model = keyframe_load(stream->keyframe.data, stream->keyframe.len);
	buf_free(&stream->keyframe);
	if (model)
		adopt(stream, model, chunk);
	else
		note_damage(stream);
}

/* Returns how many of the bytes it has used. */
static size_t read_chunks(struct stream *stream, const char *bytes, size_t len)
{
	size_t used = 0;
	struct chunk chunk;

	while (len - used >= CHUNK_HEADER_BYTES) {
		const char *stored = bytes + used + CHUNK_HEADER_BYTES;

		if (!chunk_parse_header(bytes + used, &chunk)) {
			note_damage(stream);
			used++;
			continue;
		}
		if (len - used - CHUNK_HEADER_BYTES < chunk.stored_bytes)
			break;
		if (chunk.kind == CHUNK_EVENTS)
			read_events(stream, &chunk, stored);
		else if (chunk.kind == CHUNK_KEYFRAME)
			read_keyframe(stream, &chunk, stored);
		used += CHUNK_HEADER_BYTES + chunk.stored_bytes;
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
	if (stream->approximate)
		return "The recording is damaged and events are missing, so the figures are "
		       "approximate.";
	if (!is_live && !stream->model->ended)
		return "The recording stops short: the job is still running, or the file was cut.";
	if (stream->damaged)
		return "Part of the recording is damaged. The figures are exact, but some instants "
		       "are missing.";
	if (!is_live && stream->start_dropped)
		return "Only the job's last state was kept, with its peaks and OOMs. Use -o to "
		       "keep every instant.";
	return NULL;
}
