/* The records of operators, and what any other means for them. For apply.c. */
#ifndef MEMTOP_MODEL_OP_APPLY_H
#define MEMTOP_MODEL_OP_APPLY_H

#include "model/model.h"

void op_begin(struct model *model, struct process *process, const struct event *event);
void op_end(struct model *model, struct process *process, const struct event *event);
void op_access(struct model *model, struct process *process, const struct event *event);
void op_launch(struct model *model, struct process *process, const struct event *event);
void op_kernel_run(struct model *model, struct process *process, const struct event *event);
void op_watch(struct model *model, struct process *process, const struct event *event);

/* After every event, once the model has operators. */
void op_follow(struct model *model, enum record_type type, const struct event *event);

#endif
