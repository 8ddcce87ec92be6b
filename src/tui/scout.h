/* Reads instants from a recording on a thread of its own, so that keys never wait for one. */
#ifndef MEMTOP_TUI_SCOUT_H
#define MEMTOP_TUI_SCOUT_H

#include "store/seeker.h"
#include "tui/cursor.h"

struct scout;

/*
 * Takes over the seeker. Given none, it opens the path, which a running job is writing. NULL if the
 * system has no thread or descriptor to spare.
 */
struct scout *scout_new(struct seeker *seeker, const char *path);
void scout_free(struct scout *scout); /* accepts NULL */

/* Gives up the seek that is under way. Within that microsecond it stops at the goal, if any. */
void scout_ask(struct scout *scout, uint64_t time_ns, struct when goal);

/* Readable when there is something to take. */
int scout_fd(const struct scout *scout);

/* The newest answer, which becomes the caller's. False if there is none. */
bool scout_take(struct scout *scout, struct finding *finding);

/* Where the recording starts by now. */
uint64_t scout_earliest_ns(struct scout *scout);

#endif
