/* Decides which of malloc's blocks are reported. One that is not costs a few instructions. */
#ifndef MEMTOP_HOOK_HEAP_WATCH_H
#define MEMTOP_HOOK_HEAP_WATCH_H

#include "hook/heap/kept.h"
#include "hook/host/cover.h"
#include "ipc/heap.h"

/* A multiplicative generator with good high bits. It leaves 0 at 0. */
#define WATCH_MULTIPLIER UINT64_C(0xf1357aea2e62a9c5)

extern HOOK_THREAD_LOCAL struct watch_thread {
	uint64_t dice; /* 0, which always loses, until the first block, and if there is no sample */
	void *last_block;
} watch_thread;

/* Settled before the process has a second thread. */
extern enum watch_mode {
	WATCH_UNDECIDED,
	WATCH_NOTHING,
	WATCH_SAMPLE,
	WATCH_ALL,
} watch_mode;

/* Whether the job's heap and mappings are watched in this process. */
bool watch_is_on(void);

/* Sends an event of the heap's, unless the hook itself caused it. */
void watch_report(struct wire_event *event, unsigned options);

void *watch_consider(void *block, size_t size);
bool watch_forget(void *block, enum wire_type type);

/* From 0 to HEAP_SAMPLE_BYTES - 1. */
static inline uint64_t watch_roll(uint64_t dice)
{
	return dice >> (64 - HEAP_SAMPLE_BITS);
}

/* After the real allocation, which may have failed. Returns the block. */
static inline void *watch_alloc(void *block, size_t size)
{
	uint64_t roll = watch_roll(watch_thread.dice *= WATCH_MULTIPLIER);

	watch_thread.last_block = block;
	/* No size is rounded up by more than this. */
	if (__builtin_expect(
		    size < HEAP_LARGE_BYTES && roll >= 2 * size + (1 << HEAP_SMALLEST_BITS), true))
		return block;
	return watch_consider(block, size);
}

/* Before the real free, as WIRE_BLOCK_FREE or, for realloc, WIRE_HEAP_CALL. True if reported. */
static inline bool watch_free(void *block, enum wire_type type)
{
	return __builtin_expect(watch_mode == WATCH_ALL || kept_may_have(block), false) &&
	       watch_forget(block, type);
}

/* The realloc for which watch_free() was true has failed, and the block lives on. */
void watch_restore(void *block);

#endif
