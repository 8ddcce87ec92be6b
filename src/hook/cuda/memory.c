/* Memory by address: on the device, managed, and pinned. */
#include "hook/cuda/calls.h"
#include "hook/cuda/library.h"
#include "hook/cuda/pools.h"
#include "hook/cuda/report.h"

int cuda_alloc(struct cuda_real real, uint64_t *out, size_t size)
{
	struct wire_event event = cuda_describe(SPACE_DEVICE, size);

	if (!driver_call_begin(event.device))
		return CUDA_REAL(cuMemAlloc_v2)(out, size);
	return cuda_finish_allocation(&event, out, CUDA_REAL(cuMemAlloc_v2)(out, size));
}

int cuda_alloc_pitched(struct cuda_real real, uint64_t *out, size_t *pitch, size_t width,
		       size_t height, unsigned element_bytes)
{
	struct wire_event event = cuda_describe(SPACE_DEVICE, 0);
	bool is_watched = driver_call_begin(event.device);
	int status = CUDA_REAL(cuMemAllocPitch_v2)(out, pitch, width, height, element_bytes);

	if (!is_watched)
		return status;
	if (__builtin_mul_overflow(status == 0 && pitch ? *pitch : width, height, &event.size))
		event.size = UINT64_MAX;
	return cuda_finish_allocation(&event, out, status);
}

int cuda_alloc_managed(struct cuda_real real, uint64_t *out, size_t size, unsigned flags)
{
	struct wire_event event = cuda_describe(SPACE_MIGRATING, size);

	if (!driver_call_begin(event.device))
		return CUDA_REAL(cuMemAllocManaged)(out, size, flags);
	return cuda_finish_allocation(&event, out, CUDA_REAL(cuMemAllocManaged)(out, size, flags));
}

/* It also frees what came from a stream-ordered pool. */
int cuda_free(struct cuda_real real, uint64_t addr)
{
	void *pool;
	int status;

	if (!cuda_begin_giving_back(WIRE_DRIVER_FREE, addr, 0))
		return CUDA_REAL(cuMemFree_v2)(addr);
	pool = cuda_pool_holding(addr);
	status = CUDA_REAL(cuMemFree_v2)(addr);
	if (status == 0) {
		cuda_pool_count_free(pool);
		cuda_pools_refresh();
	}
	return cuda_finish_giving_back(status);
}

int cuda_alloc_host(struct cuda_real real, void **out, size_t size)
{
	struct wire_event event = cuda_describe(SPACE_HOST, size);

	if (!driver_call_begin(DEVICE_HOST))
		return CUDA_REAL(cuMemAllocHost_v2)(out, size);
	return cuda_finish_allocation(&event, out, CUDA_REAL(cuMemAllocHost_v2)(out, size));
}

int cuda_alloc_host_flagged(struct cuda_real real, void **out, size_t size, unsigned flags)
{
	struct wire_event event = cuda_describe(SPACE_HOST, size);

	if (!driver_call_begin(DEVICE_HOST))
		return CUDA_REAL(cuMemHostAlloc)(out, size, flags);
	return cuda_finish_allocation(&event, out, CUDA_REAL(cuMemHostAlloc)(out, size, flags));
}

int cuda_free_host(struct cuda_real real, void *addr)
{
	if (!cuda_begin_giving_back(WIRE_DRIVER_FREE, (uintptr_t)addr, 0))
		return CUDA_REAL(cuMemFreeHost)(addr);
	return driver_call_end(CUDA_REAL(cuMemFreeHost)(addr));
}

int cuda_register(struct cuda_real real, void *addr, size_t size, unsigned flags)
{
	struct wire_event event = cuda_describe(SPACE_REGISTERED, size);
	int status;

	if ((flags & CUDA_REGISTER_IO) || !driver_call_begin(DEVICE_HOST))
		return CUDA_REAL(cuMemHostRegister_v2)(addr, size, flags);
	status = CUDA_REAL(cuMemHostRegister_v2)(addr, size, flags);
	event.type = WIRE_HOST_REGISTER;
	event.addr = (uintptr_t)addr;
	if (status == 0) {
		event.module = cuda_find_asker().library;
		hook_report(&event, REPORT_STACKS);
	}
	return driver_call_end(status);
}

/* Afterwards, unlike a free: the addresses are still the caller's, so nobody can overtake it. */
int cuda_unregister(struct cuda_real real, void *addr)
{
	struct wire_event event = { .type = WIRE_HOST_UNREGISTER, .addr = (uintptr_t)addr };
	int status;

	if (!driver_call_begin(DEVICE_HOST))
		return CUDA_REAL(cuMemHostUnregister)(addr);
	status = CUDA_REAL(cuMemHostUnregister)(addr);
	if (status == 0)
		hook_report(&event, REPORT_IF_CONNECTED);
	return driver_call_end(status);
}
