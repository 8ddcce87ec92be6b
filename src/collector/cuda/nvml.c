/* NVIDIA's management library. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "collector/monitor.h"
#include "ipc/uuid.h"
#include "util/number.h"

#define LIBRARY "libnvidia-ml.so.1"
#define NOT_SUPPORTED 3
#define INSUFFICIENT_SIZE 7
#define FUNCTION_NOT_FOUND 13
#define MAX_BYTES (UINT64_C(1) << 50)

struct memory_v1 {
	uint64_t total, free, used;
};

struct memory_v2 {
	unsigned version;
	uint64_t total, reserved, free, used;
};

/* From the second version of the calls on, a row is half as long again. */
struct process_row {
	unsigned pid;
	uint64_t bytes;
};

typedef int list_processes(void *device, unsigned *count, void *rows);

enum list {
	LIST_COMPUTE,
	LIST_GRAPHICS,
	LIST_MPS,
	LIST_COUNT,
};

static struct {
	int (*init)(void);
	const char *(*describe)(int error);
	int (*by_index)(unsigned index, void **device);
	int (*by_uuid)(const char *uuid, void **device);
	int (*uuid)(void *device, char *uuid, unsigned room);
	int (*slice)(void *card, unsigned number, void **device);
	int (*memory_v1)(void *device, struct memory_v1 *memory);
	int (*memory_v2)(void *device, struct memory_v2 *memory);
	list_processes *lists_v1[LIST_COUNT], *lists_v3[LIST_COUNT];
} nvml;

static const struct import functions[] = {
	{ "nvmlInit_v2", &nvml.init },
	{ "nvmlErrorString", &nvml.describe },
	{ "nvmlDeviceGetHandleByIndex_v2", &nvml.by_index },
	{ "nvmlDeviceGetHandleByUUID", &nvml.by_uuid },
	{ "nvmlDeviceGetUUID", &nvml.uuid },
	{ "nvmlDeviceGetMigDeviceHandleByIndex", &nvml.slice },
	{ "nvmlDeviceGetMemoryInfo", &nvml.memory_v1 },
	{ "nvmlDeviceGetMemoryInfo_v2", &nvml.memory_v2 },
	{ "nvmlDeviceGetComputeRunningProcesses", &nvml.lists_v1[LIST_COMPUTE] },
	{ "nvmlDeviceGetGraphicsRunningProcesses", &nvml.lists_v1[LIST_GRAPHICS] },
	{ "nvmlDeviceGetMPSComputeRunningProcesses", &nvml.lists_v1[LIST_MPS] },
	{ "nvmlDeviceGetComputeRunningProcesses_v3", &nvml.lists_v3[LIST_COMPUTE] },
	{ "nvmlDeviceGetGraphicsRunningProcesses_v3", &nvml.lists_v3[LIST_GRAPHICS] },
	{ "nvmlDeviceGetMPSComputeRunningProcesses_v3", &nvml.lists_v3[LIST_MPS] },
};

#define CALL(function, ...) (nvml.function ? nvml.function(__VA_ARGS__) : FUNCTION_NOT_FOUND)

