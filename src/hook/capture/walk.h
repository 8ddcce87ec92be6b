/* One pass up the calling thread's native stack. */
#ifndef MEMTOP_HOOK_CAPTURE_WALK_H
#define MEMTOP_HOOK_CAPTURE_WALK_H

#include <stdbool.h>
#include <stdint.h>

#include "hook/capture/cut.h"
#include "hook/capture/machine.h"
#include "hook/capture/memo.h"

struct walk {
	struct registers start; /* from machine_save(); that function's frame is left out */
	uint64_t generation;	/* from unload_generation() */
	bool may_fall_back;	/* on libunwind */

	/* Set by the walk. */
	bool fell_back;
	bool is_repeatable; /* the start, the generation and the trail's words decided it all */
};

/*
 * Returns a hash of all the frames. It adds them to cut, or else the words that led to them to
 * trail; both may be NULL. The last frame is WIRE_GAP if the walk could not reach the end.
 */
uint64_t walk_stack(struct walk *walk, struct cut *cut, struct trail *trail);

#endif
