/*
 * Events in no sensible order, as after lost events or from a scribbled ring, among folds. They are
 * of NPUs, a GPU, the heap and operators at once.
 */
#ifndef MEMTOP_TESTS_WILD_JOB_H
#define MEMTOP_TESTS_WILD_JOB_H

#include "job.h"

#define WILD_STACKS 6 /* stacks 1 to 6 */

/* The model must be new. */
void wild_job_start(uint64_t seed);

/* One event. */
void wild_job_act(void);

/* A few that make sense together: an operator makes a tensor, and two more read it. */
void wild_job_operate(void);

void wild_job_end(void);

#endif
