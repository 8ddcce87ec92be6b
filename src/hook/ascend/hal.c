/*
 * The driver's memory calls. A free is reported before it happens and an allocation after, so that
 * another thread's reuse of an address never overtakes it.
 */
#include <stddef.h>

#include "hook/ascend/decode.h"
#include "hook/ascend/device.h"
#include "hook/ascend/hal.h"
#include "hook/ascend/mstx.h"
#include "hook/driver.h"

HOOK_EXPORT int halMemAlloc(void **out, unsigned long long size, unsigned long long flag);
HOOK_EXPORT int halMemFree(void *addr);
HOOK_EXPORT int halMemCreate(void **out, size_t size, const struct drv_mem_prop *prop,
			     uint64_t flag);
HOOK_EXPORT int halMemRelease(void *handle);
HOOK_EXPORT int halMemRetainAllocationHandle(void **out, void *addr);
HOOK_EXPORT int halMemMap(void *addr, size_t size, size_t offset, void *handle, uint64_t flag);
HOOK_EXPORT int halMemUnmap(void *addr);

/* A free names no device. It is most likely the one that this thread last allocated on. */
static HOOK_THREAD_LOCAL uint16_t last_device;

static int finish_allocation(struct wire_event *event, void *const *out, int status)
{
	if (status == 0 && out) {
		event->type = WIRE_DRIVER_ALLOC;
		event->addr = (uintptr_t)*out;
		hook_report(event, REPORT_STACKS);
	}
	driver_call_end(status);
	if (status == 0) {
		last_device = event->device;
		mstx_look_for_rival();
		driver_sample(event->device, ascend_query_memory, SAMPLE_DRIVER_EVENT);
	} else if (status == DRV_ERROR_OUT_OF_MEMORY) {
		/* First, so that the figures which the failure freezes are of this instant. */
		driver_sample(event->device, ascend_query_memory, SAMPLE_NOW);
		event->type = WIRE_DRIVER_FAILURE;
		event->aux = status;
		hook_report(event, REPORT_STACKS | REPORT_URGENT);
	}
	return status;
}

static int give_back(int (*real)(void *), enum wire_type type, void *addr)
{
	struct wire_event event = { .type = type, .addr = (uintptr_t)addr };
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(addr);
	hook_report(&event, REPORT_STACKS);
	status = real(addr);
	driver_call_end(status);
	if (status == 0)
		driver_sample(last_device, ascend_query_memory, SAMPLE_DRIVER_EVENT);
	return status;
}

int halMemAlloc(void **out, unsigned long long size, unsigned long long flag)
{
	__auto_type real = DRIVER_REAL(halMemAlloc);
	struct wire_event event = { .size = size };

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!ascend_decode_flag(flag, ascend_runs_on_device, &event) ||
	    !driver_call_begin(event.device))
		return real(out, size, flag);
	return finish_allocation(&event, out, real(out, size, flag));
}

int halMemFree(void *addr)
{
	return give_back(DRIVER_REAL(halMemFree), WIRE_DRIVER_FREE, addr);
}

int halMemCreate(void **out, size_t size, const struct drv_mem_prop *prop, uint64_t flag)
{
	__auto_type real = DRIVER_REAL(halMemCreate);
	struct wire_event event = { .size = size };

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!ascend_decode_prop(prop, &event) || !driver_call_begin(event.device))
		return real(out, size, prop, flag);
	return finish_allocation(&event, out, real(out, size, prop, flag));
}

int halMemRelease(void *handle)
{
	return give_back(DRIVER_REAL(halMemRelease), WIRE_HANDLE_RELEASE, handle);
}

int halMemRetainAllocationHandle(void **out, void *addr)
{
	__auto_type real = DRIVER_REAL(halMemRetainAllocationHandle);
	struct wire_event event = { .type = WIRE_HANDLE_RETAIN };
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(out, addr);
	status = real(out, addr);
	if (status == 0 && out) {
		event.addr = (uintptr_t)*out;
		hook_report(&event, 0);
	}
	return driver_call_end(status);
}

int halMemMap(void *addr, size_t size, size_t offset, void *handle, uint64_t flag)
{
	__auto_type real = DRIVER_REAL(halMemMap);
	struct wire_event event = {
		.type = WIRE_MAP,
		.addr = (uintptr_t)addr,
		.size = size,
		.aux = (uintptr_t)handle,
	};
	int status;

	if (!real)
		return DRV_ERROR_NOT_SUPPORT;
	if (!driver_call_begin(DEVICE_UNKNOWN))
		return real(addr, size, offset, handle, flag);
	status = real(addr, size, offset, handle, flag);
	if (status == 0)
		hook_report(&event, 0);
	return driver_call_end(status);
}

int halMemUnmap(void *addr)
{
	return give_back(DRIVER_REAL(halMemUnmap), WIRE_UNMAP, addr);
}
