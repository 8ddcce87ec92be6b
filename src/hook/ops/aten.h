/* ATen's operators, seen through the observers that PyTorch's own profiler is built on. */
#ifndef MEMTOP_HOOK_OPS_ATEN_H
#define MEMTOP_HOOK_OPS_ATEN_H

/* The calling thread is about to report the free of a block. */
void aten_note_free(void);

#endif
