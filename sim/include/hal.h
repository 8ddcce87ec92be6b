/* The Ascend driver's memory interface (libascend_hal.so). Every call is thread-safe. */
#ifndef SIMNPU_HAL_H
#define SIMNPU_HAL_H

#include <stddef.h>
#include <stdint.h>

enum {
	DRV_ERROR_NONE = 0,
	DRV_ERROR_INVALID_DEVICE = 2,
	DRV_ERROR_INVALID_VALUE = 3,
	DRV_ERROR_INVALID_HANDLE = 4,
	DRV_ERROR_OUT_OF_MEMORY = 6,
	DRV_ERROR_PARA_ERROR = 8,
	DRV_ERROR_NOT_EXIST = 11,
	DRV_ERROR_BUSY = 13,
	DRV_ERROR_IOCTL_FAIL = 17,
	DRV_ERROR_NOT_SUPPORT = 0xfffe,
};

/* The fields of halMemAlloc's flag. The low ten bits are the logical device. */
#define HAL_FLAG_SPACE(space) ((uint64_t)(space) << 10)
#define HAL_FLAG_HBM (1ULL << 14)
#define HAL_FLAG_HUGE (1ULL << 17)
#define HAL_FLAG_ALIGN(log2) ((uint64_t)(log2) << 20)
#define HAL_FLAG_GIANT (1ULL << 31)
#define HAL_FLAG_MODULE(module) ((uint64_t)(module) << 56)

enum hal_space {
	HAL_SPACE_SVM = 0,
	HAL_SPACE_DEVICE = 1,
	HAL_SPACE_HOST = 2,
	HAL_SPACE_DVPP = 3,
	HAL_SPACE_HOST_UVA = 6,
	HAL_SPACE_UVM = 7,
};

enum hal_module {
	HAL_MODULE_UNKNOWN = 0,
	HAL_MODULE_HCCL = 3,
	HAL_MODULE_RUNTIME = 7,
	HAL_MODULE_APP = 33,
	HAL_MODULE_GE = 45,
	HAL_MODULE_COUNT = 77,
};

enum hal_side {
	HAL_SIDE_HOST,
	HAL_SIDE_DEVICE,
	HAL_SIDE_HOST_NUMA,
};

enum hal_page {
	HAL_PAGE_NORMAL,
	HAL_PAGE_HUGE,
	HAL_PAGE_GIANT,
};

enum hal_info_type {
	HAL_INFO_DDR = 1,
	HAL_INFO_HBM = 2,
};

/* The low bits of halHostRegister's flag. */
enum hal_register_type {
	HAL_REGISTER_HOST_TO_DEVICE = 0,
	HAL_REGISTER_HOST_TO_DEVICE_V2 = 3,
	HAL_REGISTER_DMA = 5, /* pins, and gives no device address */
	HAL_REGISTER_TYPE_COUNT = 7,
};

enum hal_handle_type {
	HAL_HANDLE_TYPE_NONE,
	HAL_HANDLE_TYPE_FABRIC,
};

struct drv_mem_handle;

/* Opaque to callers. */
struct MemShareHandle {
	uint8_t bytes[128];
};

struct drv_mem_prop {
	uint32_t side; /* enum hal_side */
	uint32_t devid;
	uint32_t module_id;
	uint32_t pg_type;  /* enum hal_page */
	uint32_t mem_type; /* 0 is HBM */
	uint64_t reserve;
};

/* The first member of a 264-byte union. Giant pages are counted within huge pages. */
struct MemInfo {
	uint64_t total, free;
	uint64_t huge_total, huge_free;
	uint64_t giant_total, giant_free;
	uint64_t other_members[27];
};

struct mem_module_usage {
	char name[32];
	uint64_t current_bytes;
	uint64_t peak_bytes;
	uint64_t reserved[8];
};

_Static_assert(sizeof(struct drv_mem_prop) == 32, "driver ABI");
_Static_assert(sizeof(struct MemInfo) == 264, "driver ABI");
_Static_assert(sizeof(struct mem_module_usage) == 112, "driver ABI");

#pragma GCC visibility push(default)

int drvGetDevNum(uint32_t *count);
int drvDeviceGetPhyIdByIndex(uint32_t logical, uint32_t *physical);
int halDeviceOpen(uint32_t devid, void *in, void *out);

int halMemAlloc(void **out, unsigned long long size, unsigned long long flag);
int halMemFree(void *ptr);

int halMemAddressReserve(void **out, size_t size, size_t alignment, void *hint, uint64_t flag);
int halMemAddressFree(void *ptr);
int halMemCreate(struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop,
		 uint64_t flag);
int halMemRelease(struct drv_mem_handle *handle);
int halMemMap(void *ptr, size_t size, size_t offset, struct drv_mem_handle *handle, uint64_t flag);
int halMemUnmap(void *ptr);
int halMemRetainAllocationHandle(struct drv_mem_handle **out, void *ptr);

int halMemExportToShareableHandle(struct drv_mem_handle *handle, int type, uint64_t flags,
				  uint64_t *out);
int halMemExportToShareableHandleV2(struct drv_mem_handle *handle, int type, uint64_t flags,
				    struct MemShareHandle *out);
int halMemImportFromShareableHandle(uint64_t share, uint32_t devid, struct drv_mem_handle **out);
int halMemImportFromShareableHandleV2(int type, struct MemShareHandle *share, uint32_t devid,
				      struct drv_mem_handle **out);

int halHostRegister(void *ptr, uint64_t size, uint32_t flag, uint32_t devid, void **device_ptr);
int halHostUnregister(void *ptr, uint32_t devid);
int halHostUnregisterEx(void *ptr, uint32_t devid, uint32_t flag);

/* What the public calls are made of. Newer drivers export these, though no header names them. */
int halMemAllocInner(void **out, unsigned long long size, unsigned long long flag);
int halMemFreeInner(void *ptr);
int halMemCreateInner(struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop,
		      uint64_t flag);
int halMemReleaseInner(struct drv_mem_handle *handle);

int halMemGetInfo(uint32_t devid, unsigned type, struct MemInfo *info);
int halGetMemUsageInfo(uint32_t devid, struct mem_module_usage *usage, size_t room, size_t *count);

#pragma GCC visibility pop

#endif
