#include "../include/launch.h"

#include <string.h>

#include "../include/rt.h"

#define NUMBER 7

#define THROUGH(call, ...)                \
	if (strcmp(function, #call) == 0) \
	return call(__VA_ARGS__)

/* A stub is registered before its first launch. These lie on the stack, and so are all new. */
int simnpu_launch(const char *function, const char *name, uint32_t blocks,
		  struct acl_stream *stream)
{
	const struct rt_launch_names names = { "libcpu_kernels.so", name, "operation" };
	const struct rt_dim3 grid = { 1, 1, blocks }, block = { 1, 1, NUMBER };
	const struct rt_kernel stub = { name }, handle = { name };
	char arguments = 0, *args = &arguments;
	int err = rtFunctionRegister(args, &stub, name, args, NUMBER);

	if (err)
		return err;
	THROUGH(rtKernelLaunch, &stub, blocks, args, NUMBER, args, stream);
	THROUGH(rtKernelLaunchWithFlag, &stub, blocks, args, args, stream, NUMBER);
	THROUGH(rtKernelLaunchWithFlagV2, &stub, blocks, args, args, stream, NUMBER, args);
	THROUGH(rtKernelLaunchWithHandle, &handle, NUMBER, blocks, args, args, stream, args);
	THROUGH(rtKernelLaunchWithHandleV2, &handle, NUMBER, blocks, args, args, stream, args);
	THROUGH(rtLaunchKernelByFuncHandle, &handle, blocks, args, stream);
	THROUGH(rtLaunchKernelByFuncHandleV2, &handle, blocks, args, stream, args);
	THROUGH(rtLaunchKernelByFuncHandleV3, &handle, blocks, args, stream, args);
	THROUGH(rtsLaunchKernelWithConfig, &handle, blocks, stream, args, args, args);
	THROUGH(rtsLaunchKernelWithDevArgs, &handle, blocks, stream, args, args, NUMBER, args);
	THROUGH(rtsLaunchKernelWithHostArgs, &handle, blocks, stream, args, args, NUMBER, args,
		NUMBER);
	THROUGH(rtLaunchKernelWithArgsArray, &stub, blocks, stream, args, args);
	THROUGH(rtLaunchSIMTKernelWithArgsArray, &stub, grid, block, NUMBER, stream, args, args);
	THROUGH(rtLaunchSIMTKernelWithHostArgs, &stub, grid, block, NUMBER, stream, args, args,
		NUMBER, args, NUMBER);
	THROUGH(rtAicpuKernelLaunchWithFlag, &names, blocks, args, args, stream, NUMBER);
	THROUGH(rtAicpuKernelLaunchExWithArgs, NUMBER, name, blocks, args, args, stream, NUMBER);
	THROUGH(rtFusionLaunch, &handle, stream, args);
	THROUGH(rtModelExecute, &handle, stream, NUMBER);
	THROUGH(rtsModelExecute, &handle, NUMBER);
	return ACL_ERROR_RT_FEATURE_NOT_SUPPORT;
}
