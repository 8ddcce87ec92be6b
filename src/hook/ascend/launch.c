/*
 * Kernel launches, at libruntime.so. ACL's own launch calls end here, and are not stood in for: a
 * framework asks whether those exist, and nothing asks that of these.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hook/ascend/atb.h"
#include "hook/ascend/device.h"
#include "hook/ascend/kernel_times.h"
#include "hook/capture/hash.h"
#include "hook/host/cover.h"
#include "hook/ops/ops.h"
#include "hook/symbol.h"

#define RUNTIME_LIBRARY "libruntime.so"
#define NOT_SUPPORTED 207000
#define MAX_NAME_BYTES 4097 /* the runtime logs an error if a name does not fit */
#define BUCKETS 256

struct dim3 {
	uint32_t x, y, z;
};

struct launch_names {
	const char *library, *kernel, *operation;
};

/* The newest entry for a stub is first. */
struct stub {
	const struct stub *next;
	const void *address;
	char name[];
};

static _Atomic(const struct stub *) stubs[BUCKETS];

static _Atomic(const struct stub *) *bucket_of(const void *address)
{
	return &stubs[hash_word(HASH_SEED, (uintptr_t)address) % BUCKETS];
}

static const char *name_of_stub(const void *address)
{
	/* Acquire, with the release in remember(). */
	const struct stub *stub = atomic_load_explicit(bucket_of(address), memory_order_acquire);

	while (stub && stub->address != address)
		stub = stub->next;
	return stub ? stub->name : NULL;
}

static void remember(const void *address, const char *name)
{
	const char *known = name_of_stub(address);
	int saved_errno = errno;
	struct stub *stub;

	if (known && strcmp(known, name) == 0)
		return;
	stub = cover_call(malloc, sizeof(*stub) + strlen(name) + 1);
	errno = saved_errno;
	if (!stub)
		return;
	stub->address = address;
	memcpy(stub->name, name, strlen(name) + 1);
	stub->next = atomic_load_explicit(bucket_of(address), memory_order_relaxed);
	while (!atomic_compare_exchange_weak_explicit(bucket_of(address), &stub->next, stub,
						      memory_order_release, memory_order_relaxed))
		;
}

HOOK_EXPORT int rtFunctionRegister(void *binary, const void *stub, const char *name,
				   const void *kernel, uint32_t mode);

int rtFunctionRegister(void *binary, const void *stub, const char *name, const void *kernel,
		       uint32_t mode)
{
	__auto_type real = SYMBOL_REAL(rtFunctionRegister, RUNTIME_LIBRARY);
	int status = real ? real(binary, stub, name, kernel, mode) : NOT_SUPPORTED;

	if (status == 0 && name && hook_wants(FEATURE_OPS))
		remember(stub, name);
	return status;
}

/* The launch has succeeded, so the thread has a device. */
static void tell(const char *name, void *stream)
{
	static struct symbol symbol = { .name = "rtGetDevice", .library = RUNTIME_LIBRARY };
	int (*get_device)(int32_t *) = symbol_find(&symbol, NULL);
	int saved_errno = errno;
	int32_t user_id;
	bool has_device = get_device && get_device(&user_id) == 0;

	if (!name || !*name)
		name = atb_kernel_name();
	ops_launch(name ? name : "(unnamed)",
		   has_device ? ascend_device_of_user_id((uint32_t)user_id) : DEVICE_UNKNOWN,
		   (uintptr_t)stream);
	errno = saved_errno;
}

static void tell_function(void *function, void *stream)
{
	static struct symbol symbol = { .name = "rtsFuncGetName", .library = RUNTIME_LIBRARY };
	int (*get_name)(void *, uint32_t, char *) = symbol_find(&symbol, NULL);
	int saved_errno = errno;
	char name[MAX_NAME_BYTES];
	bool has_name = get_name && get_name(function, sizeof(name), name) == 0;

	errno = saved_errno;
	tell(has_name ? name : NULL, stream);
}

/* The key chooses among the kernels of a binary, whose names the runtime does not give out. */
static void tell_key(uint64_t key, void *stream)
{
	char name[48];

	snprintf(name, sizeof(name), "(tiling key %" PRIu64 ")", key);
	tell(atb_kernel_name() ? NULL : name, stream);
}

#define LAUNCH(function, parameters, arguments, report)                    \
	HOOK_EXPORT int function parameters;                               \
	int function parameters                                            \
	{                                                                  \
		__auto_type real = SYMBOL_REAL(function, RUNTIME_LIBRARY); \
		bool is_watched = ops_are_watched();                       \
		int status;                                                \
                                                                           \
		kernel_times_follow(is_watched);                           \
		status = real ? real arguments : NOT_SUPPORTED;            \
		if (is_watched && status == 0)                             \
			(report);                                          \
		return status;                                             \
	}

