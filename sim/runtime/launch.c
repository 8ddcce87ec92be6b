#include "../include/launch.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "../common/basics.h"
#include "../include/rt.h"
#include "context.h"

#define NUMBER 7
#define BLOCK_NS 1000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*listener)(const struct simnpu_kernel_run *run);

static void start_child(void)
{
	pthread_mutex_init(&lock, NULL);
	listener = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

void simnpu_listen_to_kernels(void (*listen)(const struct simnpu_kernel_run *run))
{
	pthread_mutex_lock(&lock);
	listener = listen;
	pthread_mutex_unlock(&lock);
}

/* is_intact tells whether a tool in between has passed on each argument. */
static int launch(const char *name, uint32_t blocks, struct acl_stream *stream, bool is_intact)
{
	static struct acl_stream default_stream;
	struct simnpu_kernel_run run = { name };
	int err = context_current_device(&run.device);
	struct timespec now;

	if (err || !name || !blocks || !is_intact)
		return err ? err : ACL_ERROR_RT_PARAM_INVALID;
	if (!stream)
		stream = &default_stream;
	clock_gettime(CLOCK_REALTIME, &now);
	pthread_mutex_lock(&lock);
	raise_peak(&stream->busy_until_ns, now.tv_sec * 1000000000ULL + now.tv_nsec);
	run.stream = (uint32_t)stream->id;
	run.start_ns = stream->busy_until_ns;
	run.end_ns = stream->busy_until_ns += (uint64_t)blocks * BLOCK_NS;
	if (listener)
		listener(&run);
	pthread_mutex_unlock(&lock);
	return 0;
}

int rtFunctionRegister(void *binary, const void *stub, const char *name, const void *kernel,
		       uint32_t mode)
{
	return stub && name && binary == kernel && mode == NUMBER ? 0 : ACL_ERROR_RT_PARAM_INVALID;
}

int rtsFuncGetName(const struct rt_kernel *function, uint32_t room, char *name)
{
	if (strlen(function->name) >= room)
		return ACL_ERROR_RT_PARAM_INVALID;
	memcpy(name, function->name, strlen(function->name) + 1);
	return 0;
}

int rtKernelLaunch(const struct rt_kernel *stub, uint32_t blocks, void *args, uint32_t bytes,
		   void *shared, struct acl_stream *stream)
{
	return launch(stub->name, blocks, stream, bytes == NUMBER && shared == args);
}

int rtKernelLaunchWithFlag(const struct rt_kernel *stub, uint32_t blocks, void *args, void *shared,
			   struct acl_stream *stream, uint32_t flags)
{
	return launch(stub->name, blocks, stream, shared == args && flags == NUMBER);
}

int rtKernelLaunchWithFlagV2(const struct rt_kernel *stub, uint32_t blocks, void *args,
			     void *shared, struct acl_stream *stream, uint32_t flags, void *config)
{
	return launch(stub->name, blocks, stream,
		      shared == args && flags == NUMBER && config == args);
}

int rtKernelLaunchWithHandle(const struct rt_kernel *binary, uint64_t key, uint32_t blocks,
			     void *args, void *shared, struct acl_stream *stream, void *kernel)
{
	return launch(binary->name, blocks, stream,
		      key == NUMBER && shared == args && kernel == args);
}

int rtKernelLaunchWithHandleV2(const struct rt_kernel *binary, uint64_t key, uint32_t blocks,
			       void *args, void *shared, struct acl_stream *stream, void *config)
{
	return launch(binary->name, blocks, stream,
		      key == NUMBER && shared == args && config == args);
}

int rtLaunchKernelByFuncHandle(const struct rt_kernel *function, uint32_t blocks, void *args,
			       struct acl_stream *stream)
{
	return launch(function->name, blocks, stream, args);
}

int rtLaunchKernelByFuncHandleV2(const struct rt_kernel *function, uint32_t blocks, void *args,
				 struct acl_stream *stream, void *config)
{
	return launch(function->name, blocks, stream, config == args);
}

int rtLaunchKernelByFuncHandleV3(const struct rt_kernel *function, uint32_t blocks, void *args,
				 struct acl_stream *stream, void *config)
{
	return launch(function->name, blocks, stream, config == args);
}

int rtsLaunchKernelWithConfig(const struct rt_kernel *function, uint32_t blocks,
			      struct acl_stream *stream, void *config, void *args, void *reserved)
{
	return launch(function->name, blocks, stream, config == args && reserved == args);
}

int rtsLaunchKernelWithDevArgs(const struct rt_kernel *function, uint32_t blocks,
			       struct acl_stream *stream, void *config, void *args, uint32_t bytes,
			       void *reserved)
{
	return launch(function->name, blocks, stream,
		      config == args && bytes == NUMBER && reserved == args);
}

int rtsLaunchKernelWithHostArgs(const struct rt_kernel *function, uint32_t blocks,
				struct acl_stream *stream, void *config, void *args, uint32_t bytes,
				void *places, uint32_t place_count)
{
	return launch(function->name, blocks, stream,
		      config == args && bytes == NUMBER && places == args && place_count == NUMBER);
}

int rtLaunchKernelWithArgsArray(const struct rt_kernel *function, uint32_t blocks,
				struct acl_stream *stream, void *config, void *args)
{
	return launch(function->name, blocks, stream, config == args);
}

int rtLaunchSIMTKernelWithArgsArray(const struct rt_kernel *function, struct rt_dim3 grid,
				    struct rt_dim3 block, size_t buffer, struct acl_stream *stream,
				    void *config, void *args)
{
	return launch(function->name, grid.x * grid.y * grid.z, stream,
		      block.z == NUMBER && buffer == NUMBER && config == args);
}

int rtLaunchSIMTKernelWithHostArgs(const struct rt_kernel *function, struct rt_dim3 grid,
				   struct rt_dim3 block, size_t buffer, struct acl_stream *stream,
				   void *config, void *args, uint32_t bytes, void *places,
				   uint32_t place_count)
{
	return launch(function->name, grid.x * grid.y * grid.z, stream,
		      block.z == NUMBER && buffer == NUMBER && config == args && bytes == NUMBER &&
			      places == args && place_count == NUMBER);
}

int rtAicpuKernelLaunchWithFlag(const struct rt_launch_names *names, uint32_t blocks, void *args,
				void *shared, struct acl_stream *stream, uint32_t flags)
{
	return launch(names->kernel, blocks, stream, shared == args && flags == NUMBER);
}

int rtAicpuKernelLaunchExWithArgs(uint32_t type, const char *name, uint32_t blocks, void *args,
				  void *shared, struct acl_stream *stream, uint32_t flags)
{
	return launch(name, blocks, stream, type == NUMBER && shared == args && flags == NUMBER);
}

int rtFusionLaunch(const struct rt_kernel *fusion, struct acl_stream *stream, void *args)
{
	return launch(fusion->name, 1, stream, args);
}

int rtModelExecute(const struct rt_kernel *model, struct acl_stream *stream, uint32_t flags)
{
	return launch(model->name, 1, stream, flags == NUMBER);
}

int rtsModelExecute(const struct rt_kernel *model, int32_t timeout)
{
	return launch(model->name, 1, NULL, timeout == NUMBER);
}
