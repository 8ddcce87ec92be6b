/*
 * The malloc family. The real function runs under cover, so that an allocator which calls one of
 * these from another, or maps memory, is not counted twice.
 */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "hook/heap/allocator.h"
#include "hook/heap/watch.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */

#define ALLOCATE(call, size)               \
	__extension__({                    \
		void *made;                \
		if (!allocator_is_ready()) \
			return NULL;       \
		cover_begin();             \
		made = allocator.call;     \
		cover_end();               \
		watch_alloc(made, size);   \
	})

HOOK_EXPORT void free_sized(void *block, size_t size);
HOOK_EXPORT void free_aligned_sized(void *block, size_t alignment, size_t size);

/* Ours, unless another allocator comes first. Volatile, or a compiler may take that for granted. */
static void (*volatile jobs_free)(void *) = free;
static void *(*volatile jobs_realloc)(void *, size_t) = realloc;

HOOK_EXPORT void *malloc(size_t size)
{
	return ALLOCATE(malloc(size), size);
}

/* If the product overflows, there is no block. */
HOOK_EXPORT void *calloc(size_t count, size_t size)
{
	return ALLOCATE(calloc(count, size), count * size);
}

HOOK_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc(alignment, size), size);
}

HOOK_EXPORT void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(memalign(alignment, size), size);
}

HOOK_EXPORT void *valloc(size_t size)
{
	return ALLOCATE(valloc(size), size);
}

HOOK_EXPORT void *pvalloc(size_t size)
{
	size_t page_bytes = getpagesize();

	return ALLOCATE(pvalloc(size), (size + page_bytes - 1) & -page_bytes);
}

HOOK_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	int err;

	if (!allocator_is_ready())
		return ENOMEM;
	cover_begin();
	err = allocator.posix_memalign(block, alignment, size);
	cover_end();
	if (!err)
		watch_alloc(*block, size);
	return err;
}

HOOK_EXPORT void free(void *block)
{
	if (!allocator_is_ready())
		return;
	watch_free(block, WIRE_BLOCK_FREE);
	allocator.free(block);
}

void free_sized(void *block, size_t size)
{
	(void)size;
	jobs_free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t size)
{
	(void)alignment, (void)size;
	jobs_free(block);
}

HOOK_EXPORT void *realloc(void *block, size_t size)
{
	bool was_reported;
	void *moved;

	if (!allocator_is_ready())
		return NULL;
	was_reported = watch_free(block, WIRE_HEAP_CALL);
	cover_begin();
	moved = allocator.realloc(block, size);
	cover_end();
	/* With a size of 0, no block means that it was freed. */
	if (was_reported && !moved && size)
		watch_restore(block);
	return watch_alloc(moved, size);
}

/* glibc's calls realloc, but mimalloc has one of its own that does not. */
HOOK_EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
	size_t bytes;

	if (!__builtin_mul_overflow(count, size, &bytes))
		return jobs_realloc(block, bytes);
	errno = ENOMEM;
	return NULL;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
