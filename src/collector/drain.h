/* Empties the members' rings into the journal, merged by time. Order within a ring always wins. */
#ifndef MEMTOP_COLLECTOR_DRAIN_H
#define MEMTOP_COLLECTOR_DRAIN_H

#include "collector/members.h"

/* How long an event waits for earlier ones of other processes. */
#define DRAIN_DELAY_NS MILLISECOND

struct drained {
	size_t events;
	bool is_caught_up; /* all that happened until now_ns, less the delay, has been told */
};

/* Takes a bounded number of events, and ends each member that is gone in its turn among them. */
struct drained drain(struct members *members, uint64_t now_ns);

#endif
