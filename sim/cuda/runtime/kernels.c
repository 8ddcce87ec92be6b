/* Kernels that nvcc's code registers, which are launched through the driver under their names. */
#include <pthread.h>

#include "../../common/basics.h"
#include "../../common/table.h"
#include "loader.h"

#define NESTING 8 /* a kernel's arguments may launch others */

struct stub {
	struct table_entry entry;
	const char *name;
	struct cu_function *kernel; /* NULL until it is first needed */
};

struct configuration {
	struct dim3 grid, block;
	size_t shared_bytes;
	struct cu_stream *stream;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table stubs;
static _Thread_local struct configuration configurations[NESTING];
static _Thread_local unsigned depth;

void **__cudaRegisterFatBinary(void *image)
{
	static void *the_image;

	(void)image;
	return &the_image;
}

void __cudaRegisterFunction(void **image, const void *stub, char *device_function, const char *name)
{
	(void)image;
	(void)device_function;
	pthread_mutex_lock(&lock);
	if (!table_find(&stubs, (uintptr_t)stub)) {
		struct stub *known = sim_zalloc(sizeof(*known));

		known->name = name;
		table_add(&stubs, &known->entry, (uintptr_t)stub);
	}
	pthread_mutex_unlock(&lock);
}

int __cudaGetKernel(struct cu_function **kernel, const void *stub)
{
	struct stub *known;

	pthread_mutex_lock(&lock);
	known = table_find(&stubs, (uintptr_t)stub);
	if (known && !known->kernel)
		DRIVER(cuLibraryGetKernel)(&known->kernel, NULL, known->name);
	*kernel = known ? known->kernel : NULL;
	pthread_mutex_unlock(&lock);
	return runtime_result(known ? 0 : CU_INVALID_HANDLE);
}

unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared_bytes,
				     struct cu_stream *stream)
{
	configurations[depth++ % NESTING] =
		(struct configuration){ grid, block, shared_bytes, stream };
	return 0;
}

int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared_bytes,
			       struct cu_stream **stream)
{
	const struct configuration *top = &configurations[--depth % NESTING];

	*grid = top->grid;
	*block = top->block;
	*shared_bytes = top->shared_bytes;
	*stream = top->stream;
	return 0;
}

int __cudaLaunchKernel(struct cu_function *kernel, struct dim3 grid, struct dim3 block,
		       void **arguments, size_t shared_bytes, struct cu_stream *stream)
{
	return IN_CONTEXT(cuLaunchKernel, kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
			  shared_bytes, stream, arguments, NULL);
}

int cudaLaunchKernel(const void *stub, struct dim3 grid, struct dim3 block, void **arguments,
		     size_t shared_bytes, struct cu_stream *stream)
{
	struct cu_function *kernel;
	int err = __cudaGetKernel(&kernel, stub);

	return err ? err : __cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

int cudaLaunchCooperativeKernel(const void *stub, struct dim3 grid, struct dim3 block,
				void **arguments, size_t shared_bytes, struct cu_stream *stream)
{
	return cudaLaunchKernel(stub, grid, block, arguments, shared_bytes, stream);
}
