/* As much of the CUDA driver's interface as the hook reads. The tests compare it with cuda.h. */
#ifndef MEMTOP_HOOK_CUDA_ABI_H
#define MEMTOP_HOOK_CUDA_ABI_H

#include <stddef.h>
#include <stdint.h>

#define CUDA_DRIVER_LIBRARY "libcuda.so.1"
#define CUDA_CHECKED_VERSION 13020 /* a later one may give a call another signature */

enum {
	CUDA_OUT_OF_MEMORY = 2,
	CUDA_NOT_INITIALIZED = 3,

	CUDA_LOOKUP_PER_THREAD = 2,
	CUDA_STREAM_PER_THREAD = 2,
	CUDA_CAPTURE_RELAXED = 2,

	CUDA_LOCATION_DEVICE = 1,
	CUDA_LOCATION_HOST = 2,
	CUDA_LOCATION_CURRENT_NUMA = 4,
	CUDA_SHARE_FABRIC = 8,
	CUDA_REGISTER_IO = 4, /* another device's memory */

	CUDA_POINTER_TYPE = 2,
	CUDA_POINTER_IS_MANAGED = 8,
	CUDA_POINTER_ORDINAL = 9,
	CUDA_POINTER_POOL = 17,
	CUDA_MEMORY_HOST = 1,

	CUDA_POOL_RESERVED = 5,
	CUDA_GRAPHS_RESERVED = 2,

	CUDA_ARRAY_LAYERED = 0x01,
	CUDA_ARRAY_CUBEMAP = 0x04,
	CUDA_ARRAY_SPARSE = 0x40,
	CUDA_ARRAY_DEFERRED = 0x80,
};

struct cuda_uuid {
	uint8_t bytes[16];
};

struct cuda_share {
	char opaque[64];
};

struct cuda_properties {
	int type, handle_types;
	int location, ordinal;
	void *windows;
	uint8_t flags[8];
};

struct cuda_array_2d {
	size_t width, height;
	int format;
	unsigned channels;
};

struct cuda_array_3d {
	size_t width, height, depth;
	int format;
	unsigned channels, flags;
};

/* The start of it. */
struct cuda_launch {
	unsigned grid[3], block[3], shared_bytes;
	void *stream;
};

#endif
