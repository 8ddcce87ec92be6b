#include "hook/capture/definitions.h"

#include "hook/capture/scratch.h"
#include "hook/capture/unload.h"

#define MIN_DEPTH 4

static void set_up(struct definitions *known, uint32_t slots, struct table_set *table,
		   unsigned bits)
{
	known->lifetime = slots / 2;
	known->table = table;
	known->bits = bits;
}

struct capture *capture_new(capture_send_fn *send, unsigned depth, bool forked)
{
	struct capture *capture = scratch_map(sizeof(*capture));

	if (!capture)
		return NULL;
	if (forked)
		unload_after_fork();
	if (depth < MIN_DEPTH)
		depth = MIN_DEPTH;
	capture->send = send;
	capture->depth = depth < WIRE_MAX_DEPTH ? depth : WIRE_MAX_DEPTH;
	capture->forked = forked;
	set_up(&capture->native_stacks, WIRE_STACK_SLOTS, capture->native_stack_table, STACK_BITS);
	set_up(&capture->python_stacks, WIRE_STACK_SLOTS, capture->python_stack_table, STACK_BITS);
	set_up(&capture->python_codes, WIRE_CODE_SLOTS, capture->python_code_table, CODE_BITS);
	return capture;
}

/* Relaxed throughout: the counter only has to hand out each number once. */
uint32_t definitions_send(struct capture *capture, struct definitions *known, uint64_t key,
			  const void *record, size_t bytes, uint32_t *id)
{
	_Atomic uint64_t *last = &known->last_serial;
	uint64_t serial;

	do {
		serial = atomic_fetch_add_explicit(last, 1, memory_order_relaxed) + 1;
		*id = (uint32_t)serial;
	} while (!*id);
	if (capture->send(record, bytes)) {
		table_put(known->table, known->bits, key, serial);
		return *id;
	}
	/* Hand it back, or a ring that stays full would age every good id. */
	atomic_compare_exchange_strong_explicit(last, &serial, serial - 1, memory_order_relaxed,
						memory_order_relaxed);
	return 0;
}
