/* The driver's calls that are watched, and the functions that watch them. */
#ifndef MEMTOP_HOOK_CUDA_CALLS_H
#define MEMTOP_HOOK_CUDA_CALLS_H

#include <stdbool.h>

#include "hook/cuda/abi.h"

/* clang-format off */
#define CUDA_LAUNCH_PARAMETERS \
	void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
	unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **arguments
#define CUDA_LAUNCH_ARGUMENTS \
	function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments

/*
 * X(name, suffix, since, watcher, parameters, arguments). The driver exports name and suffix
 * joined, and cuGetProcAddress gives that for the name alone from the version `since` on. STREAM is
 * for a call that has a twin for per-thread default streams. A name's versions are in rising order.
 */
#define CUDA_MEMORY_CALLS(X, STREAM) \
	X(cuGetProcAddress, , 11030, cuda_look_up, \
	  (const char *name, void **out, int version, uint64_t flags), (name, out, version, flags)) \
	X(cuGetProcAddress, _v2, 12000, cuda_look_up_2, \
	  (const char *name, void **out, int version, uint64_t flags, int *found), \
	  (name, out, version, flags, found)) \
	\
	X(cuMemAlloc, _v2, 3020, cuda_alloc, (uint64_t *out, size_t size), (out, size)) \
	X(cuMemAllocPitch, _v2, 3020, cuda_alloc_pitched, \
	  (uint64_t *out, size_t *pitch, size_t width, size_t height, unsigned element_bytes), \
	  (out, pitch, width, height, element_bytes)) \
	X(cuMemAllocManaged, , 6000, cuda_alloc_managed, \
	  (uint64_t *out, size_t size, unsigned flags), (out, size, flags)) \
	X(cuMemFree, _v2, 3020, cuda_free, (uint64_t addr), (addr)) \
	X(cuMemAllocHost, _v2, 3020, cuda_alloc_host, (void **out, size_t size), (out, size)) \
	X(cuMemHostAlloc, , 2020, cuda_alloc_host_flagged, \
	  (void **out, size_t size, unsigned flags), (out, size, flags)) \
	X(cuMemFreeHost, , 2000, cuda_free_host, (void *addr), (addr)) \
	X(cuMemHostRegister, _v2, 6050, cuda_register, \
	  (void *addr, size_t size, unsigned flags), (addr, size, flags)) \
	X(cuMemHostUnregister, , 4000, cuda_unregister, (void *addr), (addr)) \
	\
	X(cuArrayCreate, _v2, 3020, cuda_create_array_2d, \
	  (void **out, const struct cuda_array_2d *shape), (out, shape)) \
	X(cuArray3DCreate, _v2, 3020, cuda_create_array_3d, \
	  (void **out, const struct cuda_array_3d *shape), (out, shape)) \
	X(cuMipmappedArrayCreate, , 5000, cuda_create_mipmaps, \
	  (void **out, const struct cuda_array_3d *shape, unsigned levels), (out, shape, levels)) \
	X(cuArrayDestroy, , 2000, cuda_destroy_array, (void *array), (array)) \
	X(cuMipmappedArrayDestroy, , 5000, cuda_destroy_array, (void *array), (array)) \
	\
	X(cuMemCreate, , 10020, cuda_create, \
	  (uint64_t *out, size_t size, const struct cuda_properties *properties, uint64_t flags), \
	  (out, size, properties, flags)) \
	X(cuMemRelease, , 10020, cuda_release, (uint64_t handle), (handle)) \
	X(cuMemRetainAllocationHandle, , 11000, cuda_retain, \
	  (uint64_t *out, void *addr), (out, addr)) \
	X(cuMemMap, , 10020, cuda_map, \
	  (uint64_t addr, size_t size, size_t offset, uint64_t handle, uint64_t flags), \
	  (addr, size, offset, handle, flags)) \
	X(cuMemUnmap, , 10020, cuda_unmap, (uint64_t addr, size_t size), (addr, size)) \
	X(cuMemExportToShareableHandle, , 10020, cuda_export, \
	  (void *out, uint64_t handle, int type, uint64_t flags), (out, handle, type, flags)) \
	X(cuMemImportFromShareableHandle, , 10020, cuda_import, \
	  (uint64_t *out, void *share, int type), (out, share, type)) \
	X(cuIpcOpenMemHandle, , 4010, cuda_open_shared, \
	  (uint64_t *out, struct cuda_share share, unsigned flags), (out, share, flags)) \
	X(cuIpcOpenMemHandle, _v2, 11000, cuda_open_shared, \
	  (uint64_t *out, struct cuda_share share, unsigned flags), (out, share, flags)) \
	X(cuIpcCloseMemHandle, , 4010, cuda_release, (uint64_t handle), (handle)) \
	\
	STREAM(X, cuMemAllocAsync, 11020, cuda_alloc_ordered, \
	  (uint64_t *out, size_t size, void *stream), (out, size, stream)) \
	STREAM(X, cuMemAllocFromPoolAsync, 11020, cuda_alloc_from_pool, \
	  (uint64_t *out, size_t size, void *pool, void *stream), (out, size, pool, stream)) \
	STREAM(X, cuMemFreeAsync, 11020, cuda_free_ordered, \
	  (uint64_t addr, void *stream), (addr, stream)) \
	X(cuMemPoolTrimTo, , 11020, cuda_trim_pool, (void *pool, size_t keep), (pool, keep)) \
	X(cuMemPoolDestroy, , 11020, cuda_destroy_pool, (void *pool), (pool)) \
	X(cuDeviceGraphMemTrim, , 11040, cuda_trim_graphs, (int ordinal), (ordinal)) \
	X(cuCtxSynchronize, , 2000, cuda_wait_for_current, (void), ()) \
	X(cuCtxSynchronize, _v2, 13000, cuda_wait, (void *what), (what)) \
	X(cuEventSynchronize, , 2000, cuda_wait, (void *what), (what)) \
	STREAM(X, cuStreamSynchronize, 2000, cuda_wait, (void *what), (what)) \
	STREAM(X, cuGraphLaunch, 10000, cuda_launch_graph, \
	  (void *graph, void *stream), (graph, stream)) \
	\
	X(cuCtxCreate, _v2, 3020, cuda_create_context_2, \
	  (void **out, unsigned flags, int ordinal), (out, flags, ordinal)) \
	X(cuCtxCreate, _v3, 11040, cuda_create_context_3, \
	  (void **out, void *affinities, int count, unsigned flags, int ordinal), \
	  (out, affinities, count, flags, ordinal)) \
	X(cuCtxCreate, _v4, 12050, cuda_create_context_4, \
	  (void **out, void *parameters, unsigned flags, int ordinal), \
	  (out, parameters, flags, ordinal)) \
	X(cuCtxDestroy, _v2, 4000, cuda_destroy_context, (void *context), (context)) \
	X(cuDevicePrimaryCtxRelease, , 7000, cuda_release_primary, (int ordinal), (ordinal)) \
	X(cuDevicePrimaryCtxRelease, _v2, 11000, cuda_release_primary, (int ordinal), (ordinal)) \
	X(cuDevicePrimaryCtxReset, , 7000, cuda_reset_primary, (int ordinal), (ordinal)) \
	X(cuDevicePrimaryCtxReset, _v2, 11000, cuda_reset_primary, (int ordinal), (ordinal))

