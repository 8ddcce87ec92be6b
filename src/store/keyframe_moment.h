/* What several parts of a keyframe hold: lists, tallies' values, blocks and moments. */
#ifndef MEMTOP_STORE_KEYFRAME_MOMENT_H
#define MEMTOP_STORE_KEYFRAME_MOMENT_H

#include "model/model.h"
#include "store/codec.h"

/* A list grows only as its items are read, so a false count cannot ask for absurd memory. */
static inline bool codec_has_item(struct codec *codec)
{
	return codec->out || (!codec->failed && codec_require(codec, codec->at < codec->end));
}

/* Loops over a vector's items as `item`, adding each when loading. */
/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name being declared. */
#define CODEC_EACH(codec, item, vec)                                                  \
	for (size_t at = 0, count = codec_count(codec, (vec)->count);                 \
	     at < count && codec_has_item(codec); at++)                               \
		for (__typeof__((vec)->items) item = (codec)->out ? &(vec)->items[at] \
								  : vec_add(vec);     \
		     item; item = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

void codec_value(struct codec *codec, struct tally_value *value);
void codec_pace(struct codec *codec, struct pace *pace);
void codec_usage(struct codec *codec, struct usage *usage);

/* All but its key. It must come last in a group, so that fields can be added. */
void codec_tally(struct codec *codec, struct tally *tally);

/* All but its address. These two need the model's tallies to have been loaded. */
void codec_block(struct codec *codec, const struct model *model, struct block *block);
void codec_moment(struct codec *codec, struct model *model, struct moment *moment);

#endif
