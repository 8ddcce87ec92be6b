/*
 * The driver calls that one process has under way. While there is one, the driver's free figure and
 * our totals may be of different instants. And a free is recorded before it happens, so one that
 * then fails has to be taken back.
 */
#ifndef MEMTOP_COLLECTOR_CALLS_H
#define MEMTOP_COLLECTOR_CALLS_H

#include "collector/journal.h"

struct call {
	uint32_t tid;
	uint16_t device;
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
};

void calls_begin(struct calls *calls, const struct event *event);

/* Call before the model sees a free, a release or an unmap. */
void calls_note_giving_back(struct calls *calls, const struct model *model, enum record_type type,
			    const struct event *event);

/* The event's aux is the call's status. */
void calls_end(struct calls *calls, struct journal *journal, const struct event *event);

/* Whether a call of this process may have changed the device at any time from since_ns on. */
bool calls_disturb(const struct calls *calls, const struct model *model, uint32_t process,
		   unsigned device, uint64_t since_ns);

#endif
