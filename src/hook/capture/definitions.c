#include "hook/capture/definitions.h"

#include "hook/capture/scratch.h"
#include "hook/capture/unload.h"
#include "ipc/wire.h"

#define MIN_DEPTH 4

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
	return capture;
}

/* Relaxed throughout: the counter only has to hand out each number once. */
uint32_t definitions_send(struct capture *capture, _Atomic uint32_t *last, const void *record,
			  size_t bytes, uint32_t *id)
{
	uint32_t taken = atomic_load_explicit(last, memory_order_relaxed);

	do {
		if (taken + 1 >= WIRE_MAX_ID)
			return 0;
	} while (!atomic_compare_exchange_weak_explicit(
		last, &taken, taken + 1, memory_order_relaxed, memory_order_relaxed));
	*id = ++taken;
	if (capture->send(record, bytes))
		return taken;
	/* Hand it back, or a ring that stays full would use up every id. */
	atomic_compare_exchange_strong_explicit(last, &taken, taken - 1, memory_order_relaxed,
						memory_order_relaxed);
	return 0;
}
