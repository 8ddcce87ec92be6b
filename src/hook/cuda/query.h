/* Questions to the driver. None creates a context, waits for the device or spoils a capture. */
#ifndef MEMTOP_HOOK_CUDA_QUERY_H
#define MEMTOP_HOOK_CUDA_QUERY_H

#include <stdbool.h>

#include "hook/cuda/calls.h"

/* Each is false, or 0 or NULL, if the driver does not answer. errno is kept. */
bool cuda_ask_device_count(int *count);
bool cuda_ask_uuid(int ordinal, struct cuda_uuid *uuid);
bool cuda_ask_current_ordinal(int *ordinal);
void *cuda_ask_current_context(void);
bool cuda_ask_primary_is_active(int ordinal, bool *is_active);

/* Of the current context's device. */
bool cuda_ask_memory(uint64_t *capacity, uint64_t *free_bytes);

/* value has room for that attribute's type. */
bool cuda_ask_pointer(uint64_t addr, int attribute, void *value);
uint64_t cuda_ask_allocation_size(uint64_t addr);
bool cuda_ask_properties(uint64_t handle, struct cuda_properties *properties);

void *cuda_ask_current_pool(int ordinal);
bool cuda_ask_pool_reserve(void *pool, uint64_t *bytes);
bool cuda_ask_graphs_reserve(int ordinal, uint64_t *bytes);

/* Whether work for the stream is going into a graph, and is not being done. */
bool cuda_ask_is_capturing(void *stream);

/* A launch takes a function or a kernel. The name lasts as long as that does. */
const char *cuda_ask_function_name(void *function);
const char *cuda_ask_kernel_name(void *kernel);

/* The handle by which any call would know the stream that this one was given. */
static inline void *cuda_stream(struct cuda_real real, void *stream)
{
	return !stream && real.is_per_thread ? (void *)CUDA_STREAM_PER_THREAD : stream;
}

#endif
