/* The rest of what PyTorch imports. None of it touches memory, and most reads no argument. */
#include <string.h>

#include "loader.h"

#define FUNCTION_ATTRIBUTES_SIZE 144

#define SUCCEEDS(name)    \
	int name(void)    \
	{                 \
		return 0; \
	}
#define REFUSES(name)                                    \
	int name(void)                                   \
	{                                                \
		return runtime_result(CU_NOT_SUPPORTED); \
	}
#define ANSWERS(name, type, value)        \
	int name(__typeof__(type) *first) \
	{                                 \
		*first = value;           \
		return 0;                 \
	}

static char the_event;

#pragma GCC visibility push(default)

SUCCEEDS(__cudaRegisterFatBinaryEnd)
SUCCEEDS(__cudaRegisterVar)
SUCCEEDS(__cudaUnregisterFatBinary)
SUCCEEDS(cudaDeviceEnablePeerAccess)
SUCCEEDS(cudaDeviceSetGraphMemAttribute)
SUCCEEDS(cudaEventDestroy)
SUCCEEDS(cudaEventQuery)
SUCCEEDS(cudaEventRecord)
SUCCEEDS(cudaEventRecordWithFlags)
SUCCEEDS(cudaFuncSetAttribute)
SUCCEEDS(cudaGraphDestroy)
SUCCEEDS(cudaGraphExecDestroy)
SUCCEEDS(cudaKernelSetAttributeForDevice)
SUCCEEDS(cudaLaunchKernelExC)
SUCCEEDS(cudaMemPoolSetAccess)
SUCCEEDS(cudaMemcpyPeerAsync)
SUCCEEDS(cudaMemcpyToSymbol)
SUCCEEDS(cudaMemset)
SUCCEEDS(cudaMemsetAsync)
SUCCEEDS(cudaProfilerStart)
SUCCEEDS(cudaProfilerStop)
SUCCEEDS(cudaStreamQuery)
SUCCEEDS(cudaStreamWaitEvent)

REFUSES(cudaGetSymbolAddress)
REFUSES(cudaGraphAddNode)
REFUSES(cudaGraphConditionalHandleCreate)
REFUSES(cudaGraphNodeGetDependencies)
REFUSES(cudaGraphRetainUserObject)
REFUSES(cudaIpcGetEventHandle)
REFUSES(cudaIpcOpenEventHandle)
REFUSES(cudaLibraryGetGlobal)
REFUSES(cudaLibraryGetKernel)
REFUSES(cudaLibraryGetKernelCount)
REFUSES(cudaLibraryGetManaged)
REFUSES(cudaLibraryGetUnifiedFunction)
REFUSES(cudaLibraryLoadData)
REFUSES(cudaLibraryLoadFromFile)
REFUSES(cudaLibraryUnload)
REFUSES(cudaStreamAddCallback)
REFUSES(cudaStreamBeginCaptureToGraph)
REFUSES(cudaStreamUpdateCaptureDependencies)
REFUSES(cudaUserObjectCreate)
REFUSES(cudaUserObjectRelease)

ANSWERS(cudaDeviceCanAccessPeer, int, 0)
ANSWERS(cudaEventCreate, void *, &the_event)
ANSWERS(cudaEventCreateWithFlags, void *, &the_event)
ANSWERS(cudaEventElapsedTime, float, 0)
ANSWERS(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int, 1)
ANSWERS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int, 1)

int cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
	*least = 0;
	*greatest = -5;
	return runtime_enter();
}

int cudaStreamGetPriority(struct cu_stream *stream, int *priority)
{
	(void)stream;
	*priority = 0;
	return 0;
}

int cudaLaunchHostFunc(struct cu_stream *stream, void (*function)(void *), void *argument)
{
	(void)stream;
	function(argument);
	return 0;
}

int cudaFuncGetAttributes(void *attributes)
{
	const struct {
		size_t shared_bytes, constant_bytes, local_bytes;
		int max_threads, registers, ptx_version, binary_version;
	} known = { 0, 0, 0, 1024, 32, 90, 90 };

	memcpy(memset(attributes, 0, FUNCTION_ATTRIBUTES_SIZE), &known, sizeof(known));
	return 0;
}

int cudaGraphInstantiate(void **executable, void *graph)
{
	*executable = graph;
	return 0;
}

int cudaGraphInstantiateWithFlags(void **executable, void *graph)
{
	return cudaGraphInstantiate(executable, graph);
}

int cudaGraphGetNodes(void *graph, void **nodes, size_t *count)
{
	*count = graph && !nodes;
	return 0;
}

#pragma GCC visibility pop
