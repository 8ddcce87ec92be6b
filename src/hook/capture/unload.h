/* Notices that code may have been unloaded, by interposing dlclose. */
#ifndef MEMTOP_HOOK_CAPTURE_UNLOAD_H
#define MEMTOP_HOOK_CAPTURE_UNLOAD_H

#include <stdbool.h>
#include <stdint.h>

/*
 * What was learnt about an address holds for as long as this number stays the same. It only grows,
 * and no two calls get the same one while a dlclose is under way.
 */
uint64_t unload_generation(void);

/* Starts a new generation. */
void unload_forget(void);

/* In a forked child: threads that were inside dlclose will never leave it. */
void unload_after_fork(void);

/* Whether any thread is inside dlclose. */
bool unload_is_under_way(void);

/* From now on each dlclose calls this before it unloads anything. */
void unload_call_first(void (*callback)(void));

#endif
