/*
 * Host memory that the caller already has, registered with a device. As with a driver that cannot
 * pin, the runtime keeps the ranges, and tells the driver only of those that are to be mapped.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../common/basics.h"
#include "../include/rt.h"
#include "context.h"

#pragma weak halHostRegister
#pragma weak halHostUnregisterEx

enum {
	MAP_THROUGH_PCIE = HAL_REGISTER_HOST_TO_DEVICE_V2,
	MAP_IO = 6,
	MAP_READ_ONLY = 1 << 28,
	ACCESS_FLAGS = RT_HOST_REGISTER_IO | RT_HOST_REGISTER_READ_ONLY,
	MAPPING_FLAGS = RT_HOST_REGISTER_MAPPED | ACCESS_FLAGS,
};

struct range {
	uintptr_t start;
	uint64_t size;
	bool mapped;
	struct range *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct range *ranges;

static void start_child(void)
{
	pthread_mutex_init(&lock, NULL);
	ranges = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

static bool overlaps(uintptr_t start, uint64_t size)
{
	for (const struct range *range = ranges; range; range = range->next)
		if (start - range->start < range->size || range->start - start < size)
			return true;
	return false;
}

static int map(void *ptr, uint64_t size, uint32_t flags, uint32_t device, void **mapped)
{
	uint32_t type = flags & RT_HOST_REGISTER_IO ? MAP_IO : MAP_THROUGH_PCIE;
	int err = DRV_ERROR_NOT_SUPPORT;

	if (flags & RT_HOST_REGISTER_READ_ONLY)
		type |= MAP_READ_ONLY;
	if (halHostRegister)
		err = halHostRegister(ptr, size, type, device, mapped);
	return err == DRV_ERROR_BUSY ? ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED
				     : acl_error_from_driver(err);
}

static int add(void *ptr, uint64_t size, uint32_t flags, void **mapped)
{
	uint32_t device;
	int err = context_current_device(&device);

	if (err)
		return err;
	pthread_mutex_lock(&lock);
	if (overlaps((uintptr_t)ptr, size))
		err = ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
	else if (flags & MAPPING_FLAGS)
		err = map(ptr, size, flags, device, mapped);
	if (!err) {
		struct range *range = sim_zalloc(sizeof(*range));

		*range = (struct range){ (uintptr_t)ptr, size, flags & MAPPING_FLAGS, ranges };
		ranges = range;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

int rtsHostRegister(void *ptr, uint64_t size, int type, void **mapped)
{
	if (!ptr || !size || !mapped)
		return ACL_ERROR_RT_PARAM_INVALID;
	if (type & ~ACCESS_FLAGS)
		return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
	return add(ptr, size, type | RT_HOST_REGISTER_MAPPED, mapped);
}

int rtHostRegisterV2(void *ptr, uint64_t size, uint32_t flags)
{
	void *mapped;

	if (!ptr || !size || !flags || (flags & ~(MAPPING_FLAGS | RT_HOST_REGISTER_PINNED)))
		return ACL_ERROR_RT_PARAM_INVALID;
	return add(ptr, size, flags, &mapped);
}

int rtsHostUnregister(void *ptr)
{
	struct range **link = &ranges, *range;
	uint32_t device;
	int err = ptr ? context_current_device(&device) : ACL_ERROR_RT_PARAM_INVALID;

	if (err)
		return err;
	pthread_mutex_lock(&lock);
	while (*link && (*link)->start != (uintptr_t)ptr)
		link = &(*link)->next;
	range = *link;
	if (!range)
		err = ACL_ERROR_HOST_MEMORY_NOT_REGISTERED;
	else if (range->mapped)
		err = CALL_IF_PRESENT(halHostUnregisterEx, ptr, device, MAP_THROUGH_PCIE);
	if (!err) {
		*link = range->next;
		free(range);
	}
	pthread_mutex_unlock(&lock);
	return err;
}
