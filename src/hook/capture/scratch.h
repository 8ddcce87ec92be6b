/* Buffers too large for a job's thread stack. Any thread, no waiting. */
#ifndef MEMTOP_HOOK_CAPTURE_SCRATCH_H
#define MEMTOP_HOOK_CAPTURE_SCRATCH_H

#include <stddef.h>

#include "ipc/wire.h"

#define SCRATCH_BYTES WIRE_MAX_RECORD_BYTES

void *scratch_take(void);	   /* not zeroed; NULL when there is no memory */
void scratch_return(void *buffer); /* accepts NULL */

/* Zeroed pages that bypass any wrapper of mmap, the hook's own included. NULL on failure. */
void *scratch_map(size_t bytes);
void scratch_unmap(void *pages, size_t bytes);

#endif
