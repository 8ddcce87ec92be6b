/* The operators that have been met, each worked out once. Any thread, no lock. */
#ifndef MEMTOP_HOOK_OPS_OPERATORS_H
#define MEMTOP_HOOK_OPS_OPERATORS_H

#include "hook/ops/libtorch.h"
#include "hook/ops/schema.h"

/* Never NULL: one that cannot be worked out is blind. Calls malloc at a first meeting. */
const struct schema *operators_find(const struct torch_schema *key, const char *name);

#endif
