/* Memory that the driver keeps for a pool of its own. Only its size is known, and no address. */
#ifndef MEMTOP_MODEL_BACKING_H
#define MEMTOP_MODEL_BACKING_H

#include "model/model.h"

void backing_resize(struct model *model, struct process *process, const struct event *event);

#endif
