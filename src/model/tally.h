/*
 * Every figure that can differ between two instants is a tally: the live blocks of one stack, what
 * a pool has reserved, a device's capacity, a process's RSS. An instant is then just their values.
 */
#ifndef MEMTOP_MODEL_TALLY_H
#define MEMTOP_MODEL_TALLY_H

#include <assert.h>
#include <stdint.h>

#include "ipc/clock.h"
#include "model/trend_climb.h"
#include "util/intern.h"

/* Recordings hold these numbers. */
enum tally_kind {
	TALLY_BLOCKS, /* part: the driver's bytes that lie in a pool */
	TALLY_RESERVED,
	TALLY_CAPACITY,
	TALLY_UNEXPLAINED, /* all that is neither the job's nor free, other processes included */
	TALLY_AVAILABLE,   /* the host's free memory */
	TALLY_RSS,	   /* part: what no file backs */
	TALLY_MAPPED_FILE, /* stack: the path; part: resident, or UNKNOWN */
	TALLY_OTHERS,	   /* part: how many processes */
	TALLY_STRANGER,	   /* one of those. stack: its pid; part: its command, a string */
	TALLY_RESIDENT,	   /* a part of the RSS. module: an enum resident_part */
	TALLY_CONTEXTS,	   /* the job's part of the unexplained. part: how many processes */
	TALLY_KIND_COUNT,
};

struct tally_key {
	uint32_t process; /* 0 for a figure of the whole device */
	uint32_t stack;
	uint16_t device;
	uint8_t kind, source, module, space, pages;
	uint8_t parent; /* of a nested source: the source of the block that it lies in */
};
static_assert(sizeof(struct tally_key) == 16, "hashed as bytes, so it has no padding");

struct tally_value {
	int64_t bytes;
	int64_t blocks; /* for a gauge, 1 while it is known */
	int64_t part;
};

#define TREND_STEP_NS (2 * SECOND)
#define TREND_STEPS 8

/* The extremes of the last few steps, brought up to date only when they are touched. */
struct trend {
	uint64_t step;
	int64_t low[TREND_STEPS], high[TREND_STEPS];
};

struct tally {
	struct tally_key key;
	struct tally_value value;
	struct tally_value left; /* when its process ended */
	int64_t allocs, frees;
	uint32_t device, usage; /* indexes into the model's devices and usages */
	/* Tallies are listed by when they last changed, so a peak copies only what is new. */
	uint64_t changed_epoch;
	uint32_t newer, older; /* ids plus one */
	struct trend trend;
	struct climb climb;
};

/* What leaks are judged by: a pool's blocks stand for the driver's bytes that they lie in. */
static inline struct level tally_level(struct tally_value value)
{
	return (struct level){ value.bytes - value.part, value.blocks };
}

/* Such figures move while the job does nothing. */
static inline bool tally_is_polled(const struct tally_key *key)
{
	return key->kind != TALLY_BLOCKS && key->kind != TALLY_RESERVED &&
	       key->kind != TALLY_MAPPED_FILE;
}

struct tallies {
	VEC(struct tally) all; /* by id */
	VEC(uint32_t) index;   /* ids plus one, by the hash of their keys */
	uint64_t epoch;
	uint64_t changes; /* rises with any but a polled figure's new value. No keyframe has it */
	uint32_t newest;  /* an id plus one */
};

/* All tallies' values as of one instant, updated at the cost of what has changed since. */
struct tally_copy {
	VEC(struct tally_value) values;
	uint64_t epoch; /* changes from this one on are not in it */
};

/* Adding a tally moves the others. */
struct tally *tallies_find(const struct tallies *tallies, const struct tally_key *key);
struct tally *tallies_add(struct tallies *tallies, const struct tally_key *key);
void tallies_set(struct tallies *tallies, uint32_t id, struct tally_value value, uint64_t time_ns);
void tallies_copy(struct tallies *tallies, struct tally_copy *copy);
void tallies_free(struct tallies *tallies);

/* Lists a tally as changed. Loading a keyframe needs it; tallies_set() does it itself. */
void tallies_touch(struct tallies *tallies, uint32_t id);

/* How fast a tally's low-water mark is rising, in bytes a second, and its recent maxima. */
int64_t tally_trend(const struct tally *tally, uint64_t time_ns, float highs[TREND_STEPS]);

#endif
