/* Steps over a frame that no rule can describe, with libunwind. Not for a forked child. */
#ifndef MEMTOP_HOOK_CAPTURE_FALLBACK_H
#define MEMTOP_HOOK_CAPTURE_FALLBACK_H

#include <stdbool.h>
#include <stdint.h>

#include "hook/capture/machine.h"

/* Lasts for one walk. */
struct fallback {
	const struct registers *start;
	uint64_t generation;
	bool may_load; /* false where dlopen would be unsafe */
	bool begun;    /* the walk must call fallback_end() */
};

struct fallback_frame {
	uintptr_t addr, sp, fp;
};

/*
 * Finds the caller of the frame that lies that many steps from the start and has that sp. False if
 * libunwind is missing, stays busy, has too little stack to run on, or cannot tell.
 */
bool fallback_step(struct fallback *fallback, unsigned steps, uintptr_t sp,
		   struct fallback_frame *caller);

void fallback_end(void);

#endif
