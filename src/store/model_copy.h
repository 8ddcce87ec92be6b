/* A model of its own, which goes on exactly as the original would. */
#ifndef MEMTOP_STORE_MODEL_COPY_H
#define MEMTOP_STORE_MODEL_COPY_H

#include "model/model.h"
#include "util/buf.h"

/* Ids stay the same, so what was cached by them is still good. NULL if the model is unsound. */
struct model *copy_of_model(const struct model *model);

struct model_copying {
	const struct model *model;
	bool with_blocks; /* of pools. Without them, it is for reading totals and stacks only */
	struct buf rest;
};

/*
 * The same in two steps, between which the model must not change. The second takes longest, and
 * may run on another thread while the model is being read. The first may not: saving assigns.
 */
struct model_copying model_copy_begin(const struct model *model, bool with_blocks);
struct model *model_copy_finish(struct model_copying copying);

#endif
