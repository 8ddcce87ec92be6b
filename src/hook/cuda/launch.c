/* Kernel launches, for --ops. */
#include "hook/cuda/calls.h"
#include "hook/cuda/device.h"
#include "hook/cuda/pools.h"
#include "hook/cuda/query.h"
#include "hook/ops/ops.h"

#define KNOWN_KERNELS 1021 /* a prime, since handles are aligned */

/* Another tool's stand-in may call ours. */
static HOOK_THREAD_LOCAL bool is_launching;

static bool begin(void)
{
	if (is_launching || !ops_are_watched())
		return false;
	is_launching = true;
	return true;
}

/*
 * A launch takes a function or a kernel, and only a refusal tells which it is. The driver logs each
 * refusal, so kernels are remembered. Relaxed: a slot is only a hint.
 */
static const char *name_of(void *function)
{
	static _Atomic(void *) kernels[KNOWN_KERNELS];
	_Atomic(void *) *slot = &kernels[(uintptr_t)function % KNOWN_KERNELS];
	const char *name = NULL;

	if (atomic_load_explicit(slot, memory_order_relaxed) != function)
		name = cuda_ask_function_name(function);
	if (!name) {
		name = cuda_ask_kernel_name(function);
		atomic_store_explicit(slot, name ? function : NULL, memory_order_relaxed);
	}
	return name ? name : "(unnamed kernel)";
}

/* What is captured does not run now. */
static int finish(bool is_watched, void *function, void *stream, int status)
{
	if (!is_watched)
		return status;
	if (status == 0 && !cuda_ask_is_capturing(stream))
		ops_launch(function ? name_of(function) : "(graph)", cuda_current_device(),
			   (uintptr_t)stream);
	is_launching = false;
	return status;
}

int cuda_launch(struct cuda_real real, CUDA_LAUNCH_PARAMETERS, void **extra)
{
	bool is_watched = begin();

	return finish(is_watched, function, cuda_stream(real, stream),
		      CUDA_REAL(cuLaunchKernel)(CUDA_LAUNCH_ARGUMENTS, extra));
}

int cuda_launch_cooperative(struct cuda_real real, CUDA_LAUNCH_PARAMETERS)
{
	bool is_watched = begin();

	return finish(is_watched, function, cuda_stream(real, stream),
		      CUDA_REAL(cuLaunchCooperativeKernel)(CUDA_LAUNCH_ARGUMENTS));
}

int cuda_launch_configured(struct cuda_real real, const struct cuda_launch *launch, void *function,
			   void **arguments, void **extra)
{
	bool is_watched = launch && begin();

	return finish(is_watched, function, is_watched ? cuda_stream(real, launch->stream) : NULL,
		      CUDA_REAL(cuLaunchKernelEx)(launch, function, arguments, extra));
}

/* No operator tells which tensors a graph uses, and it takes the memory for its allocations. */
int cuda_launch_graph(struct cuda_real real, void *graph, void *stream)
{
	bool is_watched = begin();
	int status = CUDA_REAL(cuGraphLaunch)(graph, stream);

	if (status == 0)
		cuda_pools_refresh();
	if (status == 0 && is_watched)
		ops_blind();
	return finish(is_watched, NULL, cuda_stream(real, stream), status);
}
