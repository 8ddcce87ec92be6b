/* A keyframe's tallies. A large job has hundreds of thousands, most of them alike and idle. */
#ifndef MEMTOP_STORE_KEYFRAME_TALLIES_H
#define MEMTOP_STORE_KEYFRAME_TALLIES_H

#include "model/model.h"
#include "store/codec.h"

void codec_tallies(struct codec *codec, struct model *model);

/* Loads those of formats 1 to 3, which are a group each. */
void load_old_tallies(struct codec *codec, struct model *model);

#endif
