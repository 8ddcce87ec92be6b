/*
 * Keeps a long run's model small. Stacks that hold nothing and have long been idle become
 * "(other)", and old ended processes become one, with every total kept. What a peak, an incident or
 * a snapshot shows is never folded. Tallies get new ids.
 */
#ifndef MEMTOP_MODEL_FOLD_H
#define MEMTOP_MODEL_FOLD_H

#include "model/model.h"

/* For the model's own files. process is NULL. */
void fold(struct model *model, struct process *process, const struct event *event);

#endif
