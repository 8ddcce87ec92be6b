/* The part of a keyframe that is ordinary records: definitions, the job and its processes. */
#ifndef MEMTOP_STORE_KEYFRAME_DEFS_H
#define MEMTOP_STORE_KEYFRAME_DEFS_H

#include "model/model.h"
#include "store/codec.h"

/* Returns whether they are in columns, as they, tallies and blocks are from format 4 on. */
bool codec_definitions(struct codec *codec, struct model *model);

#endif
