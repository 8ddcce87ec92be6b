/* C++'s operators new and delete. */
#ifndef MEMTOP_HOOK_HEAP_NEW_H
#define MEMTOP_HOOK_HEAP_NEW_H

/* Once the allocator is known, and before any dlopen has bound a library to ours. */
void new_find_operators(void);

#endif