/* Watched under --ops only. */
#define CUDA_LAUNCH_CALLS(X, STREAM) \
	STREAM(X, cuLaunchKernel, 4000, cuda_launch, \
	  (CUDA_LAUNCH_PARAMETERS, void **extra), (CUDA_LAUNCH_ARGUMENTS, extra)) \
	STREAM(X, cuLaunchCooperativeKernel, 9000, cuda_launch_cooperative, \
	  (CUDA_LAUNCH_PARAMETERS), (CUDA_LAUNCH_ARGUMENTS)) \
	STREAM(X, cuLaunchKernelEx, 11060, cuda_launch_configured, \
	  (const struct cuda_launch *launch, void *function, void **arguments, void **extra), \
	  (launch, function, arguments, extra))

#define CUDA_WITH_TWIN(X, name, ...) X(name, , __VA_ARGS__) X(name, _ptsz, __VA_ARGS__)
#define CUDA_CALLS(X) CUDA_MEMORY_CALLS(X, CUDA_WITH_TWIN) CUDA_LAUNCH_CALLS(X, CUDA_WITH_TWIN)
/* clang-format on */

/* What the job would have called. */
struct cuda_real {
	void *function;
	bool is_per_thread; /* stream 0 is the thread's own */
};

/* A watcher takes that, and then the call's parameters. It must call it once, and only read. */
#define CUDA_DECLARE(name, suffix, since, watcher, parameters, arguments) \
	typedef int name##suffix##_fn parameters;
