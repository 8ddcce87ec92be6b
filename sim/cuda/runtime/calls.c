/* Calls that the runtime hands on to the driver. */
#include <string.h>

#include "../../common/basics.h"
#include "loader.h"

/* Where CUDA 13's cudaDeviceProp has what PyTorch reads. */
#define PROPERTIES_SIZE 1008
#define UUID_OFFSET 256
#define TOTAL_OFFSET 288
static const struct {
	int attribute, offset;
} fields[] = { { 8, 296 },  { 12, 304 }, { 10, 308 },  { 1, 320 },  { 2, 324 },	 { 3, 328 },
	       { 4, 332 },  { 5, 336 },	 { 6, 340 },   { 7, 344 },  { 75, 360 }, { 16, 384 },
	       { 33, 568 }, { 41, 588 }, { 38, 596 },  { 39, 604 }, { 81, 624 }, { 82, 632 },
	       { 83, 636 }, { 97, 672 }, { 106, 688 }, { 115, 720 } };

int cudaGetDeviceCount(int *count)
{
	return ANYWHERE(cuDeviceGetCount, count);
}

int cudaDeviceSynchronize(void)
{
	return IN_CONTEXT(cuStreamSynchronize, NULL);
}

int cudaDeviceGetAttribute(int *value, int attribute, int device)
{
	return ANYWHERE(cuDeviceGetAttribute, value, attribute, device);
}

int cudaDeviceGetPCIBusId(char *id, int room, int device)
{
	return ANYWHERE(cuDeviceGetPCIBusId, id, room, device);
}

int cudaMalloc(void **memory, size_t bytes)
{
	*memory = NULL;
	return bytes ? IN_CONTEXT(cuMemAlloc_v2, (uint64_t *)memory, bytes) : 0;
}

int cudaMallocManaged(void **memory, size_t bytes, unsigned flags)
{
	return IN_CONTEXT(cuMemAllocManaged, (uint64_t *)memory, bytes, flags);
}

int cudaMallocAsync(void **memory, size_t bytes, struct cu_stream *stream)
{
	return IN_CONTEXT(cuMemAllocAsync, (uint64_t *)memory, bytes, stream);
}

int cudaFree(void *memory)
{
	return memory ? IN_CONTEXT(cuMemFree_v2, (uintptr_t)memory)
		      : runtime_result(runtime_enter());
}

int cudaFreeAsync(void *memory, struct cu_stream *stream)
{
	return IN_CONTEXT(cuMemFreeAsync, (uintptr_t)memory, stream);
}

int cudaHostAlloc(void **memory, size_t bytes, unsigned flags)
{
	return IN_CONTEXT(cuMemHostAlloc, memory, bytes, flags);
}

int cudaMallocHost(void **memory, size_t bytes)
{
	return cudaHostAlloc(memory, bytes, 0);
}

int cudaFreeHost(void *memory)
{
	return IN_CONTEXT(cuMemFreeHost, memory);
}

int cudaHostRegister(void *memory, size_t bytes, unsigned flags)
{
	return IN_CONTEXT(cuMemHostRegister_v2, memory, bytes, flags);
}

int cudaHostUnregister(void *memory)
{
	return IN_CONTEXT(cuMemHostUnregister, memory);
}

int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
	return IN_CONTEXT(cuMemGetInfo_v2, free_bytes, total_bytes);
}

int cudaPointerGetAttributes(struct pointer_attributes *attributes, const void *memory)
{
	*attributes = (struct pointer_attributes){ 0, -2, memory, memory };
	if (DRIVER(cuPointerGetAttribute)(&attributes->type, CU_POINTER_TYPE, (uintptr_t)memory) ==
	    0)
		DRIVER(cuPointerGetAttribute)
	(&attributes->device, CU_POINTER_DEVICE, (uintptr_t)memory);
	return 0;
}

int cudaIpcGetMemHandle(struct cu_ipc_handle *handle, void *memory)
{
	return IN_CONTEXT(cuIpcGetMemHandle, handle, (uintptr_t)memory);
}

int cudaIpcOpenMemHandle(void **memory, struct cu_ipc_handle handle, unsigned flags)
{
	return IN_CONTEXT(cuIpcOpenMemHandle_v2, (uint64_t *)memory, handle, flags);
}

int cudaIpcCloseMemHandle(void *memory)
{
	return IN_CONTEXT(cuIpcCloseMemHandle, (uintptr_t)memory);
}

