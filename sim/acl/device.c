/* ACL's life cycle and device calls. */
#include <stdatomic.h>
#include <stdbool.h>

#include "../include/acl.h"
#include "../include/control.h"

static atomic_bool initialized;
static char contexts[SIMNPU_MAX_DEVICES]; /* each device has one, known by its address */

int aclInit(const char *config_path)
{
	(void)config_path;
	return atomic_exchange(&initialized, true) ? ACL_ERROR_REPEAT_INITIALIZE : ACL_SUCCESS;
}

/* Everything goes on working, because frameworks free their last tensors after this. */
int aclFinalize(void)
{
	atomic_store(&initialized, false);
	return ACL_SUCCESS;
}

int aclrtGetDeviceCount(uint32_t *count)
{
	return rtGetDeviceCount((int32_t *)count);
}

int aclrtSetDevice(int32_t device)
{
	return rtSetDevice(device);
}

int aclrtGetDevice(int32_t *device)
{
	return rtGetDevice(device);
}

int aclrtResetDevice(int32_t device)
{
	return rtDeviceReset(device);
}

int aclrtGetLogicDevIdByUserDevId(int32_t user, int32_t *logical)
{
	return rtGetVisibleDeviceIdByLogicDeviceId(user, logical);
}

int aclrtGetCurrentContext(void **context)
{
	int32_t device;
	int err = context ? rtGetDevice(&device) : ACL_ERROR_INVALID_PARAM;

	if (!err)
		*context = &contexts[device];
	return err;
}

int aclrtSetCurrentContext(void *context)
{
	uintptr_t device = (uintptr_t)context - (uintptr_t)contexts;

	return device < sizeof(contexts) ? rtSetDevice((int32_t)device) : ACL_ERROR_INVALID_PARAM;
}

int aclrtDeviceCanAccessPeer(int32_t *can, int32_t device, int32_t peer)
{
	if (!can || device == peer)
		return ACL_ERROR_INVALID_PARAM;
	*can = 1;
	return ACL_SUCCESS;
}
