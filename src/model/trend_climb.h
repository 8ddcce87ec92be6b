/*
 * A tally's low-water mark over the whole run, as a staircase: each stair is a level that the tally
 * has not been below since. Memory that comes back takes its stairs with it, so an idle tally has
 * none, and no length of run is built in.
 */
#ifndef MEMTOP_MODEL_TREND_CLIMB_H
#define MEMTOP_MODEL_TREND_CLIMB_H

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

#define MAX_STAIRS 32 /* past that they are thinned, the old ones most */

/* How far a process has got. It stands still during a teardown, which only frees. */
struct pace {
	uint64_t worked_ns;   /* its last allocation, or the start of its last step */
	uint64_t turn;	      /* how many of those there have been; a burst at one stack is one */
	uint64_t recycled_ns; /* its last free before then */
	uint32_t step;	      /* the last that it began, or 0 */
	uint64_t frees_since, freed_ns;
	int64_t owed_bytes; /* the heap's only: see heap_follow() */
};

struct stair {
	uint64_t time_ns, turn; /* when the tally reached it */
	int64_t bytes;
	uint32_t step;
	uint32_t blocks : 31;
	uint32_t is_ramp : 1; /* stairs between the one before and this were thinned out */
};

/* What else bears on whether a staircase is a leak. */
struct climb_past {
	uint64_t changed_ns;
	int64_t highest;
	/* The most that the tally has given back, and the longest rise that it has undone. */
	int64_t returned_bytes;
	uint64_t returned_turns;
	/* How it has fallen since it last rose. */
	uint64_t drain_since_ns, drain_until_ns, drain_falls;
	int64_t drain_bytes;
};

/*
 * All zero is empty. Stairs above the tally's level are taken off only once the process has worked
 * again, so those of a process that has ended are as they were before its teardown.
 */
struct climb {
	VEC(struct stair) stairs; /* rising */
	uint64_t turn;		  /* the process's, at the last change */
	struct climb_past past;
};

struct level {
	int64_t bytes, blocks;
};

void pace_begin_step(struct pace *pace, uint32_t step, uint64_t time_ns);

/* Takes constant time. */
void climb_follow(struct climb *climb, struct pace *pace, struct level before, struct level after,
		  uint64_t time_ns);

/* Takes off the stairs above the level, and returns how many are left. */
size_t stairs_settle(struct stair *stairs, size_t count, struct climb_past *past,
		     struct level level);

#endif
