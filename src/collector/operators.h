/* Turns one process's operators, accesses and kernels into records. */
#ifndef MEMTOP_COLLECTOR_OPERATORS_H
#define MEMTOP_COLLECTOR_OPERATORS_H

#include "collector/journal.h"
#include "ipc/wire.h"

struct operating_thread {
	uint32_t tid;
	uint32_t depth; /* in the stream */
};

/* All zero is empty. */
struct operator_depths {
	VEC(struct operating_thread) threads; /* only those that are inside one */
};

struct translator;

static inline bool operators_handle(enum wire_type type)
{
	return type == WIRE_OP_END || type == WIRE_WATCH ||
	       (type >= WIRE_OP_BEGIN && type <= WIRE_NOTICE);
}

/* Of a type that it handles, whose text is the translator's caption. False if it is unsound. */
bool operators_take(struct translator *translator, struct event event,
		    const struct wire_event *wire);

#endif
