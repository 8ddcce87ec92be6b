/* The job's socket: takes each peer's hello, and hands the peer to whoever serves its role. */
#ifndef MEMTOP_COLLECTOR_DOOR_H
#define MEMTOP_COLLECTOR_DOOR_H

#include "collector/collector.h"
#include "collector/launchers.h"

struct control;
struct door;

/* Takes over config's listener. */
struct door *door_new(const struct collector_config *config, struct launchers *launchers,
		      struct control *control);

/* Lets in all who are waiting. The event loop does so too, but a drain must not come first. */
void door_admit(struct door *door);

/* Answers those who asked for a report before told_ns, or have waited long enough for that. */
void door_answer_glances(struct door *door, uint64_t told_ns);

/* Answers who is left, and removes the socket. Launchers that wait find it gone. Accepts NULL. */
void door_free(struct door *door);

#endif
