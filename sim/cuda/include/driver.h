/* The part of CUDA's driver interface that is simulated, under the names that it exports. */
#ifndef SIMGPU_DRIVER_H
#define SIMGPU_DRIVER_H

#include <stddef.h>
#include <stdint.h>

enum {
	CU_INVALID_VALUE = 1,
	CU_OUT_OF_MEMORY = 2,
	CU_NOT_INITIALIZED = 3,
	CU_NO_DEVICE = 100,
	CU_INVALID_DEVICE = 101,
	CU_INVALID_CONTEXT = 201,
	CU_INVALID_HANDLE = 400,
	CU_NOT_FOUND = 500,
	CU_ALREADY_REGISTERED = 712,
	CU_NOT_REGISTERED = 713,
	CU_NOT_SUPPORTED = 801,
};

enum {
	CU_LOCATION_DEVICE = 1,
	CU_LOCATION_HOST,
	CU_LOCATION_NUMA,
	CU_LOCATION_CURRENT_NUMA
};
enum {
	CU_POINTER_CONTEXT = 1,
	CU_POINTER_TYPE,
	CU_POINTER_MANAGED = 8,
	CU_POINTER_DEVICE,
	CU_POINTER_POOL = 17
};
enum {
	CU_MEMORY_HOST = 1,
	CU_MEMORY_DEVICE
};
enum {
	CU_POOL_RELEASE_THRESHOLD = 4,
	CU_POOL_RESERVED,
	CU_POOL_RESERVED_HIGH,
	CU_POOL_USED,
	CU_POOL_USED_HIGH,
};

#define CU_PINNED 1	 /* the type of an allocation or a pool */
#define CU_DESCRIPTOR 1	 /* the type of a shareable handle */
#define CU_FABRIC 8	 /* another, of 64 bytes */
#define CU_PER_THREAD 2u /* cuGetProcAddress: the variants for per-thread default streams */

struct cu_context;
struct cu_stream;
struct cu_pool;
struct cu_array;
struct cu_function;
struct cu_graph;

struct cu_location {
	int type, id;
};

struct cu_allocation_properties {
	int type, handle_types;
	struct cu_location location;
	void *windows;
	unsigned char flags[8];
};

struct cu_pool_properties {
	int type, handle_types;
	struct cu_location location;
	void *windows;
	size_t max_bytes;
	unsigned char rest[56];
};

struct cu_array_2d {
	size_t width, height;
	int format;
	unsigned channels;
};

struct cu_array_3d {
	size_t width, height, depth;
	int format;
	unsigned channels, flags;
};

struct cu_launch {
	unsigned grid[3], block[3], shared_bytes;
	struct cu_stream *stream;
	void *attributes;
	unsigned attribute_count;
};

struct cu_ipc_handle {
	uint64_t words[8];
};

#define CU_LAUNCH_PARAMETERS                                                                 \
	struct cu_function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,     \
		unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, \
		struct cu_stream *stream, void **arguments

#pragma GCC visibility push(default)

int cuInit(unsigned flags);
int cuDriverGetVersion(int *version);
int cuGetExportTable(const void **table, const unsigned char id[16]);
int cuGetErrorName(int error, const char **name);
int cuGetErrorString(int error, const char **text);
int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
			int *status);

int cuDeviceGetCount(int *count);
int cuDeviceGet(int *device, int ordinal);
int cuDeviceGetName(char *name, int room, int device);
int cuDeviceGetUuid(unsigned char uuid[16], int device);
int cuDeviceGetUuid_v2(unsigned char uuid[16], int device);
int cuDeviceGetPCIBusId(char *id, int room, int device);
int cuDeviceGetAttribute(int *value, int attribute, int device);
int cuDeviceTotalMem_v2(size_t *bytes, int device);

int cuDevicePrimaryCtxRetain(struct cu_context **context, int device);
int cuDevicePrimaryCtxRelease(int device);
int cuDevicePrimaryCtxRelease_v2(int device);
int cuDevicePrimaryCtxReset(int device);
int cuDevicePrimaryCtxReset_v2(int device);
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active);
int cuCtxCreate_v2(struct cu_context **context, unsigned flags, int device);
int cuCtxCreate_v4(struct cu_context **context, void *parameters, unsigned flags, int device);
int cuCtxDestroy_v2(struct cu_context *context);
int cuCtxGetCurrent(struct cu_context **context);
int cuCtxSetCurrent(struct cu_context *context);
int cuCtxPushCurrent_v2(struct cu_context *context);
int cuCtxPopCurrent_v2(struct cu_context **context);
int cuCtxGetDevice(int *device);
int cuCtxGetDevice_v2(int *device, struct cu_context *context);
int cuCtxSynchronize(void);

int cuStreamCreate(struct cu_stream **stream, unsigned flags);
int cuStreamDestroy_v2(struct cu_stream *stream);
int cuStreamGetCtx(struct cu_stream *stream, struct cu_context **context);
int cuStreamGetDevice(struct cu_stream *stream, int *device);
int cuStreamSynchronize(struct cu_stream *stream);
int cuEventSynchronize(void *event);

/* A graph is its own executable. What is allocated during its capture takes memory at its launch.
 */
