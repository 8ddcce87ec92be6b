/* Kernels have a name, and do nothing. */
#include <string.h>

#include "books.h"
#include "contexts.h"
#include "graphs.h"

/* A function is a context's, and a kernel a library's. Each has its own call for its name. */
struct cu_function {
	bool is_kernel;
	char name[];
};

int cuModuleLoadData(void **module, const void *image)
{
	static char the_module;

	*module = &the_module;
	return image ? 0 : CU_INVALID_VALUE;
}

int cuModuleUnload(void *module)
{
	return module ? 0 : CU_INVALID_HANDLE;
}

static int function_new(struct cu_function **function, const char *name, bool is_kernel)
{
	size_t size = strlen(name) + 1;

	*function = sim_zalloc(sizeof(**function) + size);
	(*function)->is_kernel = is_kernel;
	memcpy((*function)->name, name, size);
	return 0;
}

int cuModuleGetFunction(struct cu_function **function, void *module, const char *name)
{
	(void)module;
	return function_new(function, name, false);
}

int cuLibraryGetKernel(struct cu_function **kernel, void *library, const char *name)
{
	(void)library;
	return function_new(kernel, name, true);
}

static int name_of(const char **name, const struct cu_function *function, bool is_kernel)
{
	if (!function || function->is_kernel != is_kernel)
		return CU_INVALID_HANDLE;
	*name = function->name;
	return 0;
}

int cuFuncGetName(const char **name, struct cu_function *function)
{
	return name_of(name, function, false);
}

int cuKernelGetName(const char **name, struct cu_function *kernel)
{
	return name_of(name, kernel, true);
}

static int run(const void *code, const struct cu_stream *stream)
{
	struct cu_context *context;
	LOCKED();
	int err = code ? stream_context(stream, &context) : CU_INVALID_HANDLE;

	if (err || graph_capture(stream, 0))
		return err;
	books_of(context->card)->launches++;
	return graph_run(code, context->card);
}

int cuLaunchCooperativeKernel(CU_LAUNCH_PARAMETERS)
{
	(void)shared_bytes;
	(void)arguments;
	if (!grid_x || !grid_y || !grid_z || !block_x || !block_y || !block_z)
		return CU_INVALID_VALUE;
	return run(function, stream);
}

#define LAUNCH_ARGUMENTS \
	function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, arguments

int cuLaunchCooperativeKernel_ptsz(CU_LAUNCH_PARAMETERS)
{
	return cuLaunchCooperativeKernel(LAUNCH_ARGUMENTS);
}

int cuLaunchKernel(CU_LAUNCH_PARAMETERS, void **extra)
{
	return arguments && extra ? CU_INVALID_VALUE : cuLaunchCooperativeKernel(LAUNCH_ARGUMENTS);
}

int cuLaunchKernel_ptsz(CU_LAUNCH_PARAMETERS, void **extra)
{
	return cuLaunchKernel(LAUNCH_ARGUMENTS, extra);
}

int cuLaunchKernelEx(const struct cu_launch *launch, struct cu_function *function, void **arguments,
		     void **extra)
{
	const unsigned *grid = launch->grid, *block = launch->block;

	return cuLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
			      launch->shared_bytes, launch->stream, arguments, extra);
}

int cuLaunchKernelEx_ptsz(const struct cu_launch *launch, struct cu_function *function,
			  void **arguments, void **extra)
{
	return cuLaunchKernelEx(launch, function, arguments, extra);
}

int cuGraphLaunch(void *graph, struct cu_stream *stream)
{
	return run(graph, stream);
}

int cuGraphLaunch_ptsz(void *graph, struct cu_stream *stream)
{
	return run(graph, stream);
}
