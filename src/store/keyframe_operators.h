#ifndef MEMTOP_STORE_KEYFRAME_OPERATORS_H
#define MEMTOP_STORE_KEYFRAME_OPERATORS_H

#include "model/model.h"
#include "store/codec.h"

/* It needs the devices and the processes to have been loaded. */
void codec_operators(struct codec *codec, struct model *model);

#endif
