/*
 * What a device's peak would have been had some blocks been absent for some stretches. That a
 * stretch was wasted is known only at its end, so each leaves a mark at its start. Between two
 * marks only the highest level matters, which makes the answer exact in memory that follows the
 * open marks.
 */
#ifndef MEMTOP_MODEL_OP_RELIEF_H
#define MEMTOP_MODEL_OP_RELIEF_H

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

#define MAX_CRESTS 4096

/* Recordings hold these numbers. */
enum waste_kind {
	WASTE_EARLY,
	WASTE_LATE,
	WASTE_IDLE,
	WASTE_UNUSED,
	WASTE_KIND_COUNT,
};

/* What is mended: one enum waste_kind, or one of these. */
enum {
	MEND_ALL_BUT_IDLE = WASTE_KIND_COUNT,
	MEND_ALL,
	MEND_COUNT,
};

struct crest {
	uint64_t number;
	int64_t level;
};

/* Of a device's levels, those that no later one has reached. */
struct skyline {
	VEC(struct crest) crests; /* falling */
	uint64_t samples;
	int64_t peak;
	uint64_t peak_ns;
};

/* From a mark to the next. Its mended level is its top less all that is spared up to here. */
struct piece {
	uint64_t mark;
	uint32_t is_open;
	int64_t spared[MEND_COUNT], top[MEND_COUNT];
};

struct relief {
	VEC(struct piece) pieces; /* by mark; the first is from the start, and never open */
	size_t open;
	uint64_t samples;	    /* of the skyline's, those that the pieces have taken in */
	int64_t spared[MEND_COUNT]; /* by all pieces */
};

/* Once there are MAX_CRESTS, every relief must catch up and the crests be dropped. */
void skyline_add(struct skyline *skyline, int64_t level, uint64_t time_ns);

void relief_init(struct relief *relief, const struct skyline *skyline);
void relief_catch_up(struct relief *relief, const struct skyline *skyline);

/* Marks must rise. */
void relief_open(struct relief *relief, const struct skyline *skyline, uint64_t mark);

/* From the mark until now, the bytes were wasted in each of `kinds`, a mask that may be empty. */
void relief_close(struct relief *relief, const struct skyline *skyline, uint64_t mark,
		  int64_t bytes, unsigned kinds);

/* Stretches that are still open count as needed. */
void relief_peaks(struct relief *relief, const struct skyline *skyline, int64_t peaks[MEND_COUNT]);

void relief_copy(struct relief *relief, const struct relief *from); /* into an empty one */

/* The mask of the kinds that a way of mending takes in. */
unsigned mend_kinds(unsigned mend);

#endif
