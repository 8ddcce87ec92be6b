/* The ways by which a tensor's memory is handed to code that is no operator. */
#ifndef MEMTOP_HOOK_OPS_ESCAPES_H
#define MEMTOP_HOOK_OPS_ESCAPES_H

#include "hook/ops/libtorch.h"

/* Once, and only if tensors can be read. Returns the handle of PyTorch's Python bindings, or NULL.
 */
void *escapes_prepare(void);

bool escapes_are_wanted(void);
void escapes_tell(const struct torch_tensor *impl);

/* For memtop's own look at a tensor's address, on the calling thread. */
void escapes_overlook(bool is_overlooking);

#endif
