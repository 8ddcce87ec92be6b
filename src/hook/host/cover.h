/*
 * What a thread allocates under cover is part of something that is reported already, or is the
 * hook's own. Only the build of the hook that watches the heap looks at it.
 */
#ifndef MEMTOP_HOOK_HOST_COVER_H
#define MEMTOP_HOOK_HOST_COVER_H

#include "hook/hook.h"

/* How many covers. Volatile, since compilers know that malloc reads no variable of its caller's. */
extern HOOK_THREAD_LOCAL volatile unsigned cover_depth;

static inline void cover_begin(void)
{
	cover_depth++;
}

static inline void cover_end(void)
{
	cover_depth--;
}

/* Calls an allocator that may throw. An exception ends the cover too. */
void *cover_call(void *(*allocate)(size_t), size_t size);

#endif
