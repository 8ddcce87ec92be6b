/*
 * Anonymous mappings. The hook keeps no list of them: it says what was asked for, and the collector
 * works out what that cut. As with free, what goes is reported before and what comes after.
 */
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "hook/driver.h"
#include "hook/heap/allocator.h"
#include "hook/heap/watch.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */

/* Relaxed: whoever has the address of a reservation has seen this too. */
static atomic_bool has_reserved;

static void report(enum heap_call call, const void *start, size_t bytes, unsigned options)
{
	size_t page_bytes = getpagesize();
	struct wire_event event = {
		.type = WIRE_HEAP_CALL,
		.source = SOURCE_MMAP,
		.module = call,
		.addr = (uintptr_t)start,
		.size = (bytes + page_bytes - 1) & -page_bytes,
	};

	if (watch_is_on())
		watch_report(&event, options);
}

/* An allocator maps under its locks, where a stack is of no use and a risk. */
static bool is_for_allocator(const void *caller)
{
	return cover_depth || allocator_has_code(caller);
}

static unsigned stacks_for(const void *caller)
{
	return is_for_allocator(caller) ? 0 : REPORT_STACKS;
}

static void note_mapping(void *start, size_t bytes, int protection, int flags, const void *caller)
{
	/* What the driver maps is pinned memory or a device's, and is reported as that. */
	if (!(flags & MAP_ANONYMOUS) || (driver_is_in_call() && !is_for_allocator(caller))) {
		if (flags & MAP_FIXED)
			report(HEAP_UNMAP, start, bytes, REPORT_IF_CONNECTED);
	} else if (is_for_allocator(caller)) {
		report(HEAP_MAP_ALLOCATOR, start, bytes, 0);
	} else if (protection & PROT_WRITE) {
		report(HEAP_MAP, start, bytes, REPORT_STACKS);
	} else {
		atomic_store_explicit(&has_reserved, true, memory_order_relaxed);
		report(HEAP_MAP_RESERVE, start, bytes, 0);
	}
}

static void *map(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset,
		 const void *caller)
{
	void *start;

	if (!allocator_is_ready())
		return MAP_FAILED;
	start = allocator.mmap(hint, bytes, protection, flags, fd, offset);
	if (start != MAP_FAILED)
		note_mapping(start, bytes, protection, flags, caller);
	return start;
}

HOOK_EXPORT void *mmap(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset)
{
	return map(hint, bytes, protection, flags, fd, offset, __builtin_return_address(0));
}

HOOK_EXPORT void *mmap64(void *hint, size_t bytes, int protection, int flags, int fd,
			 off64_t offset)
{
	return map(hint, bytes, protection, flags, fd, offset, __builtin_return_address(0));
}

/* The kernel refuses anything else at once, and nothing need be taken back. */
static bool is_range(const void *start, size_t bytes)
{
	return (uintptr_t)start % getpagesize() == 0 && bytes <= PTRDIFF_MAX;
}

HOOK_EXPORT int munmap(void *start, size_t bytes)
{
	int result;

	if (!allocator_is_ready())
		return -1;
	if (!is_range(start, bytes))
		return allocator.munmap(start, bytes);
	report(HEAP_UNMAP, start, bytes, REPORT_IF_CONNECTED);
	result = allocator.munmap(start, bytes);
	if (result != 0)
		report(HEAP_UNDO, NULL, 0, REPORT_IF_CONNECTED);
	return result;
}

HOOK_EXPORT void *mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
	void *target = NULL, *moved;
	va_list rest;

	va_start(rest, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		target = va_arg(rest, void *);
	va_end(rest);
	if (!allocator_is_ready())
		return MAP_FAILED;
	if (!is_range(start, bytes))
		return allocator.mremap(start, bytes, new_bytes, flags, target);
	report(HEAP_UNMAP, start, bytes, REPORT_IF_CONNECTED);
	moved = allocator.mremap(start, bytes, new_bytes, flags, target);
	if (moved != MAP_FAILED)
		report(HEAP_REMAP, moved, new_bytes,
		       REPORT_IF_CONNECTED | stacks_for(__builtin_return_address(0)));
	if (moved == MAP_FAILED || (flags & MREMAP_DONTUNMAP))
		report(HEAP_UNDO, NULL, 0, REPORT_IF_CONNECTED);
	return moved;
}

/* Runtimes reserve far more addresses than there is memory, and then open them piece by piece. */
HOOK_EXPORT int mprotect(void *start, size_t bytes, int protection)
{
	int result;

	if (!allocator_is_ready())
		return -1;
	result = allocator.mprotect(start, bytes, protection);
	if (result == 0 && (protection & PROT_WRITE) &&
	    atomic_load_explicit(&has_reserved, memory_order_relaxed) && !driver_is_in_call() &&
	    !is_for_allocator(__builtin_return_address(0)))
		report(HEAP_MAP_WRITABLE, start, bytes, REPORT_IF_CONNECTED | REPORT_STACKS);
	return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