CUDA_CALLS(CUDA_DECLARE)

#define CUDA_REAL(name) ((name##_fn *)real.function)

/* In lookup.c. */
int cuda_look_up(struct cuda_real real, const char *name, void **out, int version, uint64_t flags);
int cuda_look_up_2(struct cuda_real real, const char *name, void **out, int version, uint64_t flags,
		   int *found);

/* In memory.c. */
int cuda_alloc(struct cuda_real real, uint64_t *out, size_t size);
int cuda_alloc_pitched(struct cuda_real real, uint64_t *out, size_t *pitch, size_t width,
		       size_t height, unsigned element_bytes);
int cuda_alloc_managed(struct cuda_real real, uint64_t *out, size_t size, unsigned flags);
int cuda_free(struct cuda_real real, uint64_t addr);
int cuda_alloc_host(struct cuda_real real, void **out, size_t size);
int cuda_alloc_host_flagged(struct cuda_real real, void **out, size_t size, unsigned flags);
int cuda_free_host(struct cuda_real real, void *addr);
int cuda_register(struct cuda_real real, void *addr, size_t size, unsigned flags);
int cuda_unregister(struct cuda_real real, void *addr);

/* In arrays.c. */
int cuda_create_array_2d(struct cuda_real real, void **out, const struct cuda_array_2d *shape);
int cuda_create_array_3d(struct cuda_real real, void **out, const struct cuda_array_3d *shape);
int cuda_create_mipmaps(struct cuda_real real, void **out, const struct cuda_array_3d *shape,
			unsigned levels);
int cuda_destroy_array(struct cuda_real real, void *array);

/* In handles.c. */
int cuda_create(struct cuda_real real, uint64_t *out, size_t size,
		const struct cuda_properties *properties, uint64_t flags);
int cuda_release(struct cuda_real real, uint64_t handle);
int cuda_retain(struct cuda_real real, uint64_t *out, void *addr);
int cuda_map(struct cuda_real real, uint64_t addr, size_t size, size_t offset, uint64_t handle,
	     uint64_t flags);
int cuda_unmap(struct cuda_real real, uint64_t addr, size_t size);
int cuda_export(struct cuda_real real, void *out, uint64_t handle, int type, uint64_t flags);
int cuda_import(struct cuda_real real, uint64_t *out, void *share, int type);
int cuda_open_shared(struct cuda_real real, uint64_t *out, struct cuda_share share, unsigned flags);

/* In ordered.c. */
int cuda_alloc_ordered(struct cuda_real real, uint64_t *out, size_t size, void *stream);
int cuda_alloc_from_pool(struct cuda_real real, uint64_t *out, size_t size, void *pool,
			 void *stream);
int cuda_free_ordered(struct cuda_real real, uint64_t addr, void *stream);
int cuda_trim_pool(struct cuda_real real, void *pool, size_t keep);
int cuda_destroy_pool(struct cuda_real real, void *pool);
int cuda_trim_graphs(struct cuda_real real, int ordinal);
int cuda_wait_for_current(struct cuda_real real);
int cuda_wait(struct cuda_real real, void *what);

/* In contexts.c. */
int cuda_create_context_2(struct cuda_real real, void **out, unsigned flags, int ordinal);
int cuda_create_context_3(struct cuda_real real, void **out, void *affinities, int count,
			  unsigned flags, int ordinal);
int cuda_create_context_4(struct cuda_real real, void **out, void *parameters, unsigned flags,
			  int ordinal);
int cuda_destroy_context(struct cuda_real real, void *context);
int cuda_release_primary(struct cuda_real real, int ordinal);
int cuda_reset_primary(struct cuda_real real, int ordinal);

/* In launch.c. */
int cuda_launch(struct cuda_real real, CUDA_LAUNCH_PARAMETERS, void **extra);
int cuda_launch_cooperative(struct cuda_real real, CUDA_LAUNCH_PARAMETERS);
int cuda_launch_configured(struct cuda_real real, const struct cuda_launch *launch, void *function,
			   void **arguments, void **extra);
int cuda_launch_graph(struct cuda_real real, void *graph, void *stream);

#endif
