#include "hook/cuda/query.h"

#include <errno.h>

#include "hook/symbol.h"

struct question {
	struct symbol symbol;
	atomic_bool is_missing; /* relaxed: it only spares the loader a search */
};

static void *find(struct question *question)
{
	void *function;

	if (atomic_load_explicit(&question->is_missing, memory_order_relaxed))
		return NULL;
	function = symbol_find(&question->symbol, NULL);
	if (!function)
		atomic_store_explicit(&question->is_missing, true, memory_order_relaxed);
	return function;
}

/* Whether the driver has the function, and it succeeds. */
#define ASK(function, parameters, ...)                                                  \
	__extension__({                                                                 \
		static struct question question = {                                     \
			.symbol = { .name = #function, .library = CUDA_DRIVER_LIBRARY } \
		};                                                                      \
		int(*ask) parameters = find(&question);                                 \
		int saved_errno = errno;                                                \
		bool answered = ask && ask(__VA_ARGS__) == 0;                           \
                                                                                        \
		errno = saved_errno;                                                    \
		answered;                                                               \
	})

static bool exchange_capture_mode(int *mode)
{
	return ASK(cuThreadExchangeStreamCaptureMode, (int *), mode);
}

/* During a capture on any thread, a call that the driver thinks unsafe would end it in an error. */
#define ASK_RELAXED(...)                                        \
	__extension__({                                         \
		int mode = CUDA_CAPTURE_RELAXED;                \
		bool is_relaxed = exchange_capture_mode(&mode); \
		bool is_answered = ASK(__VA_ARGS__);            \
                                                                \
		if (is_relaxed)                                 \
			exchange_capture_mode(&mode);           \
		is_answered;                                    \
	})

bool cuda_ask_device_count(int *count)
{
	return ASK(cuDeviceGetCount, (int *), count);
}

/* Only the second version tells the slices of a card apart. */
bool cuda_ask_uuid(int ordinal, struct cuda_uuid *uuid)
{
	return ASK(cuDeviceGetUuid_v2, (struct cuda_uuid *, int), uuid, ordinal) ||
	       ASK(cuDeviceGetUuid, (struct cuda_uuid *, int), uuid, ordinal);
}

bool cuda_ask_current_ordinal(int *ordinal)
{
	return ASK(cuCtxGetDevice, (int *), ordinal);
}

void *cuda_ask_current_context(void)
{
	void *context;

	return ASK(cuCtxGetCurrent, (void **), &context) ? context : NULL;
}

bool cuda_ask_primary_is_active(int ordinal, bool *is_active)
{
	unsigned flags;
	int active;

	if (!ASK(cuDevicePrimaryCtxGetState, (int, unsigned *, int *), ordinal, &flags, &active))
		return false;
	*is_active = active;
	return true;
}

bool cuda_ask_memory(uint64_t *capacity, uint64_t *free_bytes)
{
	return ASK_RELAXED(cuMemGetInfo_v2, (uint64_t *, uint64_t *), free_bytes, capacity);
}

bool cuda_ask_pointer(uint64_t addr, int attribute, void *value)
{
	return ASK_RELAXED(cuPointerGetAttribute, (void *, int, uint64_t), value, attribute, addr);
}

uint64_t cuda_ask_allocation_size(uint64_t addr)
{
	uint64_t base, size;

	return ASK_RELAXED(cuMemGetAddressRange_v2, (uint64_t *, uint64_t *, uint64_t), &base,
			   &size, addr)
		       ? size
		       : 0;
}

bool cuda_ask_properties(uint64_t handle, struct cuda_properties *properties)
{
	return ASK_RELAXED(cuMemGetAllocationPropertiesFromHandle,
			   (struct cuda_properties *, uint64_t), properties, handle);
}

void *cuda_ask_current_pool(int ordinal)
{
	void *pool;

	return ASK_RELAXED(cuDeviceGetMemPool, (void **, int), &pool, ordinal) ? pool : NULL;
}

bool cuda_ask_pool_reserve(void *pool, uint64_t *bytes)
{
	return ASK_RELAXED(cuMemPoolGetAttribute, (void *, int, void *), pool, CUDA_POOL_RESERVED,
			   bytes);
}

bool cuda_ask_graphs_reserve(int ordinal, uint64_t *bytes)
{
	return ASK_RELAXED(cuDeviceGetGraphMemAttribute, (int, int, void *), ordinal,
			   CUDA_GRAPHS_RESERVED, bytes);
}

/* The legacy default stream is never captured, and to ask about it during a capture is an error. */
bool cuda_ask_is_capturing(void *stream)
{
	int status = 0;

	return (uintptr_t)stream >= CUDA_STREAM_PER_THREAD &&
	       ASK(cuStreamIsCapturing, (void *, int *), stream, &status) && status;
}

const char *cuda_ask_function_name(void *function)
{
	const char *name;

	return ASK(cuFuncGetName, (const char **, void *), &name, function) ? name : NULL;
}

const char *cuda_ask_kernel_name(void *kernel)
{
	const char *name;

	return ASK(cuKernelGetName, (const char **, void *), &name, kernel) ? name : NULL;
}
