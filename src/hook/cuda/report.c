#include "hook/cuda/report.h"

#include <string.h>

#include "hook/cuda/abi.h"
#include "hook/cuda/contexts.h"
#include "hook/cuda/library.h"
#include "hook/cuda/pools.h"

struct wire_event cuda_describe(enum space space, uint64_t size)
{
	bool on_host = space == SPACE_HOST || space == SPACE_REGISTERED;

	return (struct wire_event){
		.source = on_host		     ? SOURCE_PINNED
			  : space == SPACE_MIGRATING ? SOURCE_MANAGED
						     : SOURCE_DRIVER,
		.device = on_host ? DEVICE_HOST : cuda_current_device(),
		.space = space,
		.size = size,
		.aux = cuda_current_owner(),
	};
}

static void name_asker(struct wire_event *event)
{
	struct asker asker = cuda_find_asker();

	event->module = asker.library;
	if (event->space == SPACE_STREAM_ORDERED ||
	    (event->space == SPACE_DEVICE && asker.may_be_pool))
		event->flags |= ALLOC_POOLABLE;
}

void cuda_report_failure(struct wire_event *event)
{
	if (event->device == DEVICE_UNKNOWN)
		return;
	/* First, so that the figures which the failure freezes are of this instant. */
	cuda_sample(event->device, SAMPLE_NOW);
	name_asker(event);
	event->type = WIRE_DRIVER_FAILURE;
	event->aux = CUDA_OUT_OF_MEMORY;
	hook_report(event, REPORT_STACKS | REPORT_URGENT);
}

int cuda_finish_allocation(struct wire_event *event, const void *addr, int status)
{
	/* To make room, the driver takes back what its own pools have cached. */
	if (status == 0 || status == CUDA_OUT_OF_MEMORY)
		cuda_pools_refresh();
	if (status == 0 && addr && event->device != DEVICE_UNKNOWN) {
		event->type = WIRE_DRIVER_ALLOC;
		memcpy(&event->addr, addr, sizeof(event->addr));
		name_asker(event);
		hook_report(event, REPORT_STACKS);
	}
	driver_call_end(status);
	if (status == 0)
		cuda_sample(event->device, SAMPLE_DRIVER_EVENT);
	else if (status == CUDA_OUT_OF_MEMORY)
		cuda_report_failure(event);
	return status;
}

bool cuda_begin_giving_back(enum wire_type type, uint64_t addr, uint64_t size)
{
	struct wire_event event = { .type = type, .addr = addr, .size = size };

	/* Programs free NULL to make the runtime start. */
	if (!addr || !driver_call_begin(DEVICE_UNKNOWN))
		return false;
	hook_report(&event, REPORT_STACKS);
	return true;
}

/* A free names no device. It is most likely the current one. */
int cuda_finish_giving_back(int status)
{
	driver_call_end(status);
	if (status == 0)
		cuda_sample(cuda_current_device(), SAMPLE_DRIVER_EVENT);
	return status;
}
