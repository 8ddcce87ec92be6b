/* Allocation that cannot fail: memtop's own processes end when memory does. Never in the hook. */
#ifndef MEMTOP_UTIL_ALLOC_H
#define MEMTOP_UTIL_ALLOC_H

#include <stddef.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(at, first) __attribute__((format(printf, at, first)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* For what a library allocated. */
void *xcheck(void *memory) NEVER_NULL;

void *xcalloc(size_t count, size_t size) NEVER_NULL;
void *xrealloc(void *old, size_t count, size_t size) NEVER_NULL;
char *xstrdup(const char *text) NEVER_NULL;
char *xstrndup(const char *text, size_t most) NEVER_NULL;
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;

/* Large arrays then fill several times as fast, for some more memory. */
void alloc_prefer_huge_pages(void);

/* Gives a VEC room for so many items at once, which spares it the page faults of growing there. */
#define alloc_room(vec, wanted)                                                                 \
	((vec)->room < (wanted)                                                                 \
		 ? (void)((vec)->items =                                                        \
				  xrealloc((vec)->items, (vec)->room = (wanted) + (wanted) / 8, \
					   sizeof(*(vec)->items)))                              \
		 : (void)0)

#endif
