/*
 * The management library, over the simulated driver's books. Under SIMGPU_MIG it shows the
 * driver's cards as the instances of a single one.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "../../common/basics.h"
#include "../include/driver.h"
#include "../include/simgpu.h"

enum {
	UNINITIALIZED = 1,
	INVALID_ARGUMENT,
	NOT_SUPPORTED,
	NO_PERMISSION,
	NOT_FOUND = 6,
	INSUFFICIENT_SIZE,
	VERSION_MISMATCH = 25,
};

struct memory {
	uint64_t total, free, used;
};

struct memory_v2 {
	unsigned version;
	uint64_t total, reserved, free, used;
};

struct process_v1 {
	unsigned pid;
	uint64_t bytes;
};

struct process {
	unsigned pid;
	uint64_t bytes;
	unsigned gpu_instance, compute_instance;
};

/* A handle points to one of these. The last is the card that holds the instances. */
static char handles[SIMGPU_MAX_CARDS + 1];
#define PARENT (&handles[SIMGPU_MAX_CARDS])

static atomic_int users;

static bool is_divided(void)
{
	return sim_setting("SIMGPU_MIG", 0);
}

static unsigned first_card(void)
{
	unsigned first;

	simgpu_reachable(&first);
	return first;
}

static int check(const char *device)
{
	return !users ? UNINITIALIZED : device == PARENT ? NO_PERMISSION : 0;
}

static int find(const char *wanted, bool by_uuid, char **device)
{
	unsigned first, count = simgpu_reachable(&first);
	char text[41];

	for (unsigned card = first; users && card < first + count; card++) {
		if (by_uuid)
			simgpu_uuid_text(card, text);
		else
			simgpu_bus_id(card, text, sizeof(text));
		/* A bus id's domain may have four digits or eight. */
		if (strlen(wanted) >= strlen(text) &&
		    strcasecmp(wanted + strlen(wanted) - strlen(text), text) == 0) {
			*device = &handles[card];
			return 0;
		}
	}
	return users ? NOT_FOUND : UNINITIALIZED;
}

static int list(const char *device, unsigned *count, void *rows, size_t row_size)
{
	struct simnpu_holder holders[128];
	int err = check(device) ? check(device) : (int)sim_setting("SIMGPU_NVML_LIST_ERROR", 0);
	unsigned room = *count;

	if (err)
		return err;
	*count = simgpu_holders(device - handles, holders, ARRAY_LEN(holders));
	for (unsigned i = 0; *count <= room && i < *count; i++) {
		struct process row = { holders[i].host_pid, holders[i].bytes, UINT32_MAX,
				       UINT32_MAX };

		if (sim_setting("SIMGPU_NVML_NO_SIZES", 0))
			row.bytes = UINT64_MAX;
		memcpy((char *)rows + i * row_size, &row, row_size);
	}
	return *count <= room ? 0 : INSUFFICIENT_SIZE;
}

#pragma GCC visibility push(default)

int nvmlInit_v2(void)
{
	int err = (int)sim_setting("SIMGPU_NVML_INIT_ERROR", 0);

	users += !err;
	return err;
}

int nvmlInit(void)
{
	return nvmlInit_v2();
}

int nvmlShutdown(void)
{
	if (!users)
		return UNINITIALIZED;
	users--;
	return 0;
}

const char *nvmlErrorString(int error)
{
	static const char *const texts[] = {
		[NOT_SUPPORTED] = "Not Supported",
		[NO_PERMISSION] = "Insufficient Permissions",
		[9] = "Driver Not Loaded",
		[18] = "Driver/library version mismatch",
	};

	return (unsigned)error < ARRAY_LEN(texts) && texts[error] ? texts[error] : "Unknown Error";
}

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
	return cuDriverGetVersion(version);
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	unsigned first;

	*count = is_divided() ? 1 : simgpu_reachable(&first);
	return check(NULL);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, char **device)
{
	unsigned count;
	int err = nvmlDeviceGetCount_v2(&count);

	if (err || index >= count)
		return err ? err : INVALID_ARGUMENT;
	*device = is_divided() ? PARENT : &handles[first_card() + index];
	return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, char **device)
{
	return find(uuid, true, device);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, char **device)
{
	return find(id, false, device);
}

int nvmlDeviceGetIndex(const char *device, unsigned *index)
{
	*index = device == PARENT ? 0 : device - handles - first_card();
	return check(NULL);
}

int nvmlDeviceGetUUID(const char *device, char *uuid, unsigned room)
{
	if (room < 41)
		return INSUFFICIENT_SIZE;
	simgpu_uuid_text(device - handles, uuid);
	return check(NULL);
}

int nvmlDeviceGetMaxMigDeviceCount(const char *device, unsigned *count)
{
	*count = device == PARENT ? simgpu_card_count() : 0;
	return check(NULL);
}

int nvmlDeviceGetMigDeviceHandleByIndex(const char *device, unsigned index, char **instance)
{
	if (device != PARENT || index >= simgpu_card_count())
		return device == PARENT ? NOT_FOUND : NOT_SUPPORTED;
	*instance = &handles[index];
	return check(NULL);
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(const char *instance, char **device)
{
	*device = PARENT;
	return is_divided() && instance != PARENT ? check(NULL) : INVALID_ARGUMENT;
}

int nvmlDeviceGetMemoryInfo_v2(const char *device, struct memory_v2 *memory)
{
	struct simgpu_counters card;

	if (memory->version != (sizeof(*memory) | 2u << 24))
		return VERSION_MISMATCH;
	if (check(device) || simgpu_counters(device - handles, &card))
		return check(device) ? check(device) : INVALID_ARGUMENT;
	*memory = (struct memory_v2){ memory->version, card.capacity + card.firmware, card.firmware,
				      card.free, card.capacity - card.free };
	return 0;
}

int nvmlDeviceGetMemoryInfo(const char *device, struct memory *memory)
{
	struct memory_v2 full = { sizeof(full) | 2u << 24 };
	int err = nvmlDeviceGetMemoryInfo_v2(device, &full);

	*memory = (struct memory){ full.total, full.free, full.used + full.reserved };
	return err;
}

int nvmlDeviceGetComputeRunningProcesses(const char *device, unsigned *count,
					 struct process_v1 *rows)
{
	return list(device, count, rows, sizeof(*rows));
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char *device, unsigned *count,
					    struct process *rows)
{
	return list(device, count, rows, sizeof(*rows));
}

/* Under SIMGPU_NVML_GRAPHICS each process draws too, and so is in both lists with all it holds. */
int nvmlDeviceGetGraphicsRunningProcesses_v3(const char *device, unsigned *count,
					     struct process *rows)
{
	if (sim_setting("SIMGPU_NVML_GRAPHICS", 0))
		return list(device, count, rows, sizeof(*rows));
	*count = 0;
	return check(device);
}

/* PyTorch insists on finding these two. */
int nvmlDeviceGetNvLinkRemoteDeviceType(void)
{
	return NOT_SUPPORTED;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(void)
{
	return NOT_SUPPORTED;
}

#pragma GCC visibility pop
