#include "hook/driver.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "ipc/clock.h"

#define SAMPLE_COST_SHARE 200 /* queries take at most half a percent of the time */
#define SAMPLE_IDLE_NS (100 * MILLISECOND)
#define SAMPLE_SLOTS 64

static HOOK_THREAD_LOCAL bool in_driver;

/* Relaxed, as they only pace and count. But pid publishes the rest to driver_sample_all(). */
static _Atomic uint64_t call_count;
static struct sampled {
	_Atomic uint64_t next_ns;
	_Atomic uint16_t device;
	_Atomic pid_t pid; /* a forked child has not opened its parent's devices */
	_Atomic(device_query_fn *) query;
} sampled[DEVICE_KIND_COUNT * SAMPLE_SLOTS];

static bool begin_call(uint16_t device, bool is_quiet)
{
	struct wire_event event = { .type = WIRE_CALL_BEGIN, .device = device, .aux = is_quiet };

	if (in_driver)
		return false;
	in_driver = true;
	hook_report(&event, 0);
	return true;
}

bool driver_call_begin(uint16_t device)
{
	return begin_call(device, false);
}

bool driver_call_begin_quiet(void)
{
	return begin_call(DEVICE_UNKNOWN, true);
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

bool driver_gauge_is_news(struct gauge *gauge, uint64_t bytes)
{
	uint64_t calls = atomic_load_explicit(&call_count, memory_order_relaxed);

	if (atomic_load_explicit(&gauge->bytes, memory_order_relaxed) == bytes &&
	    atomic_load_explicit(&gauge->calls, memory_order_relaxed) == calls)
		return false;
	atomic_store_explicit(&gauge->bytes, bytes, memory_order_relaxed);
	atomic_store_explicit(&gauge->calls, calls, memory_order_relaxed);
	return true;
}

/* FNV-1a. */
uint64_t driver_token(const void *bytes, size_t len)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < len; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

void driver_sample(uint16_t device, device_query_fn *query, enum sample_reason reason)
{
	struct sampled *slot = &sampled[device_kind(device) % DEVICE_KIND_COUNT * SAMPLE_SLOTS +
					device_index(device) % SAMPLE_SLOTS];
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
	atomic_store_explicit(&slot->device, device, memory_order_relaxed);
	atomic_store_explicit(&slot->query, query, memory_order_relaxed);
	atomic_store_explicit(&slot->pid, getpid(), memory_order_release);
	answered = query(device_index(device), &event.size, &event.addr);
	errno = saved_errno;
	if (answered && !event.size)
		return;
	end_ns = clock_now_ns();
	/* The cap is for a query that only seemed slow because the thread lost the processor. */
	due_ns = answered ? (end_ns - event.aux) * SAMPLE_COST_SHARE : SECOND;
	atomic_store_explicit(next_ns, end_ns + (due_ns < SECOND ? due_ns : SECOND),
			      memory_order_relaxed);
	event.flags = answered ? 0 : SAMPLE_MISSING;
	hook_report(&event, reason == SAMPLE_NOW ? REPORT_URGENT : 0);
}

void driver_sample_all(void)
{
	pid_t pid = getpid();

	for (const struct sampled *slot = sampled;
	     slot < sampled + sizeof(sampled) / sizeof(sampled[0]); slot++)
		if (atomic_load_explicit(&slot->pid, memory_order_acquire) == pid)
			driver_sample(atomic_load_explicit(&slot->device, memory_order_relaxed),
				      atomic_load_explicit(&slot->query, memory_order_relaxed),
				      SAMPLE_NOW);
}
