/* A library that takes memory through the runtime. The tests give it the names of others. */
#include <stddef.h>

int cudaMalloc(void **out, size_t size);
int take(size_t size);

int take(size_t size)
{
	void *memory;

	return cudaMalloc(&memory, size);
}
