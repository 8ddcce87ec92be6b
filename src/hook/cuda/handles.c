/* Memory behind counted handles, which lives until it is released and unmapped, and sharing it. */
#include "hook/cuda/calls.h"
#include "hook/cuda/query.h"
#include "hook/cuda/report.h"

/* DEVICE_UNKNOWN for a card that this process cannot see. */
static uint16_t device_of(const struct cuda_properties *properties)
{
	if (properties->location >= CUDA_LOCATION_HOST &&
	    properties->location <= CUDA_LOCATION_CURRENT_NUMA)
		return DEVICE_HOST;
	return properties->location == CUDA_LOCATION_DEVICE
		       ? cuda_device_of_ordinal(properties->ordinal)
		       : DEVICE_UNKNOWN;
}

int cuda_create(struct cuda_real real, uint64_t *out, size_t size,
		const struct cuda_properties *properties, uint64_t flags)
{
	uint16_t device = properties ? device_of(properties) : DEVICE_UNKNOWN;
	struct wire_event event = {
		.source = device == DEVICE_HOST ? SOURCE_PINNED : SOURCE_DRIVER,
		.device = device,
		.space = device == DEVICE_HOST ? SPACE_HOST : SPACE_DEVICE,
		.flags = ALLOC_HANDLE,
		.size = size,
	};

	if (!driver_call_begin(device))
		return CUDA_REAL(cuMemCreate)(out, size, properties, flags);
	return cuda_finish_allocation(&event, out,
				      CUDA_REAL(cuMemCreate)(out, size, properties, flags));
}

int cuda_release(struct cuda_real real, uint64_t handle)
{
	if (!cuda_begin_giving_back(WIRE_HANDLE_RELEASE, handle, 0))
		return CUDA_REAL(cuMemRelease)(handle);
	return cuda_finish_giving_back(CUDA_REAL(cuMemRelease)(handle));
}

int cuda_retain(struct cuda_real real, uint64_t *out, void *addr)
{
	bool is_watched = driver_call_begin_quiet();
	int status = CUDA_REAL(cuMemRetainAllocationHandle)(out, addr);

	if (!is_watched)
		return status;
	if (status == 0 && out)
		hook_report(&(struct wire_event){ .type = WIRE_HANDLE_RETAIN, .addr = *out }, 0);
	return driver_call_end(status);
}

int cuda_map(struct cuda_real real, uint64_t addr, size_t size, size_t offset, uint64_t handle,
	     uint64_t flags)
{
	struct wire_event event = { .type = WIRE_MAP, .addr = addr, .size = size, .aux = handle };
	bool is_watched = driver_call_begin(DEVICE_UNKNOWN);
	int status = CUDA_REAL(cuMemMap)(addr, size, offset, handle, flags);

	if (!is_watched)
		return status;
	if (status == 0)
		hook_report(&event, 0);
	return driver_call_end(status);
}

int cuda_unmap(struct cuda_real real, uint64_t addr, size_t size)
{
	if (!cuda_begin_giving_back(WIRE_UNMAP, addr, size))
		return CUDA_REAL(cuMemUnmap)(addr, size);
	return cuda_finish_giving_back(CUDA_REAL(cuMemUnmap)(addr, size));
}

/* A descriptor has another number in each process, and every one is the same device file. */
static uint64_t token_of(const void *share, int type)
{
	return share && type == CUDA_SHARE_FABRIC ? driver_token(share, sizeof(struct cuda_share))
						  : 0;
}

int cuda_export(struct cuda_real real, void *out, uint64_t handle, int type, uint64_t flags)
{
	struct wire_event event = { .type = WIRE_HANDLE_EXPORT, .addr = handle };
	bool is_watched = driver_call_begin_quiet();
	int status = CUDA_REAL(cuMemExportToShareableHandle)(out, handle, type, flags);

	if (!is_watched)
		return status;
	if (status == 0 && (event.aux = token_of(out, type)))
		hook_report(&event, 0);
	return driver_call_end(status);
}

/* It is shown on the card that holds it, or else on the one that uses it. */
static void report_import(struct wire_event *event)
{
	event->type = WIRE_HANDLE_IMPORT;
	if (event->device == DEVICE_UNKNOWN)
		event->device = cuda_current_device();
	if (event->device != DEVICE_UNKNOWN)
		hook_report(event, REPORT_STACKS);
}

int cuda_import(struct cuda_real real, uint64_t *out, void *share, int type)
{
	bool is_watched = driver_call_begin_quiet();
	int status = CUDA_REAL(cuMemImportFromShareableHandle)(out, share, type);
	struct cuda_properties properties = { 0 };

	if (!is_watched)
		return status;
	/* A multicast object, which is no memory, has no properties. */
	if (status == 0 && out && cuda_ask_properties(*out, &properties))
		report_import(&(struct wire_event){ .device = device_of(&properties),
						    .addr = *out,
						    .aux = token_of(share, type) });
	return driver_call_end(status);
}

/* Its address serves as a handle, since the driver counts how often it was opened. */
int cuda_open_shared(struct cuda_real real, uint64_t *out, struct cuda_share share, unsigned flags)
{
	bool is_watched = driver_call_begin_quiet();
	int status = CUDA_REAL(cuIpcOpenMemHandle_v2)(out, share, flags), ordinal = -1;

	if (!is_watched)
		return status;
	if (status == 0 && out) {
		cuda_ask_pointer(*out, CUDA_POINTER_ORDINAL, &ordinal);
		report_import(&(struct wire_event){ .device = cuda_device_of_ordinal(ordinal),
						    .addr = *out,
						    .size = cuda_ask_allocation_size(*out) });
	}
	return driver_call_end(status);
}
