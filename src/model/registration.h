/*
 * Host memory that the job had already, and the driver has pinned. It counts as pinned memory, but
 * no byte twice: torch_npu registers buffers that are pinned to begin with, and users do tensors.
 */
#ifndef MEMTOP_MODEL_REGISTRATION_H
#define MEMTOP_MODEL_REGISTRATION_H

#include "model/model.h"

/* For the model's own files. */
void registration_begin(struct model *model, struct process *process, const struct event *event);
void registration_end(struct model *model, struct process *process, const struct event *event);

#endif
