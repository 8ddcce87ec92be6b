/* ATen's operators, seen through the observers that PyTorch's own profiler is built on. */
#ifndef MEMTOP_HOOK_OPS_ATEN_H
#define MEMTOP_HOOK_OPS_ATEN_H

/* The calling thread has freed a block, so what is next at its address is another tensor. */
void aten_note_free(void);

#endif