/* clang-format off */
LAUNCH(rtKernelLaunch,
	(const void *stub, uint32_t blocks, void *args, uint32_t bytes, void *shared, void *stream),
	(stub, blocks, args, bytes, shared, stream), tell(name_of_stub(stub), stream))
LAUNCH(rtKernelLaunchWithFlag,
	(const void *stub, uint32_t blocks, void *args, void *shared, void *stream, uint32_t flags),
	(stub, blocks, args, shared, stream, flags), tell(name_of_stub(stub), stream))
LAUNCH(rtKernelLaunchWithFlagV2,
	(const void *stub, uint32_t blocks, void *args, void *shared, void *stream, uint32_t flags,
	 void *config),
	(stub, blocks, args, shared, stream, flags, config), tell(name_of_stub(stub), stream))
LAUNCH(rtKernelLaunchWithHandle,
	(void *binary, uint64_t key, uint32_t blocks, void *args, void *shared, void *stream,
	 void *kernel),
	(binary, key, blocks, args, shared, stream, kernel), tell_key(key, stream))
LAUNCH(rtKernelLaunchWithHandleV2,
	(void *binary, uint64_t key, uint32_t blocks, void *args, void *shared, void *stream,
	 void *config),
	(binary, key, blocks, args, shared, stream, config), tell_key(key, stream))

LAUNCH(rtLaunchKernelByFuncHandle,
	(void *function, uint32_t blocks, void *args, void *stream),
	(function, blocks, args, stream), tell_function(function, stream))
LAUNCH(rtLaunchKernelByFuncHandleV2,
	(void *function, uint32_t blocks, void *args, void *stream, void *config),
	(function, blocks, args, stream, config), tell_function(function, stream))
LAUNCH(rtLaunchKernelByFuncHandleV3,
	(void *function, uint32_t blocks, void *args, void *stream, void *config),
	(function, blocks, args, stream, config), tell_function(function, stream))
LAUNCH(rtsLaunchKernelWithConfig,
	(void *function, uint32_t blocks, void *stream, void *config, void *args, void *reserved),
	(function, blocks, stream, config, args, reserved), tell_function(function, stream))
LAUNCH(rtsLaunchKernelWithDevArgs,
	(void *function, uint32_t blocks, void *stream, void *config, void *args, uint32_t bytes,
	 void *reserved),
	(function, blocks, stream, config, args, bytes, reserved), tell_function(function, stream))
LAUNCH(rtsLaunchKernelWithHostArgs,
	(void *function, uint32_t blocks, void *stream, void *config, void *args, uint32_t bytes,
	 void *places, uint32_t place_count),
	(function, blocks, stream, config, args, bytes, places, place_count),
	tell_function(function, stream))

/* These take a host symbol as well as a handle, and to ask for a symbol's name is an error. */
LAUNCH(rtLaunchKernelWithArgsArray,
	(void *function, uint32_t blocks, void *stream, void *config, void *args),
	(function, blocks, stream, config, args), tell(name_of_stub(function), stream))
LAUNCH(rtLaunchSIMTKernelWithArgsArray,
	(void *function, struct dim3 grid, struct dim3 block, size_t buffer, void *stream,
	 void *config, void *args),
	(function, grid, block, buffer, stream, config, args), tell(name_of_stub(function), stream))
LAUNCH(rtLaunchSIMTKernelWithHostArgs,
	(void *function, struct dim3 grid, struct dim3 block, size_t buffer, void *stream,
	 void *config, void *args, uint32_t bytes, void *places, uint32_t place_count),
	(function, grid, block, buffer, stream, config, args, bytes, places, place_count),
	tell(name_of_stub(function), stream))

LAUNCH(rtAicpuKernelLaunchWithFlag,
	(const struct launch_names *names, uint32_t blocks, void *args, void *shared, void *stream,
	 uint32_t flags),
	(names, blocks, args, shared, stream, flags), tell(names ? names->kernel : NULL, stream))
LAUNCH(rtAicpuKernelLaunchExWithArgs,
	(uint32_t type, const char *name, uint32_t blocks, void *args, void *shared, void *stream,
	 uint32_t flags),
	(type, name, blocks, args, shared, stream, flags), tell(name, stream))
LAUNCH(rtFusionLaunch,
	(void *fusion, void *stream, void *args),
	(fusion, stream, args), tell("(fused)", stream))

/* A captured graph uses whatever its kernels were given then. */
LAUNCH(rtModelExecute,
	(void *model, void *stream, uint32_t flags),
	(model, stream, flags), (ops_blind(), tell("(graph)", stream)))
LAUNCH(rtsModelExecute,
	(void *model, int32_t timeout),
	(model, timeout), (ops_blind(), tell("(graph)", NULL)))
/* clang-format on */
