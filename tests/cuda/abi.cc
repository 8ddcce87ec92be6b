// Compiles only if the hook's idea of the driver is cuda.h's.
#include <cstddef>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <type_traits>

#include "hook/cuda/calls.h"

// What the calling convention goes by.
template <class T> constexpr size_t passing = sizeof(T) * 2 + std::is_class<T>::value;

template <class... Ours, class... Theirs>
constexpr bool agree(int (*)(Ours...), CUresult (*)(Theirs...))
{
	return ((passing<Ours> == passing<Theirs>)&&...);
}

#define CHECK(name, suffix, since, ...) \
	static_assert(agree((name##suffix##_fn *)nullptr, (PFN_##name##_v##since) nullptr));
#define ONLY_PLAIN(X, name, ...) X(name, , __VA_ARGS__)

// The typedefs of these superseded versions are for NVIDIA's own builds.
using PFN_cuIpcOpenMemHandle_v4010 = PFN_cuIpcOpenMemHandle_v11000;
using PFN_cuDevicePrimaryCtxRelease_v7000 = PFN_cuDevicePrimaryCtxRelease_v11000;
using PFN_cuDevicePrimaryCtxReset_v7000 = PFN_cuDevicePrimaryCtxReset_v11000;

CUDA_MEMORY_CALLS(CHECK, ONLY_PLAIN)
CUDA_LAUNCH_CALLS(CHECK, ONLY_PLAIN)

#define SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs))
#define FIELD(ours, our_field, theirs, their_field) \
	SAME(offsetof(struct ours, our_field), offsetof(theirs, their_field))

SAME(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(CUDA_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(CUDA_LOOKUP_PER_THREAD, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
SAME(CUDA_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(CUDA_LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(CUDA_LOCATION_HOST, CU_MEM_LOCATION_TYPE_HOST);
SAME(CUDA_LOCATION_CURRENT_NUMA, CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT);
SAME(CUDA_SHARE_FABRIC, CU_MEM_HANDLE_TYPE_FABRIC);
SAME(CUDA_REGISTER_IO, CU_MEMHOSTREGISTER_IOMEMORY);
SAME(CUDA_POINTER_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(CUDA_POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(CUDA_POINTER_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME(CUDA_POINTER_POOL, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
SAME(CUDA_MEMORY_HOST, CU_MEMORYTYPE_HOST);
SAME(CUDA_POOL_RESERVED, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
SAME(CUDA_GRAPHS_RESERVED, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT);
SAME(CUDA_ARRAY_LAYERED, CUDA_ARRAY3D_LAYERED);
SAME(CUDA_ARRAY_CUBEMAP, CUDA_ARRAY3D_CUBEMAP);
SAME(CUDA_ARRAY_SPARSE, CUDA_ARRAY3D_SPARSE);
SAME(CUDA_ARRAY_DEFERRED, CUDA_ARRAY3D_DEFERRED_MAPPING);

SAME(sizeof(cuda_uuid), sizeof(CUuuid));
SAME(sizeof(cuda_share), sizeof(CUmemFabricHandle));
SAME(sizeof(cuda_properties), sizeof(CUmemAllocationProp));
FIELD(cuda_properties, location, CUmemAllocationProp, location.type);
FIELD(cuda_properties, ordinal, CUmemAllocationProp, location.id);
FIELD(cuda_array_2d, format, CUDA_ARRAY_DESCRIPTOR, Format);
FIELD(cuda_array_2d, channels, CUDA_ARRAY_DESCRIPTOR, NumChannels);
FIELD(cuda_array_3d, depth, CUDA_ARRAY3D_DESCRIPTOR, Depth);
FIELD(cuda_array_3d, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
FIELD(cuda_array_3d, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags);
FIELD(cuda_launch, stream, CUlaunchConfig, hStream);
