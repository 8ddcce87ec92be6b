/* The calls of CUDA's runtime that reach the simulated driver. Their errors are the driver's. */
#ifndef SIMGPU_RUNTIME_H
#define SIMGPU_RUNTIME_H

#include "driver.h"

struct dim3 {
	unsigned x, y, z;
};

struct pointer_attributes {
	int type, device;
	const void *device_pointer, *host_pointer;
};

#pragma GCC visibility push(default)

int cudaGetLastError(void);
int cudaPeekAtLastError(void);
const char *cudaGetErrorName(int error);
const char *cudaGetErrorString(int error);
int cudaDriverGetVersion(int *version);
int cudaRuntimeGetVersion(int *version);
int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
				     uint64_t flags, int *status);

int cudaGetDeviceCount(int *count);
int cudaGetDevice(int *device);
int cudaSetDevice(int device);
int cudaDeviceReset(void);
int cudaDeviceSynchronize(void);
int cudaDeviceGetAttribute(int *value, int attribute, int device);
int cudaDeviceGetPCIBusId(char *id, int room, int device);
int cudaGetDeviceProperties(void *properties, int device);

int cudaMalloc(void **memory, size_t bytes);
int cudaMallocManaged(void **memory, size_t bytes, unsigned flags);
int cudaMallocAsync(void **memory, size_t bytes, struct cu_stream *stream);
int cudaFree(void *memory);
int cudaFreeAsync(void *memory, struct cu_stream *stream);
int cudaHostAlloc(void **memory, size_t bytes, unsigned flags);
int cudaMallocHost(void **memory, size_t bytes);
int cudaFreeHost(void *memory);
int cudaHostRegister(void *memory, size_t bytes, unsigned flags);
int cudaHostUnregister(void *memory);
int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes);
int cudaPointerGetAttributes(struct pointer_attributes *attributes, const void *memory);
int cudaIpcGetMemHandle(struct cu_ipc_handle *handle, void *memory);
int cudaIpcOpenMemHandle(void **memory, struct cu_ipc_handle handle, unsigned flags);
int cudaIpcCloseMemHandle(void *memory);

/* Device memory holds nothing: what is copied from it is zero. */
int cudaMemcpy(void *to, const void *from, size_t bytes, int kind);
int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind, struct cu_stream *stream);

int cudaDeviceGetDefaultMemPool(struct cu_pool **pool, int device);
int cudaMemPoolGetAttribute(struct cu_pool *pool, int attribute, void *value);
int cudaMemPoolSetAttribute(struct cu_pool *pool, int attribute, void *value);
int cudaMemPoolTrimTo(struct cu_pool *pool, size_t keep_bytes);
int cudaDeviceGetGraphMemAttribute(int device, int attribute, void *value);

int cudaStreamCreate(struct cu_stream **stream);
int cudaStreamCreateWithFlags(struct cu_stream **stream, unsigned flags);
int cudaStreamCreateWithPriority(struct cu_stream **stream, unsigned flags, int priority);
int cudaStreamDestroy(struct cu_stream *stream);
int cudaStreamSynchronize(struct cu_stream *stream);
int cudaEventSynchronize(void *event);
int cudaStreamBeginCapture(struct cu_stream *stream, int mode);
int cudaStreamEndCapture(struct cu_stream *stream, struct cu_graph **graph);
int cudaStreamIsCapturing(struct cu_stream *stream, int *status);
int cudaStreamGetCaptureInfo(struct cu_stream *stream, int *status, uint64_t *id,
			     struct cu_graph **graph, void **dependencies, void **edges,
			     size_t *count);
int cudaThreadExchangeStreamCaptureMode(int *mode);
int cudaGraphLaunch(void *graph, struct cu_stream *stream);

/* What nvcc's code calls. `stub` is the address of a kernel's function on the host. */
void **__cudaRegisterFatBinary(void *image);
void __cudaRegisterFunction(void **image, const void *stub, char *device_function,
			    const char *name);
unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared_bytes,
				     struct cu_stream *stream);
int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared_bytes,
			       struct cu_stream **stream);
int __cudaGetKernel(struct cu_function **kernel, const void *stub);
int __cudaLaunchKernel(struct cu_function *kernel, struct dim3 grid, struct dim3 block,
		       void **arguments, size_t shared_bytes, struct cu_stream *stream);
int cudaLaunchKernel(const void *stub, struct dim3 grid, struct dim3 block, void **arguments,
		     size_t shared_bytes, struct cu_stream *stream);
int cudaLaunchCooperativeKernel(const void *stub, struct dim3 grid, struct dim3 block,
				void **arguments, size_t shared_bytes, struct cu_stream *stream);

#pragma GCC visibility pop

#endif
