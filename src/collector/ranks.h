/*
 * Which rank each process works for. The environment says, but it is inherited: a worker has its
 * parent's rank with good reason, and a launcher such as torchrun has its node's by accident.
 */
#ifndef MEMTOP_COLLECTOR_RANKS_H
#define MEMTOP_COLLECTOR_RANKS_H

#include "collector/members.h"

/* Tells the journal of every rank that has changed. Cheap if no process has. */
void ranks_settle(struct members *members);

#endif
