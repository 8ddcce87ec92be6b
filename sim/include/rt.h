/* The CANN runtime (libruntime.so). Device ids are user ids; results are ACL error numbers. */
#ifndef SIMNPU_RT_H
#define SIMNPU_RT_H

#include <stddef.h>
#include <stdint.h>

#include "hal.h"

enum {
	ACL_SUCCESS = 0,
	ACL_ERROR_INVALID_PARAM = 100000,
	ACL_ERROR_REPEAT_INITIALIZE = 100002,
	ACL_ERROR_RT_PARAM_INVALID = 107000,
	ACL_ERROR_RT_INVALID_DEVICEID = 107001,
	ACL_ERROR_RT_CONTEXT_NULL = 107002,
	ACL_ERROR_RT_FEATURE_NOT_SUPPORT = 207000,
	ACL_ERROR_RT_MEMORY_ALLOCATION = 207001,
	ACL_ERROR_RT_NO_DEVICE = 207004,
	ACL_ERROR_RT_DRV_INTERNAL_ERROR = 507899,
	ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED = 507910,
	ACL_ERROR_HOST_MEMORY_NOT_REGISTERED = 507911,
};

/* rtMalloc's type. With no policy bit, huge pages come first. */
enum {
	RT_MEMORY_HBM = 0x2,
	RT_MEMORY_POLICY_HUGE_PAGE_FIRST = 0x400,
	RT_MEMORY_POLICY_HUGE_PAGE_ONLY = 0x800,
	RT_MEMORY_POLICY_DEFAULT_PAGE_ONLY = 0x1000,
	RT_MEMORY_POLICY_HUGE1G_PAGE_ONLY = 0x10000,
};

/* The flags of rtHostRegisterV2. rtsHostRegister always maps, and takes only the middle two. */
enum {
	RT_HOST_REGISTER_MAPPED = 0x2,
	RT_HOST_REGISTER_IO = 0x4,
	RT_HOST_REGISTER_READ_ONLY = 0x8,
	RT_HOST_REGISTER_PINNED = 0x10000000,
};

enum rt_malloc_attr {
	RT_MALLOC_ATTR_MODULE_ID = 1,
	RT_MALLOC_ATTR_VA_FLAG = 3, /* 1 asks for an address that the device shares */
};

struct rt_malloc_attribute {
	int attr; /* enum rt_malloc_attr */
	union {
		uint16_t module_id;
		uint32_t va_flag;
		uint8_t reserved[8];
	} value;
};

struct rt_malloc_config {
	const struct rt_malloc_attribute *attrs;
	size_t count;
};

#pragma GCC visibility push(default)

int rtGetDeviceCount(int32_t *count);
int rtSetDevice(int32_t device);
int rtGetDevice(int32_t *device);
int rtDeviceReset(int32_t device);

/* Despite the name, a user id goes in and the driver's logical id comes out. */
int rtGetVisibleDeviceIdByLogicDeviceId(int32_t user, int32_t *logical);

int rtMalloc(void **out, uint64_t size, uint32_t type, uint16_t module);
int rtFree(void *ptr);
int rtMallocHost(void **out, uint64_t size, uint16_t module);
int rtsMallocHost(void **out, uint64_t size, const struct rt_malloc_config *config);
int rtFreeHost(void *ptr);
int rtMemGetInfoEx(int type, size_t *free_bytes, size_t *total_bytes);

int rtsHostRegister(void *ptr, uint64_t size, int type, void **mapped);
int rtHostRegisterV2(void *ptr, uint64_t size, uint32_t flags);
int rtsHostUnregister(void *ptr);

int rtReserveMemAddress(void **out, size_t size, size_t alignment, void *hint, uint64_t flags);
int rtReleaseMemAddress(void *ptr);
int rtMallocPhysical(void **handle, size_t size, const struct drv_mem_prop *prop, uint64_t flags);
int rtFreePhysical(void *handle);
int rtMapMem(void *ptr, size_t size, size_t offset, void *handle, uint64_t flags);
int rtUnmapMem(void *ptr);

#pragma GCC visibility pop

#endif
