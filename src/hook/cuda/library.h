/* Which library is asking. */
#ifndef MEMTOP_HOOK_CUDA_LIBRARY_H
#define MEMTOP_HOOK_CUDA_LIBRARY_H

#include <stdbool.h>

#include "ipc/libraries.h"

struct asker {
	enum library library; /* the innermost on the stack, but for CUDA's own runtime */
	bool may_be_pool;     /* it may be about to carve the memory up, and tell of the blocks */
};

/* Both keep errno. */
struct asker cuda_find_asker(void);
enum library cuda_library_at(const void *code);

#endif
