/* What a frame is called in a flame graph. */
#ifndef MEMTOP_EXPORT_FRAME_TITLE_H
#define MEMTOP_EXPORT_FRAME_TITLE_H

#include "model/defs.h"
#include "util/buf.h"

/* "grow_cache (infer.py:88)", "at::empty", "(no frames)". id is as in a struct call_node. */
void frame_put_title(struct buf *out, const struct defs *defs, uint32_t id);

#endif
