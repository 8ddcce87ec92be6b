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

/* As the runtime does, import weakly what an old driver lacks, and look before calling. */
#define PRAGMA(text) _Pragma(#text)
#define FORWARD_OPTIONAL(name, parameters, arguments)                        \
	PRAGMA(weak name)                                                    \
	__attribute__((visibility("default"))) int simnpu_##name parameters; \
	int simnpu_##name parameters                                         \
	{                                                                    \
		if (!(name))                                                 \
			return DRV_ERROR_NOT_SUPPORT;                        \
		return name arguments;                                       \
	}

/* clang-format off */
FORWARD(halMemAlloc, (void **out, uint64_t size, uint64_t flag), (out, size, flag))
FORWARD(halMemFree, (void *ptr), (ptr))
FORWARD_OPTIONAL(halMemAddressReserve, (void **out, size_t size), (out, size, 0, NULL, 0))
FORWARD_OPTIONAL(halMemAddressFree, (void *ptr), (ptr))
FORWARD_OPTIONAL(halMemCreate,
	(struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop),
	(out, size, prop, 0))
FORWARD_OPTIONAL(halMemRelease, (struct drv_mem_handle *handle), (handle))
FORWARD_OPTIONAL(halMemMap, (void *ptr, size_t size, struct drv_mem_handle *handle),
	(ptr, size, 0, handle, 0))
FORWARD_OPTIONAL(halMemUnmap, (void *ptr), (ptr))
FORWARD_OPTIONAL(halMemRetainAllocationHandle, (struct drv_mem_handle **out, void *ptr),
	(out, ptr))
FORWARD_OPTIONAL(halMemExportToShareableHandle, (uint64_t *out, struct drv_mem_handle *handle),
	(handle, HAL_HANDLE_TYPE_NONE, 0, out))
FORWARD_OPTIONAL(halMemExportToShareableHandleV2,
	(struct MemShareHandle *out, struct drv_mem_handle *handle),
	(handle, HAL_HANDLE_TYPE_NONE, 0, out))
FORWARD_OPTIONAL(halMemImportFromShareableHandle,
	(struct drv_mem_handle **out, uint64_t share, uint32_t device), (share, device, out))
FORWARD_OPTIONAL(halMemImportFromShareableHandleV2,
	(struct drv_mem_handle **out, struct MemShareHandle *share, uint32_t device),
	(HAL_HANDLE_TYPE_NONE, share, device, out))
FORWARD_OPTIONAL(halGetMemUsageInfo,
	(size_t *count, uint32_t device, struct mem_module_usage *usage, size_t room),
	(device, usage, room, count))
FORWARD(halHostRegister, (void **out, void *ptr, uint64_t size, uint32_t flag, uint32_t device),
	(ptr, size, flag, device, out))
FORWARD(halHostUnregister, (void *ptr, uint32_t device), (ptr, device))
FORWARD(halHostUnregisterEx, (void *ptr, uint32_t device, uint32_t flag), (ptr, device, flag))
FORWARD(drvGetDevNum, (uint32_t *count), (count))
FORWARD(drvDeviceGetPhyIdByIndex, (uint32_t *physical, uint32_t logical), (logical, physical))
FORWARD(halMemGetInfo, (uint32_t device, struct MemInfo *info), (device, HAL_INFO_HBM, info))

FORWARD(rtMalloc, (void **out, uint64_t size, uint16_t module), (out, size, RT_MEMORY_HBM, module))

FORWARD(aclInit, (void), (NULL))
FORWARD(aclFinalize, (void), ())
FORWARD(aclrtGetDeviceCount, (uint32_t *count), (count))
FORWARD(aclrtSetDevice, (int32_t device), (device))
FORWARD(aclrtGetDevice, (int32_t *device), (device))
FORWARD(aclrtMalloc, (void **out, size_t size, int policy), (out, size, policy))
FORWARD(aclrtMallocAlign32, (void **out, size_t size, int policy), (out, size, policy))
FORWARD(aclrtFree, (void *ptr), (ptr))
FORWARD(aclrtMallocHost, (void **out, size_t size), (out, size))
FORWARD(aclrtMallocHostWithCfg, (void **out, size_t size, const struct rt_malloc_config *config),
	(out, size, config))
FORWARD(aclrtFreeHost, (void *ptr), (ptr))
FORWARD(aclrtHostRegister, (void **out, void *ptr, uint64_t size), (ptr, size, 0, out))
FORWARD(aclrtHostRegisterV2, (void *ptr, uint64_t size, uint32_t flag), (ptr, size, flag))
FORWARD(aclrtHostUnregister, (void *ptr), (ptr))
FORWARD(aclrtGetMemInfo, (size_t *free_bytes, size_t *total_bytes),
	(ACL_HBM_MEM, free_bytes, total_bytes))

FORWARD(HcclCommInitAll, (uint32_t count, const int32_t *devices, struct hccl_comm **comms),
	(count, devices, comms))
FORWARD(HcclCommDestroy, (struct hccl_comm *comm), (comm))
/* clang-format on */
