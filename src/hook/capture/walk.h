/* One pass up the calling thread's native stack. */
#ifndef MEMTOP_HOOK_CAPTURE_WALK_H
#define MEMTOP_HOOK_CAPTURE_WALK_H

#include <stdbool.h>
#include <stdint.h>

#include "hook/capture/cut.h"
#include "hook/capture/machine.h"

struct walk {
	struct registers start; /* from machine_save(); that function's frame is left out */
	uint64_t generation;	/* from unload_generation() */
	bool may_fall_back;	/* on libunwind */
};

/*
 * Returns a hash of all the frames, and adds them to cut unless that is NULL. The last is WIRE_GAP
 * if the walk could not reach the end.
 *
 * The result depends only on the start, the generation and the words that memory_read() fetches,
 * unless libunwind is called. A memo of those words could therefore stand in for a walk.
 */
uint64_t walk_stack(const struct walk *walk, struct cut *cut);

#endif
