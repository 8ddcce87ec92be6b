#include "loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "../../common/basics.h"

#define VERSION 13020

static pthread_once_t once = PTHREAD_ONCE_INIT;
static __typeof__(cuGetProcAddress_v2) *look_up;
static _Thread_local int last_error;

/* As the real one does, it then asks that function for itself. */
static void load_driver(void)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
	void *function = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;

	if (!function)
		sim_die("the runtime finds no driver: %s", dlerror());
	look_up = function;
	look_up("cuGetProcAddress", &function, VERSION, 0, NULL);
	look_up = function;
}

/* Any thread that fills the cache writes the same address, so nothing need be ordered. */
void *driver_entry(const char *export_name, void **cache)
{
	void *function = __atomic_load_n(cache, __ATOMIC_RELAXED);
	char name[64];

	if (function)
		return function;
	pthread_once(&once, load_driver);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(export_name, "_"), export_name);
	look_up(name, &function, VERSION, 0, NULL);
	if (!function)
		sim_die("the driver has no %s", name);
	__atomic_store_n(cache, function, __ATOMIC_RELAXED);
	return function;
}

static int refuse(void)
{
	return CU_NOT_SUPPORTED;
}

/* PyTorch insists on entry points that it seldom calls, so those that are not simulated refuse. */
int cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
				     uint64_t flags, int *status)
{
	pthread_once(&once, load_driver);
	look_up(name, function, (int)version, flags, NULL);
	if (!*function && strncmp(name, "cuLogs", strlen("cuLogs")) != 0)
		*function = refuse;
	if (status)
		*status = !*function;
	return 0;
}

int runtime_result(int error)
{
	if (error)
		last_error = error;
	return error;
}

int cudaPeekAtLastError(void)
{
	return last_error;
}

int cudaGetLastError(void)
{
	int error = last_error;

	last_error = 0;
	return error;
}

const char *cudaGetErrorName(int error)
{
	const char *name;

	return DRIVER(cuGetErrorName)(error, &name) ? "cudaErrorUnknown" : name;
}

const char *cudaGetErrorString(int error)
{
	const char *text;

	return DRIVER(cuGetErrorString)(error, &text) ? "unknown error" : text;
}

int cudaDriverGetVersion(int *version)
{
	return DRIVER(cuDriverGetVersion)(version);
}

int cudaRuntimeGetVersion(int *version)
{
	*version = VERSION;
	return 0;
}

int cudaGetDevice(int *device)
{
	if (DRIVER(cuCtxGetDevice_v2)(device, NULL) != 0)
		*device = 0;
	return runtime_result(DRIVER(cuInit)(0));
}

/* The runtime never releases a primary context. */
int cudaSetDevice(int device)
{
	struct cu_context *context;
	int err = ANYWHERE(cuDevicePrimaryCtxRetain, &context, device);

	return err ? err : DRIVER(cuCtxSetCurrent)(context);
}

int runtime_enter(void)
{
	int device;

	return DRIVER(cuCtxGetDevice_v2)(&device, NULL) ? cudaSetDevice(0) : 0;
}

int cudaDeviceReset(void)
{
	int device, err = cudaGetDevice(&device);

	return err ? err : ANYWHERE(cuDevicePrimaryCtxReset_v2, device);
}
