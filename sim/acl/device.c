/* ACL's life cycle and device calls. */
#include <stdatomic.h>
#include <stdbool.h>

#include "../include/acl.h"

static atomic_bool initialized;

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
