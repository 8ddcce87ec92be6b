/* The ids of thread origins. A thread may sleep for days, so it holds its id and ids do not age. */
#include "hook/capture/capture.h"

#include "hook/capture/definitions.h"

/* The lowest, so that the collector's map is as long as the most threads that lived at once. */
static uint32_t take_free_id(struct capture *capture)
{
	for (uint32_t id = 1; id < WIRE_ORIGIN_SLOTS; id++) {
		_Atomic uint32_t *holders = &capture->origin_holders[id];
		uint32_t none = 0;

		/* Acquire, with the release below: the last holder's events precede our record. */
		if (!atomic_load_explicit(holders, memory_order_relaxed) &&
		    atomic_compare_exchange_strong_explicit(holders, &none, 1, memory_order_acquire,
							    memory_order_relaxed))
			return id;
	}
	return 0;
}

uint32_t capture_origin(struct capture *capture, uint32_t parent)
{
	struct wire_origin record = { .type = WIRE_ORIGIN, .parent = parent };

	record.python_stack = capture_python(capture);
	record.id = record.python_stack ? take_free_id(capture) : 0;
	if (!record.id || capture->send(&record, sizeof(record)))
		return record.id;
	capture_origin_release(capture, record.id);
	return 0;
}

void capture_origin_share(struct capture *capture, uint32_t id)
{
	/* Relaxed: the caller's own hold keeps the id from changing hands. */
	atomic_fetch_add_explicit(&capture->origin_holders[id], 1, memory_order_relaxed);
}

void capture_origin_release(struct capture *capture, uint32_t id)
{
	/* Release pairs with take_free_id(). */
	atomic_fetch_sub_explicit(&capture->origin_holders[id], 1, memory_order_release);
}
