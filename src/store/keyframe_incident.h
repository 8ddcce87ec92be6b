/* One OOM in a keyframe. */
#ifndef MEMTOP_STORE_KEYFRAME_INCIDENT_H
#define MEMTOP_STORE_KEYFRAME_INCIDENT_H

#include "model/model.h"
#include "store/codec.h"

void codec_incident(struct codec *codec, struct model *model, struct incident *incident);

#endif
