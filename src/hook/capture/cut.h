/* Gathers a stack of any depth into a fixed array, keeping both its ends. */
#ifndef MEMTOP_HOOK_CAPTURE_CUT_H
#define MEMTOP_HOOK_CAPTURE_CUT_H

#include <stddef.h>
#include <stdint.h>

struct cut {
	uint64_t *frames;
	size_t depth; /* the room in frames */
	size_t seen;
};

/* Frames come innermost first. Returns where this one is stored, until the next is added. */
uint64_t *cut_add(struct cut *cut, uint64_t frame);

/* Puts the frames in order, with a WIRE_GAP for any left out, and returns their number. */
size_t cut_finish(struct cut *cut);

#endif
