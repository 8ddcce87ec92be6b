/* What hook, collector and model agree on about the host's heap. */
#ifndef MEMTOP_IPC_HEAP_H
#define MEMTOP_IPC_HEAP_H

#include "ipc/wire.h"

/*
 * In a sample, a block of HEAP_LARGE_BYTES or more is always kept. A smaller one is kept with a
 * chance of its size, rounded up to a power of two, in HEAP_SAMPLE_BYTES. At odds of one in 2^n it
 * is reported with 2^n times its size, and `pages` is n + 1. Outside a sample, `pages` is 0.
 */
#define HEAP_SAMPLE_BITS 19
#define HEAP_SAMPLE_BYTES (INT64_C(1) << HEAP_SAMPLE_BITS)
#define HEAP_LARGE_BYTES 65536
#define HEAP_SMALLEST_BITS 4

/* The `module` of a WIRE_HEAP_CALL. Each has addr, and the mappings have a size in whole pages. */
enum heap_call {
	HEAP_RESIZE,	    /* a free by realloc, which may fail */
	HEAP_MAP,	    /* the job's anonymous memory */
	HEAP_MAP_RESERVE,   /* the same, but it cannot be written yet */
	HEAP_MAP_ALLOCATOR, /* for malloc or for tensors to be cut from */
	HEAP_MAP_WRITABLE,  /* mprotect */
	HEAP_UNMAP,
	HEAP_REMAP, /* where that which the thread last unmapped now is */
	HEAP_UNDO,  /* the thread's last resize or unmap has failed */
};

#endif
