/* Under --heap, finds out now and then what the RSS of the job's processes consists of. */
#ifndef MEMTOP_COLLECTOR_SURVEYOR_H
#define MEMTOP_COLLECTOR_SURVEYOR_H

#include "collector/members.h"

struct surveyor;

struct surveyor *surveyor_new(struct members *members);
void surveyor_free(struct surveyor *surveyor);

/* Never waits. The model has all events from before told_ns, which may be 0. */
void surveyor_step(struct surveyor *surveyor, uint64_t now_ns, uint64_t told_ns);

#endif
