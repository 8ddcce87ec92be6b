/* Marks, phases and steps, whichever interface the job tells of them through. */
#ifndef MEMTOP_HOOK_PHASE_H
#define MEMTOP_HOOK_PHASE_H

#include "hook/hook.h"

/* Any text may be NULL. */
void phase_mark(enum mark_kind kind, const char *text);

/* Each gives an id for phase_end(), which is never 0. Any thread may end it. */
uint64_t phase_begin(const char *text);
uint64_t phase_begin_step(void);
void phase_end(uint64_t id);

/* Ends the step that the last such call began, and begins another. */
void phase_next_step(void);
void phase_end_step(void);

/* False while --steps leaves this part of the run without stacks. */
bool phase_wants_stacks(void);

#endif
