/* The job's socket: takes each peer's hello, and hands it to the members or the viewers. */
#ifndef MEMTOP_COLLECTOR_DOOR_H
#define MEMTOP_COLLECTOR_DOOR_H

#include "collector/members.h"

struct door;

/* Takes over listener. */
struct door *door_new(struct event_base *base, int listener, const char *path,
		      struct members *members);

/* Lets in all who are waiting. The event loop does so too, but a drain must not come first. */
void door_admit(struct door *door);

/* Answers those who asked for a report before told_ns, or have waited long enough for that. */
void door_answer_glances(struct door *door, uint64_t told_ns);

/* Answers who is left, and removes the socket. Accepts NULL. */
void door_free(struct door *door);

#endif
