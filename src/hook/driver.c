#include "hook/driver.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "ipc/clock.h"

#define SAMPLE_COST_SHARE 200 /* queries take at most half a percent of the time */
#define SAMPLE_IDLE_NS (100 * MILLISECOND)
#define SAMPLE_SLOTS 64

static HOOK_THREAD_LOCAL bool in_driver;

/* All relaxed: they pace and count, and publish nothing. */
static _Atomic uint64_t call_count;
static struct sampled {
	_Atomic uint64_t next_ns;
	_Atomic uint16_t device;
	_Atomic pid_t pid; /* a forked child has not opened its parent's devices */
	_Atomic(device_query_fn *) query;
} sampled[SAMPLE_SLOTS];

bool driver_call_begin(uint16_t device)
{
	struct wire_event event = { .type = WIRE_CALL_BEGIN, .device = device };

	if (in_driver)
		return false;
	in_driver = true;
	hook_report(&event, 0);
	return true;
}

int driver_call_end(int status)
{
	struct wire_event event = { .type = WIRE_CALL_END, .aux = (uint32_t)status };

	atomic_fetch_add_explicit(&call_count, 1, memory_order_relaxed);
	hook_report(&event, 0);
	in_driver = false;
	return status;
}

bool driver_is_in_call(void)
{
	return in_driver;
}

uint64_t driver_call_count(void)
{
	return atomic_load_explicit(&call_count, memory_order_relaxed);
}

void driver_sample(uint16_t device, device_query_fn *query, enum sample_reason reason)
{
	struct sampled *slot = &sampled[device_index(device) % SAMPLE_SLOTS];
	_Atomic uint64_t *next_ns = &slot->next_ns;
	uint64_t due_ns = atomic_load_explicit(next_ns, memory_order_relaxed), end_ns;
	struct wire_event event = { .type = WIRE_DEVICE_SAMPLE, .device = device };
	int saved_errno = errno;
	bool answered;

	if (device_kind(device) == DEVICE_KIND_HOST || device == DEVICE_UNKNOWN ||
	    !hook_is_connected() || !hook_watches(device))
		return;
	/* Pool events are the hot path, and the coarse clock is several times cheaper. */
	if (reason == SAMPLE_POOL_EVENT &&
	    clock_ns(CLOCK_MONOTONIC_COARSE) < due_ns + SAMPLE_IDLE_NS)
		return;
	event.aux = clock_now_ns();
	if (reason != SAMPLE_NOW && event.aux < due_ns)
		return;
	atomic_store_explicit(&slot->pid, getpid(), memory_order_relaxed);
	atomic_store_explicit(&slot->device, device, memory_order_relaxed);
	atomic_store_explicit(&slot->query, query, memory_order_relaxed);
	answered = query(device_index(device), &event.size, &event.addr);
	end_ns = clock_now_ns();
	/* The cap is for a query that only seemed slow because the thread lost the processor. */
	due_ns = answered ? (end_ns - event.aux) * SAMPLE_COST_SHARE : SECOND;
	atomic_store_explicit(next_ns, end_ns + (due_ns < SECOND ? due_ns : SECOND),
			      memory_order_relaxed);
	event.flags = answered ? 0 : SAMPLE_MISSING;
	hook_report(&event, reason == SAMPLE_NOW ? REPORT_URGENT : 0);
	errno = saved_errno;
}

void driver_sample_all(void)
{
	for (const struct sampled *slot = sampled; slot < sampled + SAMPLE_SLOTS; slot++) {
		device_query_fn *query = atomic_load_explicit(&slot->query, memory_order_relaxed);

		if (query && atomic_load_explicit(&slot->pid, memory_order_relaxed) == getpid())
			driver_sample(atomic_load_explicit(&slot->device, memory_order_relaxed),
				      query, SAMPLE_NOW);
	}
}
