/* What is polled rather than reported: a whole device's figures, RSS, mapped files. */
#ifndef MEMTOP_MODEL_SAMPLE_H
#define MEMTOP_MODEL_SAMPLE_H

#include "model/model.h"

/* For the model's own files. process is NULL for the first four. */
void sample_device(struct model *model, struct process *process, const struct event *event);
void sample_others(struct model *model, struct process *process, const struct event *event);
void sample_contexts(struct model *model, struct process *process, const struct event *event);
void sample_stranger(struct model *model, struct process *process, const struct event *event);
void sample_rss(struct model *model, struct process *process, const struct event *event);
void sample_resident(struct model *model, struct process *process, const struct event *event);
void sample_mapped_file(struct model *model, struct process *process, const struct event *event);

/* The last answer about the device's free memory no longer holds. */
void sample_expire(struct model *model, unsigned device);

#endif
