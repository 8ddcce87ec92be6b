/* Watches the job from outside, through /proc: who is alive, who is new, and RSS. */
#ifndef MEMTOP_COLLECTOR_POLLER_H
#define MEMTOP_COLLECTOR_POLLER_H

#include "collector/members.h"

struct poller;

/* A process belongs to the job if its environment names socket_path, or none and its parent's does.
 */
struct poller *poller_new(struct members *members, const char *socket_path);
void poller_free(struct poller *poller);

/* Applies the answers that have come, and asks again if it is time. Never waits. */
void poller_step(struct poller *poller, uint64_t now_ns);

/* From now on looks often, and for new processes every time: the launcher is waiting. */
void poller_hurry(struct poller *poller, bool hurry);

/* When the last conclusive search for new processes began. */
uint64_t poller_searched_ns(const struct poller *poller);

#endif
