/*
 * Handles that processes pass to each other. An import takes no new memory, so it adds to no total,
 * until the owner lets go: the memory then lives on, and becomes the importer's.
 */
#ifndef MEMTOP_MODEL_SHARE_H
#define MEMTOP_MODEL_SHARE_H

#include "model/model.h"

bool share_has_owner(const struct model *model, uint64_t token);

/* The rest is for the model's own files. */
void share_export(struct model *model, struct process *process, const struct event *event);
void share_import(struct model *model, struct process *process, const struct event *event);

/* Call as a shared handle goes. True if another now owns its memory, which is then not freed. */
bool share_hand_on(struct model *model, struct process *process, const struct segment *segment);

/* The same for all that a process still owns as it ends. */
void share_hand_on_all(struct model *model, struct process *process);

/* Lists a handle under its token. Loading a keyframe needs it. */
void share_list(const struct model *model, struct process *process, const struct segment *segment);

#endif
