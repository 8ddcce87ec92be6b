/*
 * The driver calls that one process has under way. While there is one, the driver's free figure and
 * our totals may be of different instants. And a free is recorded before it happens, so one that
 * then fails has to be taken back. One call may also give back many things: all the mappings in
 * some addresses, or all that a context held.
 */
#ifndef MEMTOP_COLLECTOR_CALLS_H
#define MEMTOP_COLLECTOR_CALLS_H

#include "collector/contexts.h"
#include "ipc/wire.h"

/* A call that gives back several things has one of these for each. */
struct call {
	uint32_t tid;
	uint16_t device;
	bool is_quiet; /* it takes nothing from the device */
	/* What it gave back, if anything, and how the model had it. */
	enum record_type gave_back;
	struct segment segment;
	struct tally_key key; /* its tally may have another id by the end of the call */
	struct range range;   /* size 0 for none */
};

/* All zero is empty. */
struct calls {
	VEC(struct call) open;
	uint64_t last_end_ns;
	struct contexts contexts;
};

void calls_free(struct calls *calls);

/* Tells the journal of it. False if the type is not one of a driver's call. */
bool calls_take(struct calls *calls, struct journal *journal, enum wire_type type,
		const struct event *event);

/* Whether a call of this process may have changed the device at any time from since_ns on. */
bool calls_disturb(const struct calls *calls, const struct model *model, uint32_t process,
		   unsigned device, uint64_t since_ns);

#endif