/* It is never unloaded, since it may have started threads. */
static bool open_library(const char *driver_path, struct buf *note)
{
	char *path = library_beside(driver_path, LIBRARY);
	void *library = dlopen(path ? path : LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	int err = 0;

	buf_puts(note, !library ? dlerror() : path ? path : LIBRARY);
	if (library) {
		library_import(library, functions, ARRAY_LEN(functions));
		err = nvml.init ? nvml.init() : FUNCTION_NOT_FOUND;
	}
	if (err)
		buf_printf(note, " does not start: %s (error %d)",
			   nvml.describe ? nvml.describe(err) : "it is incomplete", err);
	free(path);
	return library && !err;
}

/* Less what firmware keeps, the total is the one that the job's own driver gives. */
static int read_memory(void *device, struct reading *reading)
{
	struct memory_v2 memory = { .version = sizeof(memory) | 2u << 24 };
	struct memory_v1 old = { 0 };
	int err = CALL(memory_v2, device, &memory);

	if (err && (err = CALL(memory_v1, device, &old)) == 0)
		memory = (struct memory_v2){ .total = old.total, .free = old.free };
	if (err)
		return err;
	if (memory.total > MAX_BYTES || memory.reserved >= memory.total ||
	    memory.free > memory.total - memory.reserved)
		return NOT_SUPPORTED;
	reading->capacity = (int64_t)(memory.total - memory.reserved);
	reading->free_bytes = (int64_t)memory.free;
	return 0;
}

/* A process that both computes and draws is in two lists, each time with all that it holds. */
static int add_tenant(struct reading *reading, size_t earlier, const struct process_row *row)
{
	size_t i = 0;

	while (i < reading->tenant_count && reading->tenants[i].pid != (pid_t)row->pid)
		i++;
	/* Sizes are withheld under WSL, and some sandboxes give every process the same pid. */
	if (row->bytes > MAX_BYTES || (pid_t)row->pid <= 0 ||
	    (i >= earlier && i < reading->tenant_count))
		return NOT_SUPPORTED;
	if (i == reading->tenant_count && i < MAX_TENANTS)
		reading->tenants[reading->tenant_count++] =
			(struct tenant){ (pid_t)row->pid, (int64_t)row->bytes };
	return 0;
}

/* The first version comes first: one release of the driver gave the third's rows another size. */
static int read_list(void *device, enum list list, struct reading *reading)
{
	struct process_row rows[2 * MAX_TENANTS] = { 0 };
	size_t earlier = reading->tenant_count, row_size = sizeof(rows[0]);
	unsigned count = MAX_TENANTS;
	int err = CALL(lists_v1[list], device, &count, rows);

	if (err && nvml.lists_v3[list]) {
		count = MAX_TENANTS;
		row_size += row_size / 2;
		err = nvml.lists_v3[list](device, &count, rows);
	}
	for (size_t i = 0; !err && i < MIN(count, MAX_TENANTS); i++)
		err = add_tenant(reading, earlier, (void *)((char *)rows + i * row_size));
	return err;
}

/* A card may be unable to draw, and a driver too old for MPS's list. */
static int read_tenants(void *device, struct reading *reading)
{
	for (enum list list = 0; list < LIST_COUNT; list++) {
		int err = read_list(device, list, reading);

		if (err && (list == LIST_COMPUTE || err == INSUFFICIENT_SIZE))
			return err;
	}
	return 0;
}

static void read_device(int err, void *device, struct reading *reading)
{
	reading->memory_error = err ? err : read_memory(device, reading);
	reading->tenants_error = err ? err : read_tenants(device, reading);
}

static void read_by_index(unsigned index, struct reading *reading)
{
	bool is_slice = index >= DEVICE_FIRST_SLICE;
	void *device = NULL;
	int err = CALL(by_index, is_slice ? slice_card(index) : index, &device);

	if (!err && is_slice)
		err = CALL(slice, device, slice_number(index), &device);
	if (err || CALL(uuid, device, reading->uuid, sizeof(reading->uuid)))
		reading->uuid[0] = '\0';
	read_device(err, device, reading);
}

static void read_by_uuid(unsigned index, const uint8_t uuid[16], struct reading *reading)
{
	char text[UUID_TEXT_BYTES];
	void *device = NULL;
	int err;

	uuid_format(text, index >= DEVICE_FIRST_SLICE ? "MIG-" : "GPU-", uuid);
	err = CALL(by_uuid, text, &device);
	read_device(err, device, reading);
}

const struct monitor nvml_monitor = {
	.kind = DEVICE_KIND_CUDA,
	.driver = "libcuda.so",
	.other_driver = "libnvidia-gl",
	.grain_bytes = MIB,
	.shows_contexts = true,
	.open = open_library,
	.read = read_by_index,
	.read_by_uuid = read_by_uuid,
};
