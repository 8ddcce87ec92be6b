/*
 * Watches which data files the job has mapped, such as a model's weights. It also notices an exec,
 * and a process that has lost the hook.
 */
#ifndef MEMTOP_COLLECTOR_MAPPER_H
#define MEMTOP_COLLECTOR_MAPPER_H

#include "collector/members.h"

struct mapper;

struct mapper *mapper_new(struct members *members);
void mapper_free(struct mapper *mapper);

/* Applies an answer that has come, and asks about the next process if it is time. Never waits. */
void mapper_step(struct mapper *mapper, uint64_t now_ns);

#endif
