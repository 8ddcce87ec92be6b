/* The allocator that the job would have had without us: glibc's, or whichever comes next. */
#ifndef MEMTOP_HOOK_HEAP_ALLOCATOR_H
#define MEMTOP_HOOK_HEAP_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Plain words: pthread_create allocates, so they are set while the process has one thread. */
extern struct allocator {
	bool is_found;
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	void *(*aligned_alloc)(size_t, size_t);
	void *(*memalign)(size_t, size_t);
	void *(*valloc)(size_t);
	void *(*pvalloc)(size_t);
	void *(*mmap)(void *, size_t, int, int, int, off_t);
	int (*munmap)(void *, size_t);
	void *(*mremap)(void *, size_t, size_t, int, ...);
	int (*mprotect)(void *, size_t, int);
	uintptr_t start, end; /* of its library, unless that is glibc */
} allocator;

/* False only for a call that the search itself has made, which must then do without. */
bool allocator_find(void);

static inline bool allocator_is_ready(void)
{
	return __builtin_expect(allocator.is_found, true) || allocator_find();
}

static inline bool allocator_has_code(const void *address)
{
	return (uintptr_t)address - allocator.start < allocator.end - allocator.start;
}

#endif
