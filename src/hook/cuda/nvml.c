#include "hook/cuda/nvml.h"

#include <dlfcn.h>
#include <stdbool.h>

#include "ipc/uuid.h"
#include "ipc/vocabulary.h"

struct nvml {
	int (*init)(void);
	int (*shutdown)(void);
	int (*find)(const char *uuid, void **device);
	int (*get_index)(void *device, unsigned *index);
	int (*get_parent)(void *slice, void **card); /* NULL in drivers from before MIG */
};

/* The library stays, as it does for the job's other users of it. */
static bool load(struct nvml *nvml)
{
	void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);

	if (library) {
		nvml->init = dlsym(library, "nvmlInit_v2");
		nvml->shutdown = dlsym(library, "nvmlShutdown");
		nvml->find = dlsym(library, "nvmlDeviceGetHandleByUUID");
		nvml->get_index = dlsym(library, "nvmlDeviceGetIndex");
		nvml->get_parent = dlsym(library, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle");
	}
	dlerror(); /* our failures are not for the job to find */
	return nvml->init && nvml->shutdown && nvml->find && nvml->get_index;
}

static bool find(const struct nvml *nvml, const char *prefix, const struct cuda_uuid *uuid,
		 void **device)
{
	char text[UUID_TEXT_BYTES];

	uuid_format(text, prefix, uuid->bytes);
	return nvml->find(text, device) == 0;
}

static void number(const struct nvml *nvml, const struct cuda_uuid *uuid, unsigned *index)
{
	unsigned own, card;
	void *device, *parent;

	if ((!find(nvml, "GPU-", uuid, &device) && !find(nvml, "MIG-", uuid, &device)) ||
	    nvml->get_index(device, &own) != 0)
		return;
	if (!nvml->get_parent || nvml->get_parent(device, &parent) != 0) {
		if (own < DEVICE_FIRST_SLICE)
			*index = own;
	} else if (nvml->get_index(parent, &card) == 0 && own < SLICES_A_CARD &&
		   card <= slice_card(DEVICE_INDEX_LIMIT - 1)) {
		*index = slice_index(card, own);
	}
}

void nvml_number(const struct cuda_uuid *uuids, unsigned *indexes, int count)
{
	struct nvml nvml = { 0 };

	if (!load(&nvml) || nvml.init() != 0)
		return;
	for (int i = 0; i < count; i++)
		number(&nvml, &uuids[i], &indexes[i]);
	nvml.shutdown(); /* it counts its users */
}
