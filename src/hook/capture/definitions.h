/* What one capture has told the collector, and under which ids. */
#ifndef MEMTOP_HOOK_CAPTURE_DEFINITIONS_H
#define MEMTOP_HOOK_CAPTURE_DEFINITIONS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hook/capture/capture.h"
#include "hook/capture/memo.h"
#include "hook/capture/table.h"
#include "ipc/wire.h"

#define STACK_BITS 15 /* sets: half full, in 2 MiB, with every stack whose id is still good */
#define CODE_BITS 13
#define MODULE_BITS 10
#define LINE_BITS 9
#define RECENT_BITS 8

/*
 * The ids of one kind. Tables hold serial numbers, which never wrap; an id is the low half of one.
 *
 * The collector forgets an id once as many newer ones have come as it has slots. We stop using it
 * after half as many, which leaves the other half for a thread that stalls with an id in its hand.
 * One that stalls for longer still names no wrong stack, since the collector compares whole ids.
 */
struct definitions {
	_Alignas(64) _Atomic uint64_t last_serial;
	uint32_t lifetime; /* in newer definitions */
	unsigned bits;
	struct table_set *table;
};

/* An entry goes into a table only after its definition has been delivered. */
struct capture {
	capture_send_fn *send;
	unsigned depth;
	bool forked;
	atomic_bool python_status_sent;

	struct definitions native_stacks, python_stacks, python_codes;
	struct table_set recent_python_stacks[1 << RECENT_BITS]; /* by a hash that is quicker */
	_Atomic uint32_t origin_holders[WIRE_ORIGIN_SLOTS];

	struct table_set modules[1 << MODULE_BITS];
	struct table_set python_lines[1 << LINE_BITS];
	struct table_set python_code_table[1 << CODE_BITS];
	struct table_set native_stack_table[1 << STACK_BITS];
	struct table_set python_stack_table[1 << STACK_BITS];
	struct memo memo; /* of native stacks' serial numbers */
};

/* The id with that serial number, or 0 if it is no longer good. */
static inline uint32_t definitions_id(struct definitions *known, uint64_t serial)
{
	/* Relaxed: a value that is less than serial only costs a new definition. */
	uint64_t last = atomic_load_explicit(&known->last_serial, memory_order_relaxed);

	return last - serial < known->lifetime ? (uint32_t)serial : 0;
}

/* The other way round, for an id that this thread has just been given. */
static inline uint64_t definitions_serial(struct definitions *known, uint32_t id)
{
	uint64_t last = atomic_load_explicit(&known->last_serial, memory_order_relaxed);

	return id ? last - ((uint32_t)last - id) : 0;
}

/* The id that was delivered for key, or 0 if there is none that is still good. */
static inline uint32_t definitions_find(struct definitions *known, uint64_t key)
{
	return definitions_id(known, table_get(known->table, known->bits, key));
}

/* Sends a record with a new id in its field id, to be found by key. The id, or 0 if not sent. */
uint32_t definitions_send(struct capture *capture, struct definitions *known, uint64_t key,
			  const void *record, size_t bytes, uint32_t *id);

#endif
