/* The job at one instant: now, a peak, an OOM. Every list and ledger is drawn from one of these. */
#ifndef MEMTOP_MODEL_MOMENT_H
#define MEMTOP_MODEL_MOMENT_H

#include "model/tally.h"

struct model;
struct device;

struct block {
	uint64_t addr;
	int64_t size;
	uint64_t time_ns;
	uint32_t tally, tid;
};

struct holding {
	uint32_t tally;
	struct tally_value value;
	int64_t growth; /* bytes a second */
	float highs[TREND_STEPS];
};

/* One tally's staircase at an instant. Its stairs follow those of the one before. */
struct ascent {
	struct tally_key key;
	uint32_t stair_count;
	struct pace pace;
	struct climb_past past;
};

struct climbs {
	uint32_t are_kept;
	VEC(struct ascent) all;
	VEC(struct stair) stairs;
};

/* All zero is empty. */
struct moment {
	uint64_t time_ns;
	uint32_t has_trends;
	VEC(struct holding) holdings; /* the tallies that were not zero, by rising id */
	VEC(struct block) blocks;     /* those of an OOM's device, if there were not too many */
	struct climbs climbs;	      /* of an incident or a snapshot */
};

/* In a pass over the tallies, which lie too far apart for a CPU to foresee: field is of that id. */
static inline void tally_fetch_ahead(const struct tallies *tallies, size_t id, const void *field)
{
	enum {
		AHEAD = 16
	};

	if (id + AHEAD < tallies->all.count)
		__builtin_prefetch((const char *)field + AHEAD * sizeof(struct tally));
}

/* Each replaces what the moment held. */
void moment_take_now(struct moment *moment, const struct model *model);
void moment_take_peak(struct moment *moment, const struct model *model,
		      const struct device *device);
void moment_take_exit(struct moment *moment, const struct model *model);
void moment_copy(struct moment *moment, const struct moment *from);

/* Adds what leaks are judged by to a moment of the present that is to be kept. */
void moment_keep_climbs(struct moment *moment, const struct model *model);

/* Replaces the list. A process that has ended has those from before its teardown, or none. */
void climbs_take(struct climbs *climbs, const struct model *model, bool with_ended);
void climbs_copy(struct climbs *climbs, const struct climbs *from);
void climbs_free(struct climbs *climbs);

struct holding *moment_find(const struct moment *moment, uint32_t tally);
void moment_free(struct moment *moment);

#endif
