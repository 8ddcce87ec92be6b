/* The ways by which a tensor's memory is handed to code that is no operator. */
#ifndef MEMTOP_HOOK_OPS_ESCAPES_H
#define MEMTOP_HOOK_OPS_ESCAPES_H

#include <stdbool.h>

/* Once, during `import torch`, and only if its tensors can be read. */
void escapes_prepare(void);

/* Python's Tensor class is made after that, so this is called before each operator. */
void escapes_watch_methods(void);

/* For memtop's own look at a tensor's address, on the calling thread. */
void escapes_overlook(bool is_overlooking);

#endif
