/* SOURCE...: the nodes of one job, at one WHEN. Each function that fails has complained. */
#ifndef MEMTOP_CLI_SUBJECTS_H
#define MEMTOP_CLI_SUBJECTS_H

#include "cli/subject.h"

/* A source that could not be opened. */
struct absentee {
	const char *source;
	char *machine; /* the host that was typed, or NULL */
	char *node, *why;
};

struct subjects {
	VEC(struct subject) all; /* those that opened, in the order given */
	VEC(struct absentee) absent;
	bool share_clock; /* else every offset_ns is 0 */
};

/* True if every one opened. After false, `all` has those that did, if it makes sense to go on. */
bool subjects_open(struct subjects *subjects, char *const *sources, size_t count);
void subjects_close(struct subjects *subjects); /* also after a failure */

/*
 * Puts each at its own peak, step, mark or exit, or all at one time. For an OOM, a node that has it
 * is at its own, and the others are at the time of the earliest. NULL is the default WHEN. A node
 * that lacks the instant gets a `refusal` and no `then`; it is false if all lack it.
 */
bool subjects_look_at(struct subjects *subjects, const struct when *when);

/* Cuts the @WHEN off each SOURCE@WHEN, unless *has_when. They must agree. GO_ON or the status. */
int sources_take_when(char **sources, struct when *when, bool *has_when);

#endif
