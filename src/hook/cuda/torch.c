/*
 * PyTorch's caching allocator, which tells its profiler of every block whether or not one is
 * running. It holds its device's lock meanwhile, so a device's events come in order.
 */
#include "hook/cuda/torch.h"

#include "hook/cuda/device.h"
#include "hook/scan.h"
#include "hook/symbol.h"

#define TORCH_LIBRARY "libc10.so"
#define TORCH_DEVICE_CUDA 1
#define SEGMENT_ROUNDING (UINT64_C(2) << 20)
#define STATED_ERROR ((UINT64_C(1) << 30) / 100) /* of a size in a message */
#define NO_LIMIT (UINT64_C(1) << 60)

struct torch_device {
	uint8_t type, index; /* an index of -1 is past every ordinal */
};

/* c10::reportMemoryUsageToProfiler and c10::reportOutOfMemoryToProfiler */
HOOK_EXPORT void _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(void *addr, int64_t size,
								       size_t allocated,
								       size_t reserved,
								       struct torch_device where);
HOOK_EXPORT void _ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE(int64_t size, size_t allocated,
								     size_t reserved,
								     struct torch_device where);

/* The request that this thread's allocator has given up on, and is about to throw for. */
static HOOK_THREAD_LOCAL struct {
	uint64_t size;
	int ordinal;
} refused;

static void report_reserved(int ordinal, uint16_t device, uint64_t bytes)
{
	static struct gauge sent[CUDA_MAX_ORDINALS];
	struct wire_event event = {
		.type = WIRE_RESERVED, .source = SOURCE_TORCH_CACHE, .device = device, .size = bytes
	};

	if (driver_gauge_is_news(&sent[ordinal], bytes) && !cuda_is_inherited())
		hook_report(&event, 0);
}

/* A ROCm build says CUDA too, and has no such driver. */
static uint16_t followed_device(struct torch_device where)
{
	uint16_t device = where.type == TORCH_DEVICE_CUDA && hook_wants(FEATURE_POOLS)
				  ? cuda_device_of_ordinal(where.index)
				  : DEVICE_UNKNOWN;

	return hook_watches(device) ? device : DEVICE_UNKNOWN;
}

void _ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(void *addr, int64_t size,
							   size_t allocated, size_t reserved,
							   struct torch_device where)
{
	__auto_type real =
		SYMBOL_REAL(_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE, TORCH_LIBRARY);
	struct wire_event event = {
		.type = size > 0 ? WIRE_BLOCK_ALLOC : WIRE_BLOCK_FREE,
		.source = SOURCE_TORCH_CACHE,
		.device = followed_device(where),
		.addr = (uintptr_t)addr,
		.size = size > 0 ? size : 0,
	};

	if (event.device != DEVICE_UNKNOWN) {
		report_reserved(where.index, event.device, reserved);
		hook_report(&event, size > 0 ? REPORT_STACKS : REPORT_IF_CONNECTED);
	}
	if (real)
		real(addr, size, allocated, reserved, where);
}

/* Its exception follows, and has the limit. */
void _ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE(int64_t size, size_t allocated,
							 size_t reserved, struct torch_device where)
{
	__auto_type real =
		SYMBOL_REAL(_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE, TORCH_LIBRARY);

	if (where.type == TORCH_DEVICE_CUDA) {
		refused.size = size;
		refused.ordinal = where.index;
	}
	if (real)
		real(size, allocated, reserved, where);
}

/* The size that follows the label, perhaps on the next line and after a colon. */
static bool read_after(const char *message, const char *label, uint64_t *bytes, uint8_t *flags)
{
	const char *at = strstr(message, label);

	if (!at)
		return false;
	at += strlen(label);
	at += strspn(at, " :\n");
	return scan_size(&at, bytes, flags);
}

/* "... is free. 8.00 GiB allowed; Of the ..." */
static void read_allowance(const char *message, struct wire_event *event)
{
	const char *at = strstr(message, " allowed;");

	for (int spaces = 0; at && at > message && (at[-1] != ' ' || ++spaces < 2);)
		at--;
	if (at)
		scan_size(&at, &event->aux, &event->flags);
}

/* The message has the size of the segment, which for a large block is its own, rounded up. */
static void read_request(const char *message, struct wire_event *event)
{
	uint64_t rounded =
		(refused.size + SEGMENT_ROUNDING - 1) / SEGMENT_ROUNDING * SEGMENT_ROUNDING;
	uint8_t flags = 0;

	if (!read_after(message, "Tried to allocate", &event->size, &flags) &&
	    !read_after(message, "Requested size", &event->size, &flags))
		event->size = 0;
	if (refused.size && event->size <= rounded + (flags ? STATED_ERROR : 0))
		event->size = rounded;
	else
		event->flags |= flags;
}

static bool decode_cached(const char *message, struct wire_event *event)
{
	if (!scan_skip(&message, "CUDA out of memory."))
		return false;
	read_request(message, event);
	read_allowance(message, event);
	event->source = SOURCE_TORCH_CACHE;
	event->device =
		refused.size ? cuda_device_of_ordinal(refused.ordinal) : cuda_current_device();
	refused.size = 0;
	return event->size;
}

/* Under backend:cudaMallocAsync, which tells the profiler nothing. */
static bool decode_ordered(const char *message, struct wire_event *event)
{
	uint64_t ordinal, limit;
	uint8_t flags = 0;

	if (!scan_skip(&message, "Allocation on device ") || !scan_number(&message, &ordinal) ||
	    ordinal >= CUDA_MAX_ORDINALS ||
	    !read_after(message, "\nRequested", &event->size, &event->flags))
		return false;
	if (read_after(message, "memory fraction)", &limit, &flags) && limit < NO_LIMIT) {
		event->aux = limit;
		event->flags |= flags;
	}
	event->source = SOURCE_STREAM_ORDERED;
	event->device = cuda_device_of_ordinal((int)ordinal);
	return true;
}

void cuda_torch_report_error(const char *message)
{
	struct wire_event event = { .type = WIRE_REFUSAL };

	if ((!decode_cached(message, &event) && !decode_ordered(message, &event)) ||
	    event.device == DEVICE_UNKNOWN)
		return;
	cuda_sample(event.device, SAMPLE_NOW);
	hook_report(&event, REPORT_STACKS | REPORT_URGENT);
}
