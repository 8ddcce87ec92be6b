/* The blocks that frameworks' pools hand out. For the model's own files. */
#ifndef MEMTOP_MODEL_POOL_H
#define MEMTOP_MODEL_POOL_H

#include "model/model.h"

void pool_alloc(struct model *model, struct process *process, const struct event *event);
void pool_free(struct model *model, struct process *process, const struct event *event);
void pool_relabel(struct model *model, struct process *process, const struct event *event);
void pool_set_reserved(struct model *model, struct process *process, const struct event *event);
void pool_begin_arena(struct model *model, struct process *process, const struct event *event);
void pool_end_arena(struct model *model, struct process *process, const struct event *event);

/* Ends a block that is the whole of the range at addr. Its pool says so late, or never. */
void pool_before_driver_free(struct model *model, struct process *process, uint64_t addr);

#endif
