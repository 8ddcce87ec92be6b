#include "hook/capture/scratch.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPARES 16

/* Buffers belong to calls and not to threads, so a thread that ends leaves nothing behind. */
static void *_Atomic spares[SPARES];

void *scratch_map(size_t bytes)
{
	long pages = syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
			     (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);

	return pages == -1 ? NULL : (void *)pages;
}

void scratch_unmap(void *pages, size_t bytes)
{
	syscall(SYS_munmap, pages, bytes);
}

void *scratch_take(void)
{
	for (unsigned i = 0; i < SPARES; i++) {
		/* Acquire pairs with scratch_return(). */
		void *buffer = atomic_exchange_explicit(&spares[i], NULL, memory_order_acquire);

		if (buffer)
			return buffer;
	}
	return scratch_map(SCRATCH_BYTES);
}

void scratch_return(void *buffer)
{
	if (!buffer)
		return;
	for (unsigned i = 0; i < SPARES; i++) {
		void *none = NULL;

		/* Release pairs with scratch_take(). */
		if (atomic_compare_exchange_strong_explicit(
			    &spares[i], &none, buffer, memory_order_release, memory_order_relaxed))
			return;
	}
	scratch_unmap(buffer, SCRATCH_BYTES);
}
