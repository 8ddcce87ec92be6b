#include "hook/cuda/device.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hook/cuda/nvml.h"
#include "hook/cuda/query.h"
#include "hook/host/cover.h"
#include "hook/ops/ops.h"
#include "hook/scan.h"
#include "ipc/nvtx.h"

/* Release and acquire: a card's identity is in the ring before any event that names it. */
static _Atomic uint16_t devices[CUDA_MAX_ORDINALS];

/* Relaxed: the values are all there is. */
static atomic_bool is_exiting;
static _Atomic pid_t identifier;

static void note_exit(void)
{
	atomic_store_explicit(&is_exiting, true, memory_order_relaxed);
}

bool cuda_is_exiting(void)
{
	return atomic_load_explicit(&is_exiting, memory_order_relaxed);
}

bool cuda_is_inherited(void)
{
	return atomic_load_explicit(&identifier, memory_order_relaxed) != getpid();
}

/* For a machine with no NVML. The collector mends by UUID what two ranks then disagree on. */
static void guess_indexes(unsigned *indexes, int count)
{
	const char *list = getenv("CUDA_VISIBLE_DEVICES");
	uint64_t index;
	int listed = 0;

	while (list && listed < count && scan_number(&list, &index) && index < DEVICE_FIRST_SLICE) {
		indexes[listed++] = index;
		list += strspn(list, ", ");
	}
	for (int i = 0; listed < count && i < count; i++)
		indexes[i] = i;
}

static void report_identity(uint16_t device, const struct cuda_uuid *uuid)
{
	struct wire_event event = { .type = WIRE_DEVICE_IDENTITY, .device = device };

	memcpy(&event.addr, uuid->bytes, sizeof(event.addr));
	memcpy(&event.size, uuid->bytes + sizeof(event.addr), sizeof(event.size));
	hook_report(&event, REPORT_URGENT);
}

/*
 * At the first event rather than at load, since each worker sets the variable for itself. Threads
 * that race all do it, as one that waited might hold the loader's lock.
 */
static void identify_all(void)
{
	struct cuda_uuid uuids[CUDA_MAX_ORDINALS] = { 0 };
	bool has_uuid[CUDA_MAX_ORDINALS];
	unsigned indexes[CUDA_MAX_ORDINALS];
	int count, saved_errno = errno;

	if (!cuda_ask_device_count(&count))
		return;
	count = count < CUDA_MAX_ORDINALS ? count : CUDA_MAX_ORDINALS;
	for (int i = 0; i < count; i++)
		has_uuid[i] = cuda_ask_uuid(i, &uuids[i]);
	guess_indexes(indexes, count);
	cover_begin();
	nvml_number(uuids, indexes, count);
	cover_end();
	/* The runtime has registered its own by now, so this one runs first. */
	atexit(note_exit);
	atomic_store_explicit(&identifier, getpid(), memory_order_relaxed);
	for (int i = 0; i < CUDA_MAX_ORDINALS; i++) {
		uint16_t device =
			i < count ? device_id(DEVICE_KIND_CUDA, indexes[i]) : DEVICE_UNKNOWN;

		if (i < count && has_uuid[i])
			report_identity(device, &uuids[i]);
		atomic_store_explicit(&devices[i], device, memory_order_release);
	}
	if (nvtx_is_taken())
		ops_notice("Another tool owns " ENV_NVTX
			   ", and gets NVTX's marks and ranges. Unset it to see them here.");
	errno = saved_errno;
}

uint16_t cuda_device_of_ordinal(int ordinal)
{
	uint16_t device;

	if (ordinal < 0 || ordinal >= CUDA_MAX_ORDINALS)
		return DEVICE_UNKNOWN;
	device = atomic_load_explicit(&devices[ordinal], memory_order_acquire);
	if (device)
		return device;
	identify_all();
	device = atomic_load_explicit(&devices[ordinal], memory_order_acquire);
	return device ? device : DEVICE_UNKNOWN;
}

uint16_t cuda_current_device(void)
{
	int ordinal;

	return cuda_ask_current_ordinal(&ordinal) ? cuda_device_of_ordinal(ordinal)
						  : DEVICE_UNKNOWN;
}

static bool query_memory(unsigned index, uint64_t *capacity, uint64_t *free_bytes)
{
	*capacity = 0;
	return cuda_current_device() != device_id(DEVICE_KIND_CUDA, index) ||
	       cuda_ask_memory(capacity, free_bytes);
}

void cuda_sample(uint16_t device, enum sample_reason reason)
{
	if (!cuda_is_exiting())
		driver_sample(device, query_memory, reason);
}
