/* Which context of one process each piece of its memory would end with. */
#ifndef MEMTOP_COLLECTOR_CONTEXTS_H
#define MEMTOP_COLLECTOR_CONTEXTS_H

#include "collector/journal.h"

/* All zero is empty. */
struct contexts {
	struct table belongings; /* some of which have been freed since */
	size_t count_at_sweep;
};

/* Tells the journal of an allocation or a registration, whose aux is its context, or 0. */
void contexts_add(struct contexts *contexts, struct journal *journal, enum record_type type,
		  struct event event);

/* Frees all that belongs to the context at the event's addr. */
void contexts_end(struct contexts *contexts, struct journal *journal, struct event event);

#endif
