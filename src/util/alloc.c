#include "util/alloc.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_FROM_BYTES (2 << 20)

static atomic_bool wants_huge_pages; /* relaxed: only a hint */

void alloc_prefer_huge_pages(void)
{
	atomic_store_explicit(&wants_huge_pages, true, memory_order_relaxed);
}

/* Of all its pages, or the mapping would be split and realloc() could no longer move it. */
static void *advise(void *memory, size_t bytes)
{
	uintptr_t lead;

	if (bytes < HUGE_FROM_BYTES ||
	    !atomic_load_explicit(&wants_huge_pages, memory_order_relaxed))
		return memory;
	lead = (uintptr_t)memory % (uintptr_t)getpagesize();
	madvise((char *)memory - lead, lead + malloc_usable_size(memory), MADV_HUGEPAGE);
	return memory;
}

void *xcheck(void *memory)
{
	if (!memory) {
		fputs("memtop: out of host memory\n", stderr);
		exit(1);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return advise(xcheck(calloc(count ? count : 1, size)), count * size);
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return advise(xcheck(reallocarray(old, count ? count : 1, size)), count * size);
}

char *xstrdup(const char *text)
{
	return xcheck(strdup(text));
}

char *xstrndup(const char *text, size_t most)
{
	return xcheck(strndup(text, most));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return xcheck(text);
}
