#include "nodes/messages.h"

#include <stdio.h>

#include "store/keyframe.h"

struct opening *opening_new(enum errand errand, const char *source)
{
	struct opening *opening = xcalloc(1, sizeof(*opening));

	opening->errand = errand;
	snprintf(opening->source, sizeof(opening->source), "%s", source);
	return opening;
}

void codec_opening(struct codec *codec, struct opening *opening)
{
	CODEC_UNSIGNED(codec, opening->errand);
	CODEC_TEXT(codec, opening->source);
	CODEC_TEXT(codec, opening->recording);
	for (int i = 0; i < OPENING_WORDS; i++)
		CODEC_TEXT(codec, opening->words[i]);
	codec_require(codec, (unsigned)opening->errand < ERRAND_COUNT);
}

static void codec_portrait(struct codec *codec, struct portrait *portrait)
{
	struct codec_group group = codec_begin(codec);

	CODEC_UNSIGNED(codec, portrait->time_ns);
	CODEC_UNSIGNED(codec, portrait->is_live);
	CODEC_UNSIGNED(codec, portrait->is_approximate);
	CODEC_TEXT(codec, portrait->words);
	codec_end(codec, group);
}

void portrait_put(struct buf *out, struct portrait *portrait, struct model *model)
{
	struct compressor compressor = { 0 };
	struct buf raw = { 0 };

	codec_portrait(&(struct codec){ out }, portrait);
	if (!model)
		return;
	keyframe_save(model, &raw);
	preamble_put(out);
	chunk_put(&compressor, out, (struct chunk){ CHUNK_KEYFRAME, .time_ns = model->time_ns },
		  &raw);
	compressor_free(&compressor);
	buf_free(&raw);
}

struct stream *portrait_read(struct portrait *portrait, const struct parcel *parcel)
{
	struct codec codec = codec_reader(parcel->bytes, parcel->len);
	struct stream *stream = stream_new();

	*portrait = (struct portrait){ 0 };
	codec_portrait(&codec, portrait);
	if (!codec.failed && codec.at < codec.end)
		stream_feed(stream, codec.at, codec.end - codec.at);
	buf_free(&stream->input);
	if (stream->model && *portrait->words)
		stream->missing = xstrdup(portrait->words);
	if (!stream->model && !*portrait->words)
		snprintf(portrait->words, sizeof(portrait->words), UNREADABLE_ANSWER);
	return stream;
}
