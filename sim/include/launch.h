/*
 * Kernel launches (libruntime.so). A kernel takes a microsecond for each block, after those before
 * it on its stream, but nothing waits for it. Handles are the simulator's own.
 */
#ifndef SIMNPU_LAUNCH_H
#define SIMNPU_LAUNCH_H

#include <stddef.h>
#include <stdint.h>

/* What aclrtCreateStream makes. NULL is the stream 0. */
struct acl_stream {
	int32_t id;
	uint64_t busy_until_ns;
};

/* A function's handle, a binary's, or the stub that was registered for one. */
struct rt_kernel {
	const char *name;
};

struct rt_dim3 {
	uint32_t x, y, z;
};

struct rt_launch_names {
	const char *library, *kernel, *operation;
};

struct simnpu_kernel_run {
	const char *name;
	uint32_t device, stream;   /* the driver's id of the device */
	uint64_t start_ns, end_ns; /* CLOCK_REALTIME */
};

#pragma GCC visibility push(default)

/* The rest of a call's pointers are `args` again, and its other numbers 7, or it fails. */
int rtFunctionRegister(void *binary, const void *stub, const char *name, const void *kernel,
		       uint32_t mode);
int rtsFuncGetName(const struct rt_kernel *function, uint32_t room, char *name);

int rtKernelLaunch(const struct rt_kernel *stub, uint32_t blocks, void *args, uint32_t bytes,
		   void *shared, struct acl_stream *stream);
int rtKernelLaunchWithFlag(const struct rt_kernel *stub, uint32_t blocks, void *args, void *shared,
			   struct acl_stream *stream, uint32_t flags);
int rtKernelLaunchWithFlagV2(const struct rt_kernel *stub, uint32_t blocks, void *args,
			     void *shared, struct acl_stream *stream, uint32_t flags, void *config);
int rtKernelLaunchWithHandle(const struct rt_kernel *binary, uint64_t key, uint32_t blocks,
			     void *args, void *shared, struct acl_stream *stream, void *kernel);
int rtKernelLaunchWithHandleV2(const struct rt_kernel *binary, uint64_t key, uint32_t blocks,
			       void *args, void *shared, struct acl_stream *stream, void *config);
int rtLaunchKernelByFuncHandle(const struct rt_kernel *function, uint32_t blocks, void *args,
			       struct acl_stream *stream);
int rtLaunchKernelByFuncHandleV2(const struct rt_kernel *function, uint32_t blocks, void *args,
				 struct acl_stream *stream, void *config);
int rtLaunchKernelByFuncHandleV3(const struct rt_kernel *function, uint32_t blocks, void *args,
				 struct acl_stream *stream, void *config);
int rtsLaunchKernelWithConfig(const struct rt_kernel *function, uint32_t blocks,
			      struct acl_stream *stream, void *config, void *args, void *reserved);
int rtsLaunchKernelWithDevArgs(const struct rt_kernel *function, uint32_t blocks,
			       struct acl_stream *stream, void *config, void *args, uint32_t bytes,
			       void *reserved);
int rtsLaunchKernelWithHostArgs(const struct rt_kernel *function, uint32_t blocks,
				struct acl_stream *stream, void *config, void *args, uint32_t bytes,
				void *places, uint32_t place_count);
int rtLaunchKernelWithArgsArray(const struct rt_kernel *function, uint32_t blocks,
				struct acl_stream *stream, void *config, void *args);
int rtLaunchSIMTKernelWithArgsArray(const struct rt_kernel *function, struct rt_dim3 grid,
				    struct rt_dim3 block, size_t buffer, struct acl_stream *stream,
				    void *config, void *args);
int rtLaunchSIMTKernelWithHostArgs(const struct rt_kernel *function, struct rt_dim3 grid,
				   struct rt_dim3 block, size_t buffer, struct acl_stream *stream,
				   void *config, void *args, uint32_t bytes, void *places,
				   uint32_t place_count);
int rtAicpuKernelLaunchWithFlag(const struct rt_launch_names *names, uint32_t blocks, void *args,
				void *shared, struct acl_stream *stream, uint32_t flags);
int rtAicpuKernelLaunchExWithArgs(uint32_t type, const char *name, uint32_t blocks, void *args,
				  void *shared, struct acl_stream *stream, uint32_t flags);
int rtFusionLaunch(const struct rt_kernel *fusion, struct acl_stream *stream, void *args);
int rtModelExecute(const struct rt_kernel *model, struct acl_stream *stream, uint32_t flags);
int rtsModelExecute(const struct rt_kernel *model, int32_t timeout);

/* For the simulated libmspti.so: listen() hears of each kernel, under a lock. Accepts NULL. */
void simnpu_listen_to_kernels(void (*listen)(const struct simnpu_kernel_run *run));

/* Launches through the function of that name, as a framework would (libsimnpu.so). */
int simnpu_launch(const char *function, const char *name, uint32_t blocks,
		  struct acl_stream *stream);

#pragma GCC visibility pop

#endif
