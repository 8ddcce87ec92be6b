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

/*
 * Applies a figure of the whole device that was asked for at asked_ns, and returns true, unless a
 * driver call of the job may have overlapped the query. Call it once the drain is past the answer.
 */
bool drain_offer_sample(struct members *members, unsigned device, int64_t capacity,
			int64_t free_bytes, uint64_t asked_ns);

/* Brings the model's counts of how stacks were found up to date. */
void drain_tell_captures(struct members *members);

#endif
