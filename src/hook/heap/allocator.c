#include "hook/heap/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

#include "hook/capture/image.h"
#include "hook/heap/new.h"
#include "hook/host/cover.h"

#define FIND(name) (allocator.name = dlsym(RTLD_NEXT, #name))

struct allocator allocator;

static void find_library(void)
{
	Dl_info found, libc;
	struct image image;

	if (!dladdr((void *)allocator.malloc, &found) || !dladdr(gnu_get_libc_version(), &libc) ||
	    found.dli_fbase == libc.dli_fbase || !image_open(&image, (uintptr_t)found.dli_fbase))
		return;
	allocator.start = image.start;
	allocator.end = image.end;
}

/* Before 2.34, dlsym asks calloc for its error record, and has a static one if that fails. */
bool allocator_find(void)
{
	static volatile bool has_begun;
	int saved_errno = errno;

	if (has_begun) {
		errno = ENOMEM;
		return false;
	}
	has_begun = true;
	cover_begin();
	FIND(malloc);
	FIND(free);
	FIND(calloc);
	FIND(realloc);
	FIND(posix_memalign);
	FIND(aligned_alloc);
	FIND(memalign);
	FIND(valloc);
	FIND(pvalloc);
	FIND(mmap);
	FIND(munmap);
	FIND(mremap);
	FIND(mprotect);
	find_library();
	allocator.is_found = true;
	new_find_operators();
	cover_end();
	errno = saved_errno;
	return true;
}
