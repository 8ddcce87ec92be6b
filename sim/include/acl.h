/* ACL (libascendcl.so). Device ids are user ids, and the current device is per thread. */
#ifndef SIMNPU_ACL_H
#define SIMNPU_ACL_H

#include <stddef.h>
#include <stdint.h>

#include "rt.h"

enum acl_policy {
	ACL_MEM_MALLOC_HUGE_FIRST = 0,
	ACL_MEM_MALLOC_HUGE_ONLY = 1,
	ACL_MEM_MALLOC_NORMAL_ONLY = 2,
	ACL_MEM_MALLOC_HUGE1G_ONLY = 6,
};

enum acl_mem_attr {
	ACL_DDR_MEM = 0,
	ACL_HBM_MEM = 1,
	ACL_DDR_MEM_HUGE = 2,
	ACL_HBM_MEM_HUGE = 4,
	ACL_HBM_MEM_NORMAL = 5,
	ACL_HBM_MEM_HUGE1G = 10,
};

enum acl_location {
	ACL_MEM_LOCATION_TYPE_HOST,
	ACL_MEM_LOCATION_TYPE_DEVICE,
};

struct acl_physical_prop {
	int handle_type;
	int allocation_type;
	int mem_attr; /* enum acl_mem_attr */
	uint32_t device;
	int location; /* enum acl_location */
	uint64_t reserve;
};

enum acl_memcpy_kind {
	ACL_MEMCPY_HOST_TO_HOST,
	ACL_MEMCPY_HOST_TO_DEVICE,
	ACL_MEMCPY_DEVICE_TO_HOST,
	ACL_MEMCPY_DEVICE_TO_DEVICE,
};

enum acl_package {
	ACL_PACKAGE_CANN = 0,
	ACL_PACKAGE_DRIVER = 7,
};

struct acl_package_version {
	char version[128];
	char parts[4][64];
	char reserved[128];
};

struct acl_stream;
struct acl_event;

_Static_assert(sizeof(struct acl_package_version) == 512, "ACL ABI");
_Static_assert(offsetof(struct acl_physical_prop, device) == 12, "ACL ABI");

#pragma GCC visibility push(default)

int aclInit(const char *config_path);
int aclFinalize(void);

int aclrtGetDeviceCount(uint32_t *count);
int aclrtSetDevice(int32_t device);
int aclrtGetDevice(int32_t *device);
int aclrtResetDevice(int32_t device);
int aclrtGetLogicDevIdByUserDevId(int32_t user, int32_t *logical);
int aclrtGetCurrentContext(void **context);
int aclrtSetCurrentContext(void *context);
int aclrtDeviceCanAccessPeer(int32_t *can, int32_t device, int32_t peer);

const char *aclrtGetSocName(void);
int aclsysGetCANNVersion(int package, struct acl_package_version *out);
int aclGetDeviceCapability(uint32_t device, int what, int64_t *value);
int aclrtSetDeviceSatMode(int mode);
int aclrtSetOpExecuteTimeOut(uint32_t seconds);
int aclrtSetOpWaitTimeout(uint32_t seconds);
int aclrtSetSysParamOpt(int option, int64_t value);
int aclrtGetSysParamOpt(int option, int64_t *value);
int aclrtCtxSetSysParamOpt(int option, int64_t value);
int aclrtSetStreamFailureMode(const struct acl_stream *stream, uint64_t mode);
int aclrtSetStreamOverflowSwitch(const struct acl_stream *stream, uint32_t on);

/* A NULL stream is the current device's default one. */
int aclrtCreateStream(struct acl_stream **out);
int aclrtCreateStreamWithConfig(struct acl_stream **out, uint32_t priority, uint32_t flags);
int aclrtDestroyStream(struct acl_stream *stream);
int aclrtDestroyStreamForce(struct acl_stream *stream);
int aclrtStreamGetId(const struct acl_stream *stream, int32_t *id);
int aclrtStreamQuery(const struct acl_stream *stream, int *status);
int aclrtSynchronizeStream(const struct acl_stream *stream);
int aclrtSynchronizeStreamWithTimeout(const struct acl_stream *stream, int32_t ms);
int aclrtSynchronizeDevice(void);
int aclrtSynchronizeDeviceWithTimeout(int32_t ms);

int aclrtCreateEventWithFlag(struct acl_event **out, uint32_t flags);
int aclrtCreateEventExWithFlag(struct acl_event **out, uint32_t flags);
int aclrtDestroyEvent(struct acl_event *event);
int aclrtRecordEvent(struct acl_event *event, const struct acl_stream *stream);
int aclrtSynchronizeEvent(const struct acl_event *event);
int aclrtStreamWaitEvent(const struct acl_stream *stream, const struct acl_event *event);
int aclrtQueryEventStatus(const struct acl_event *event, int *status);
int aclrtQueryEventWaitStatus(const struct acl_event *event, int *status);
int aclrtEventElapsedTime(float *ms, const struct acl_event *start, const struct acl_event *end);

int aclrtMemcpy(void *to, size_t room, const void *from, size_t size, int kind);
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t size, int kind,
		     const struct acl_stream *stream);

int aclrtMalloc(void **out, size_t size, int policy);
int aclrtMallocAlign32(void **out, size_t size, int policy);
int aclrtFree(void *ptr);
int aclrtMallocHost(void **out, size_t size);
int aclrtMallocHostWithCfg(void **out, uint64_t size, const struct rt_malloc_config *config);
int aclrtFreeHost(void *ptr);
int aclrtGetMemInfo(int attr, size_t *free_bytes, size_t *total_bytes);

int aclrtHostRegister(void *ptr, uint64_t size, int type, void **mapped);
int aclrtHostRegisterV2(void *ptr, uint64_t size, uint32_t flags);
int aclrtHostUnregister(void *ptr);

int aclrtReserveMemAddress(void **out, size_t size, size_t alignment, void *hint, uint64_t flags);
int aclrtReleaseMemAddress(void *ptr);
int aclrtMallocPhysical(void **handle, size_t size, const struct acl_physical_prop *prop,
			uint64_t flags);
int aclrtFreePhysical(void *handle);
int aclrtMapMem(void *ptr, size_t size, size_t offset, void *handle, uint64_t flags);
int aclrtUnmapMem(void *ptr);

#pragma GCC visibility pop

#endif
