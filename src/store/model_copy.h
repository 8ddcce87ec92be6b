/* A model of its own, which goes on exactly as the original would. */
#ifndef MEMTOP_STORE_MODEL_COPY_H
#define MEMTOP_STORE_MODEL_COPY_H

#include "model/model.h"

/* Ids stay the same, so what was cached by them is still good. NULL if the model is unsound. */
struct model *copy_of_model(const struct model *model);

/* The same without the blocks of pools. It is for reading totals and stacks only. */
struct model *copy_of_totals(const struct model *model);

#endif
