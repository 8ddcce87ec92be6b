/* A keyframe's tables of blocks and of segments. The model must have its tallies already. */
#ifndef MEMTOP_STORE_KEYFRAME_BLOCKS_H
#define MEMTOP_STORE_KEYFRAME_BLOCKS_H

#include "model/model.h"
#include "store/codec.h"

/* What the tallies of a table's blocks must be, for the model to be safe with them. */
struct block_rule {
	uint32_t process;
	enum tally_kind kind;
	int source; /* -1 for any */
};

/* One after another, in no order. */
void codec_blocks(struct codec *codec, struct model *model, struct table *table,
		  struct block_rule rule);

/* By column and by rising address, which takes a quarter of the room. Not for segments. */
void codec_many_blocks(struct codec *codec, struct model *model, struct table *table,
		       struct block_rule rule);

#endif
