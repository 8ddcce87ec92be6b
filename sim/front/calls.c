/*
 * ctypes finds a function with dlsym on a library's handle, and so goes around anything preloaded.
 * Python calls these instead. Each reaches the vendor's function through the PLT, as a linked
 * framework would.
 */
#include "../include/simnpu.h"

#define FORWARD(name, parameters, arguments)                                 \
	__attribute__((visibility("default"))) int simnpu_##name parameters; \
	int simnpu_##name parameters                                         \
	{                                                                    \
		return name arguments;                                       \
	}

/* clang-format off */
FORWARD(halMemAlloc, (void **out, uint64_t size, uint64_t flag), (out, size, flag))
FORWARD(halMemFree, (void *ptr), (ptr))
FORWARD(halMemAddressReserve, (void **out, size_t size), (out, size, 0, NULL, 0))
FORWARD(halMemAddressFree, (void *ptr), (ptr))
FORWARD(halMemCreate, (struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop),
	(out, size, prop, 0))
FORWARD(halMemRelease, (struct drv_mem_handle *handle), (handle))
FORWARD(halMemMap, (void *ptr, size_t size, struct drv_mem_handle *handle),
	(ptr, size, 0, handle, 0))
FORWARD(halMemUnmap, (void *ptr), (ptr))
FORWARD(halMemRetainAllocationHandle, (struct drv_mem_handle **out, void *ptr), (out, ptr))
FORWARD(halMemGetInfo, (uint32_t device, struct MemInfo *info), (device, HAL_INFO_HBM, info))

FORWARD(rtMalloc, (void **out, uint64_t size, uint16_t module), (out, size, RT_MEMORY_HBM, module))

FORWARD(aclInit, (void), (NULL))
FORWARD(aclFinalize, (void), ())
FORWARD(aclrtGetDeviceCount, (uint32_t *count), (count))
FORWARD(aclrtSetDevice, (int32_t device), (device))
FORWARD(aclrtGetDevice, (int32_t *device), (device))
FORWARD(aclrtMalloc, (void **out, size_t size, int policy), (out, size, policy))
FORWARD(aclrtFree, (void *ptr), (ptr))
FORWARD(aclrtMallocHost, (void **out, size_t size), (out, size))
FORWARD(aclrtMallocHostWithCfg, (void **out, size_t size, const struct rt_malloc_config *config),
	(out, size, config))
FORWARD(aclrtFreeHost, (void *ptr), (ptr))
FORWARD(aclrtGetMemInfo, (size_t *free_bytes, size_t *total_bytes),
	(ACL_HBM_MEM, free_bytes, total_bytes))

FORWARD(HcclCommInitAll, (uint32_t count, const int32_t *devices, struct hccl_comm **comms),
	(count, devices, comms))
FORWARD(HcclCommDestroy, (struct hccl_comm *comm), (comm))
/* clang-format on */
