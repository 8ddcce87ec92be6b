/* A context takes its memory with it, but for handles and what is stream-ordered. */
#ifndef MEMTOP_HOOK_CUDA_CONTEXTS_H
#define MEMTOP_HOOK_CUDA_CONTEXTS_H

#include <stdint.h>

/* The number by which WIRE_CONTEXT_END will name the calling thread's context, or 0 for none. */
uint64_t cuda_current_owner(void);

#endif
