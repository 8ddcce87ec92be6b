/* What Python code does with PyTorch that no operator shows: raw pointers, Inductor, a crash. */
#ifndef MEMTOP_HOOK_OPS_BINDINGS_H
#define MEMTOP_HOOK_OPS_BINDINGS_H

/* Once, before Python starts or during `import torch`. library is libtorch_python.so. */
void bindings_watch(void *library);

#endif
