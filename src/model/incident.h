/* The list of OOM incidents. For the model's own files. */
#ifndef MEMTOP_MODEL_INCIDENT_H
#define MEMTOP_MODEL_INCIDENT_H

#include "model/model.h"

/* Freezes the job's figures, before the retries empty the cache. The event's device must exist. */
struct incident *incident_open(struct model *model, const struct event *failure);

/* Takes a piece that was rolled back out of the frozen figures: it was part of the request. */
void incident_forget_piece(struct incident *incident, const struct block *piece);

void incident_judge(struct model *model, struct incident *incident, enum verdict verdict);

#endif
