/* The whole model as bytes. One loaded from them goes on exactly as the one that was saved. */
#ifndef MEMTOP_STORE_KEYFRAME_H
#define MEMTOP_STORE_KEYFRAME_H

#include "model/model.h"
#include "util/buf.h"

#define MAX_KEYFRAME_BYTES ((size_t)1 << 30)

/* Appends. The model is not changed. */
void keyframe_save(struct model *model, struct buf *out);

/* NULL if the bytes make no model. */
struct model *keyframe_load(const void *bytes, size_t len);

/* All but the tallies, for a new model that has those already. False if it is unsound. */
void keyframe_save_around_tallies(struct model *model, struct buf *out);
bool keyframe_load_around_tallies(struct model *model, const struct buf *saved);

/* As keyframe_load(), but it gives up and sets *is_too_large once the model has more than
 * most_bytes. */
struct model *keyframe_load_within(const void *bytes, size_t len, size_t most_bytes,
				   bool *is_too_large);

#endif
