/* What a framework asks and sets while it starts. No setting changes anything here. */
#include "../common/basics.h"
#include "../include/acl.h"

#define CANN_VERSION "9.1.0"
#define DRIVER_VERSION "26.1.0"

static _Atomic int64_t options[8];

const char *aclrtGetSocName(void)
{
	return "Ascend910B1";
}

int aclsysGetCANNVersion(int package, struct acl_package_version *out)
{
	static const struct acl_package_version cann = { CANN_VERSION, { "9", "1", "0" } };
	static const struct acl_package_version driver = { DRIVER_VERSION, { "26", "1", "0" } };

	if (!out)
		return ACL_ERROR_INVALID_PARAM;
	*out = package == ACL_PACKAGE_DRIVER ? driver : cann;
	return ACL_SUCCESS;
}

/* The numbers of cube and vector cores, and the size of the L2 cache. */
int aclGetDeviceCapability(uint32_t device, int what, int64_t *value)
{
	static const int64_t values[] = { 24, 48, 192 << 20 };
	int32_t logical;

	if (!value || (size_t)what >= ARRAY_LEN(values))
		return ACL_ERROR_INVALID_PARAM;
	*value = values[what];
	return aclrtGetLogicDevIdByUserDevId((int32_t)device, &logical);
}

int aclrtSetDeviceSatMode(int mode)
{
	(void)mode;
	return ACL_SUCCESS;
}

int aclrtSetOpExecuteTimeOut(uint32_t seconds)
{
	(void)seconds;
	return ACL_SUCCESS;
}

int aclrtSetOpWaitTimeout(uint32_t seconds)
{
	(void)seconds;
	return ACL_SUCCESS;
}

int aclrtSetSysParamOpt(int option, int64_t value)
{
	if ((size_t)option >= ARRAY_LEN(options))
		return ACL_ERROR_INVALID_PARAM;
	options[option] = value;
	return ACL_SUCCESS;
}

int aclrtGetSysParamOpt(int option, int64_t *value)
{
	if (!value || (size_t)option >= ARRAY_LEN(options))
		return ACL_ERROR_INVALID_PARAM;
	*value = options[option];
	return ACL_SUCCESS;
}

int aclrtCtxSetSysParamOpt(int option, int64_t value)
{
	return aclrtSetSysParamOpt(option, value);
}

int aclrtSetStreamFailureMode(const struct acl_stream *stream, uint64_t mode)
{
	(void)stream, (void)mode;
	return ACL_SUCCESS;
}

int aclrtSetStreamOverflowSwitch(const struct acl_stream *stream, uint32_t on)
{
	(void)stream, (void)on;
	return ACL_SUCCESS;
}