int cuStreamBeginCapture_v2(struct cu_stream *stream, int mode);
int cuStreamEndCapture(struct cu_stream *stream, struct cu_graph **graph);
int cuStreamIsCapturing(struct cu_stream *stream, int *status);
int cuThreadExchangeStreamCaptureMode(int *mode);
int cuDeviceGetGraphMemAttribute(int device, int attribute, void *value);
int cuDeviceGraphMemTrim(int device);

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes);
int cuMemAlloc_v2(uint64_t *address, size_t bytes);
int cuMemAllocPitch_v2(uint64_t *address, size_t *pitch, size_t width, size_t height,
		       unsigned element_bytes);
int cuMemAllocManaged(uint64_t *address, size_t bytes, unsigned flags);
int cuMemFree_v2(uint64_t address);
int cuMemGetAddressRange_v2(uint64_t *base, size_t *bytes, uint64_t address);
int cuPointerGetAttribute(void *value, int attribute, uint64_t address);
int cuIpcGetMemHandle(struct cu_ipc_handle *handle, uint64_t address);
int cuIpcOpenMemHandle_v2(uint64_t *address, struct cu_ipc_handle handle, unsigned flags);
int cuIpcCloseMemHandle(uint64_t address);

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags);
int cuMemAllocHost_v2(void **memory, size_t bytes);
int cuMemFreeHost(void *memory);
int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags);
int cuMemHostUnregister(void *memory);

int cuArrayCreate_v2(struct cu_array **array, const struct cu_array_2d *shape);
int cuArray3DCreate_v2(struct cu_array **array, const struct cu_array_3d *shape);
int cuArrayDestroy(struct cu_array *array);
int cuMipmappedArrayCreate(struct cu_array **array, const struct cu_array_3d *shape,
			   unsigned levels);
int cuMipmappedArrayDestroy(struct cu_array *array);

int cuDeviceGetDefaultMemPool(struct cu_pool **pool, int device);
int cuDeviceGetMemPool(struct cu_pool **pool, int device);
int cuDeviceSetMemPool(int device, struct cu_pool *pool);
int cuMemPoolCreate(struct cu_pool **pool, const struct cu_pool_properties *properties);
int cuMemPoolDestroy(struct cu_pool *pool);
int cuMemPoolTrimTo(struct cu_pool *pool, size_t keep_bytes);
int cuMemPoolGetAttribute(struct cu_pool *pool, int attribute, void *value);
int cuMemPoolSetAttribute(struct cu_pool *pool, int attribute, void *value);
int cuMemAllocAsync(uint64_t *address, size_t bytes, struct cu_stream *stream);
int cuMemAllocAsync_ptsz(uint64_t *address, size_t bytes, struct cu_stream *stream);
int cuMemAllocFromPoolAsync(uint64_t *address, size_t bytes, struct cu_pool *pool,
			    struct cu_stream *stream);
int cuMemAllocFromPoolAsync_ptsz(uint64_t *address, size_t bytes, struct cu_pool *pool,
				 struct cu_stream *stream);
int cuMemFreeAsync(uint64_t address, struct cu_stream *stream);
int cuMemFreeAsync_ptsz(uint64_t address, struct cu_stream *stream);

int cuMemGetAllocationGranularity(size_t *bytes, const struct cu_allocation_properties *properties,
				  int option);
int cuMemAddressReserve(uint64_t *address, size_t bytes, size_t alignment, uint64_t hint,
			uint64_t flags);
int cuMemAddressFree(uint64_t address, size_t bytes);
int cuMemCreate(uint64_t *handle, size_t bytes, const struct cu_allocation_properties *properties,
		uint64_t flags);
int cuMemRelease(uint64_t handle);
int cuMemMap(uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags);
int cuMemUnmap(uint64_t address, size_t bytes);
int cuMemSetAccess(uint64_t address, size_t bytes, const void *descriptions, size_t count);
int cuMemRetainAllocationHandle(uint64_t *handle, void *address);
int cuMemGetAllocationPropertiesFromHandle(struct cu_allocation_properties *properties,
					   uint64_t handle);
int cuMemExportToShareableHandle(void *shareable, uint64_t handle, int type, uint64_t flags);
int cuMemImportFromShareableHandle(uint64_t *handle, void *shareable, int type);

/* Any image is a module, and has a function of every name. */
int cuModuleLoadData(void **module, const void *image);
int cuModuleUnload(void *module);
int cuModuleGetFunction(struct cu_function **function, void *module, const char *name);
int cuLibraryGetKernel(struct cu_function **kernel, void *library, const char *name);
int cuFuncGetName(const char **name, struct cu_function *function);
int cuKernelGetName(const char **name, struct cu_function *kernel);
int cuLaunchKernel(CU_LAUNCH_PARAMETERS, void **extra);
int cuLaunchKernel_ptsz(CU_LAUNCH_PARAMETERS, void **extra);
int cuLaunchCooperativeKernel(CU_LAUNCH_PARAMETERS);
int cuLaunchCooperativeKernel_ptsz(CU_LAUNCH_PARAMETERS);
int cuLaunchKernelEx(const struct cu_launch *launch, struct cu_function *function, void **arguments,
		     void **extra);
int cuLaunchKernelEx_ptsz(const struct cu_launch *launch, struct cu_function *function,
			  void **arguments, void **extra);
int cuGraphLaunch(void *graph, struct cu_stream *stream);
int cuGraphLaunch_ptsz(void *graph, struct cu_stream *stream);

#pragma GCC visibility pop

#endif
