/* A keyframe's marks, phases and steps. */
#ifndef MEMTOP_STORE_KEYFRAME_TIMELINE_H
#define MEMTOP_STORE_KEYFRAME_TIMELINE_H

#include "model/model.h"
#include "store/codec.h"

void codec_progress(struct codec *codec, struct progress *progress);
void codec_timeline(struct codec *codec, struct model *model);

#endif
