/* Stream-ordered allocations, and the calls after which their pools may be smaller. */
#include "hook/cuda/calls.h"
#include "hook/cuda/library.h"
#include "hook/cuda/pools.h"
#include "hook/cuda/query.h"
#include "hook/cuda/report.h"

static void report_block(uint64_t addr, uint64_t size, void *pool)
{
	struct pool_place place = cuda_pool_count_alloc(pool, addr);
	struct wire_event event = { .type = WIRE_BLOCK_ALLOC, .source = SOURCE_STREAM_ORDERED };

	if (place.space != SPACE_STREAM_ORDERED) {
		event = cuda_describe(place.space, 0);
		event.type = WIRE_DRIVER_ALLOC;
		event.module = cuda_find_asker().library;
		event.aux = 0; /* it outlives its context */
	}
	event.device = place.device;
	event.addr = addr;
	event.size = size;
	if (place.device != DEVICE_UNKNOWN)
		hook_report(&event, REPORT_STACKS);
}

/* In a capture it gets addresses only. The graph takes the memory when it is launched. */
static int finish_allocation(const uint64_t *out, size_t size, void *pool, void *stream, int status)
{
	struct wire_event event;

	if (status == 0 && cuda_ask_is_capturing(stream))
		cuda_pools_follow_graphs();
	else if (status == 0 && out && *out)
		report_block(*out, size, pool);
	else if (status == CUDA_OUT_OF_MEMORY)
		cuda_pools_refresh();
	driver_call_end(status);
	if (status == 0) {
		cuda_sample(cuda_current_device(), SAMPLE_POOL_EVENT);
	} else if (status == CUDA_OUT_OF_MEMORY) {
		event = cuda_describe(SPACE_STREAM_ORDERED, size);
		cuda_report_failure(&event);
	}
	return status;
}

int cuda_alloc_ordered(struct cuda_real real, uint64_t *out, size_t size, void *stream)
{
	if (!driver_call_begin_quiet())
		return CUDA_REAL(cuMemAllocAsync)(out, size, stream);
	return finish_allocation(out, size, NULL, cuda_stream(real, stream),
				 CUDA_REAL(cuMemAllocAsync)(out, size, stream));
}

int cuda_alloc_from_pool(struct cuda_real real, uint64_t *out, size_t size, void *pool,
			 void *stream)
{
	if (!driver_call_begin_quiet())
		return CUDA_REAL(cuMemAllocFromPoolAsync)(out, size, pool, stream);
	return finish_allocation(out, size, pool, cuda_stream(real, stream),
				 CUDA_REAL(cuMemAllocFromPoolAsync)(out, size, pool, stream));
}

/* It also frees what came from cuMemAlloc. */
int cuda_free_ordered(struct cuda_real real, uint64_t addr, void *stream)
{
	struct wire_event event = { .type = WIRE_DRIVER_FREE, .addr = addr };
	void *pool;
	int status;

	if (!addr || cuda_ask_is_capturing(cuda_stream(real, stream)) || !driver_call_begin_quiet())
		return CUDA_REAL(cuMemFreeAsync)(addr, stream);
	pool = cuda_pool_holding(addr);
	hook_report(&event, pool ? 0 : REPORT_STACKS);
	status = CUDA_REAL(cuMemFreeAsync)(addr, stream);
	if (status == 0)
		cuda_pool_count_free(pool);
	return driver_call_end(status);
}

static int refresh_after(int status)
{
	if (status == 0 && cuda_has_pools() && !driver_is_in_call())
		cuda_pools_refresh();
	return status;
}

int cuda_trim_pool(struct cuda_real real, void *pool, size_t keep)
{
	int status;

	if (!cuda_has_pools() || !driver_call_begin(DEVICE_UNKNOWN))
		return CUDA_REAL(cuMemPoolTrimTo)(pool, keep);
	status = CUDA_REAL(cuMemPoolTrimTo)(pool, keep);
	if (status == 0)
		cuda_pools_refresh();
	return cuda_finish_giving_back(status);
}

int cuda_destroy_pool(struct cuda_real real, void *pool)
{
	int status;

	if (!cuda_has_pools() || !driver_call_begin(DEVICE_UNKNOWN))
		return CUDA_REAL(cuMemPoolDestroy)(pool);
	cuda_pool_begin_destroying(pool);
	status = CUDA_REAL(cuMemPoolDestroy)(pool);
	cuda_pool_end_destroying(pool, status == 0);
	return cuda_finish_giving_back(status);
}

int cuda_trim_graphs(struct cuda_real real, int ordinal)
{
	return refresh_after(CUDA_REAL(cuDeviceGraphMemTrim)(ordinal));
}

/* At any synchronisation a pool gives back what it has beyond its release threshold. */
int cuda_wait_for_current(struct cuda_real real)
{
	return refresh_after(CUDA_REAL(cuCtxSynchronize)());
}

int cuda_wait(struct cuda_real real, void *what)
{
	return refresh_after(CUDA_REAL(cuStreamSynchronize)(what));
}
