/* Which definitions are still needed, so that the collector can have the rest forgotten. */
#ifndef MEMTOP_MODEL_REACH_H
#define MEMTOP_MODEL_REACH_H

#include "model/model.h"

struct reach {
	const struct defs *defs;
	VEC(bool) needed[DEF_KIND_COUNT]; /* by id */
};

/* Starts with all that the model itself refers to. */
void reach_begin(struct reach *reach, const struct model *model);

/* Adds a definition and all that it refers to. Any id will do. */
void reach_add(struct reach *reach, enum def_kind kind, uint32_t id);

/* Adds the source lines of the files that are needed. Nothing may be added afterwards. */
void reach_finish(struct reach *reach);

void reach_free(struct reach *reach);

#endif
