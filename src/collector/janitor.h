/*
 * Decides when a long run's model is folded, and which definitions are then forgotten. Both go into
 * the stream, so every viewer stays as small as the collector.
 */
#ifndef MEMTOP_COLLECTOR_JANITOR_H
#define MEMTOP_COLLECTOR_JANITOR_H

#include "collector/members.h"

/* Cheap unless it is time. Nobody may hold an id that it does not know of: see keep_for(). */
void janitor_step(struct members *members);

#endif
