/*
 * Preloaded, it makes any program allocate tensors: one in every so many calls of malloc. The hook
 * then takes stacks at arbitrary points, in every thread and child, from start-up to exit.
 */
#include <stdlib.h>

#define PERIOD 7

void *libc_malloc(size_t bytes) __asm__("__libc_malloc");
void *alloc_cpu(size_t bytes) __asm__("_ZN3c109alloc_cpuEm");
void free_cpu(void *data) __asm__("_ZN3c108free_cpuEPv");

/* Weak, so that no compiler calls them past the hook. */
__attribute__((weak)) void *alloc_cpu(size_t bytes)
{
	return libc_malloc(bytes);
}

__attribute__((weak)) void free_cpu(void *data)
{
	free(data);
}

void *malloc(size_t size)
{
	static __thread unsigned calls __attribute__((tls_model("initial-exec")));

	if (++calls % PERIOD == 0)
		free_cpu(alloc_cpu(1));
	return libc_malloc(size);
}