int cudaMemcpy(void *to, const void *from, size_t bytes, int kind)
{
	struct pointer_attributes target, source;

	(void)kind;
	cudaPointerGetAttributes(&target, to);
	cudaPointerGetAttributes(&source, from);
	if (target.type != CU_MEMORY_DEVICE && source.type == CU_MEMORY_DEVICE)
		memset(to, 0, bytes);
	else if (target.type != CU_MEMORY_DEVICE)
		memmove(to, from, bytes);
	return 0;
}

int cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind, struct cu_stream *stream)
{
	(void)stream;
	return cudaMemcpy(to, from, bytes, kind);
}

int cudaDeviceGetDefaultMemPool(struct cu_pool **pool, int device)
{
	return ANYWHERE(cuDeviceGetDefaultMemPool, pool, device);
}

int cudaMemPoolGetAttribute(struct cu_pool *pool, int attribute, void *value)
{
	return ANYWHERE(cuMemPoolGetAttribute, pool, attribute, value);
}

int cudaMemPoolSetAttribute(struct cu_pool *pool, int attribute, void *value)
{
	return ANYWHERE(cuMemPoolSetAttribute, pool, attribute, value);
}

int cudaMemPoolTrimTo(struct cu_pool *pool, size_t keep_bytes)
{
	return ANYWHERE(cuMemPoolTrimTo, pool, keep_bytes);
}

int cudaDeviceGetGraphMemAttribute(int device, int attribute, void *value)
{
	return ANYWHERE(cuDeviceGetGraphMemAttribute, device, attribute, value);
}

int cudaStreamCreateWithFlags(struct cu_stream **stream, unsigned flags)
{
	return IN_CONTEXT(cuStreamCreate, stream, flags);
}

int cudaStreamCreate(struct cu_stream **stream)
{
	return cudaStreamCreateWithFlags(stream, 0);
}

int cudaStreamCreateWithPriority(struct cu_stream **stream, unsigned flags, int priority)
{
	(void)priority;
	return cudaStreamCreateWithFlags(stream, flags);
}

int cudaStreamDestroy(struct cu_stream *stream)
{
	return ANYWHERE(cuStreamDestroy_v2, stream);
}

int cudaStreamSynchronize(struct cu_stream *stream)
{
	return IN_CONTEXT(cuStreamSynchronize, stream);
}

int cudaEventSynchronize(void *event)
{
	return IN_CONTEXT(cuEventSynchronize, event);
}

int cudaStreamBeginCapture(struct cu_stream *stream, int mode)
{
	return IN_CONTEXT(cuStreamBeginCapture_v2, stream, mode);
}

int cudaStreamEndCapture(struct cu_stream *stream, struct cu_graph **graph)
{
	return IN_CONTEXT(cuStreamEndCapture, stream, graph);
}

int cudaStreamIsCapturing(struct cu_stream *stream, int *status)
{
	return IN_CONTEXT(cuStreamIsCapturing, stream, status);
}

int cudaStreamGetCaptureInfo(struct cu_stream *stream, int *status, uint64_t *id,
			     struct cu_graph **graph, void **dependencies, void **edges,
			     size_t *count)
{
	(void)dependencies;
	(void)edges;
	if (id)
		*id = (uintptr_t)stream;
	if (graph)
		*graph = NULL;
	if (count)
		*count = 0;
	return cudaStreamIsCapturing(stream, status);
}

int cudaThreadExchangeStreamCaptureMode(int *mode)
{
	return ANYWHERE(cuThreadExchangeStreamCaptureMode, mode);
}

int cudaGraphLaunch(void *graph, struct cu_stream *stream)
{
	return IN_CONTEXT(cuGraphLaunch, graph, stream);
}

int cudaGetDeviceProperties(void *properties, int device)
{
	char *bytes = memset(properties, 0, PROPERTIES_SIZE);

	DRIVER(cuInit)(0);
	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		int value;

		DRIVER(cuDeviceGetAttribute)(&value, fields[i].attribute, device);
		memcpy(bytes + fields[i].offset, &value, sizeof(value));
	}
	DRIVER(cuDeviceGetName)(bytes, UUID_OFFSET, device);
	DRIVER(cuDeviceGetUuid_v2)((unsigned char *)bytes + UUID_OFFSET, device);
	return ANYWHERE(cuDeviceTotalMem_v2, (size_t *)(bytes + TOTAL_OFFSET), device);
}
