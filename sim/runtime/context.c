/* User device ids, and each thread's current device. */
#include "context.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../include/control.h"
#include "../include/rt.h"

#define NO_DEVICE (-1)

static pthread_once_t visible_once = PTHREAD_ONCE_INIT;
static uint32_t visible[SIMNPU_MAX_DEVICES]; /* logical ids, by user id */
static uint32_t visible_count;
static _Thread_local int32_t current = NO_DEVICE;

static void start_child(void)
{
	current = NO_DEVICE;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

/* A bad entry ends the list. One that repeats or descends makes the whole list void. */
static uint32_t parse_visible(const char *text, uint32_t device_count)
{
	uint32_t count = 0;

	while (count < device_count) {
		size_t digits = strspn(text, "0123456789");
		unsigned long id = strtoul(text, NULL, 10);

		if (!digits || (text[digits] && text[digits] != ',') || id >= device_count)
			break;
		if (count && id <= visible[count - 1])
			return 0;
		visible[count++] = id;
		text += digits + (text[digits] == ',');
	}
	return count;
}

static void find_visible(void)
{
	const char *text = getenv("ASCEND_RT_VISIBLE_DEVICES");
	uint32_t device_count = 0;

	drvGetDevNum(&device_count);
	if (text) {
		visible_count = parse_visible(text, device_count);
		return;
	}
	for (; visible_count < device_count; visible_count++)
		visible[visible_count] = visible_count;
}

int acl_error_from_driver(int err)
{
	switch (err) {
	case DRV_ERROR_NONE:
		return ACL_SUCCESS;
	case DRV_ERROR_INVALID_DEVICE:
		return ACL_ERROR_RT_INVALID_DEVICEID;
	case DRV_ERROR_INVALID_VALUE:
		return ACL_ERROR_RT_PARAM_INVALID;
	case DRV_ERROR_OUT_OF_MEMORY:
		return ACL_ERROR_RT_MEMORY_ALLOCATION;
	case DRV_ERROR_NOT_SUPPORT:
		return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
	default:
		return ACL_ERROR_RT_DRV_INTERNAL_ERROR;
	}
}

int context_translate(int32_t user, uint32_t *logical)
{
	pthread_once(&visible_once, find_visible);
	if ((uint32_t)user >= visible_count)
		return ACL_ERROR_RT_INVALID_DEVICEID;
	*logical = visible[user];
	return 0;
}

int context_current_device(uint32_t *logical)
{
	return current == NO_DEVICE ? ACL_ERROR_RT_CONTEXT_NULL
				    : context_translate(current, logical);
}

int rtGetVisibleDeviceIdByLogicDeviceId(int32_t user, int32_t *logical)
{
	return logical ? context_translate(user, (uint32_t *)logical) : ACL_ERROR_RT_PARAM_INVALID;
}

int rtGetDeviceCount(int32_t *count)
{
	if (!count)
		return ACL_ERROR_RT_PARAM_INVALID;
	pthread_once(&visible_once, find_visible);
	*count = visible_count;
	return visible_count ? 0 : ACL_ERROR_RT_NO_DEVICE;
}

int rtSetDevice(int32_t device)
{
	uint32_t logical;
	int err = context_translate(device, &logical);

	if (!err)
		err = acl_error_from_driver(halDeviceOpen(logical, NULL, NULL));
	if (!err)
		current = device;
	return err;
}

int rtGetDevice(int32_t *device)
{
	if (!device)
		return ACL_ERROR_RT_PARAM_INVALID;
	if (current == NO_DEVICE)
		return ACL_ERROR_RT_CONTEXT_NULL;
	*device = current;
	return 0;
}

int rtDeviceReset(int32_t device)
{
	uint32_t logical;
	int err = context_translate(device, &logical);

	if (!err && current == device)
		current = NO_DEVICE;
	return err;
}
