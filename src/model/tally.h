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
#include "util/number.h"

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
static_assert(sizeof(struct tally_key) == 16, "compared as two little-endian words");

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

/* The slot of the index that has the key's tally, or the empty one where it belongs. */
static inline uint32_t *tallies_slot(const struct tallies *tallies, const struct tally_key *key)
{
	size_t mask = tallies->index.count - 1;
	/* Field by field: a key that was just written that way cannot be loaded whole at once. */
	uint64_t owner = key->process | (uint64_t)key->stack << 32;
	uint64_t kind = key->device | key->kind << 16 | (uint64_t)key->source << 24 |
			(uint64_t)key->module << 32 | (uint64_t)key->space << 40 |
			(uint64_t)key->pages << 48 | (uint64_t)key->parent << 56;

	for (size_t at = hash_pair(owner, kind);; at++) {
		uint32_t *slot = &tallies->index.items[at & mask];
		uint64_t theirs[2];

		if (!*slot)
			return slot;
		memcpy(theirs, &tallies->all.items[*slot - 1].key, sizeof(theirs));
		if (theirs[0] == owner && theirs[1] == kind)
			return slot;
	}
}

static inline struct tally *tallies_find(const struct tallies *tallies, const struct tally_key *key)
{
	uint32_t found = tallies->index.count ? *tallies_slot(tallies, key) : 0;

	return found ? &tallies->all.items[found - 1] : NULL;
}

/* Adding a tally moves the others. */
struct tally *tallies_add(struct tallies *tallies, const struct tally_key *key);
void tallies_copy(struct tallies *tallies, struct tally_copy *copy);
void tallies_free(struct tallies *tallies);

/* Empties the list but for its memory, from which a tally can be read until its id is given out. */
void tallies_begin_again(struct tallies *tallies);

/* Gives memory back, if far less is in use than once was. */
void tallies_shrink(struct tallies *tallies);

/* Lists a tally as changed. Loading a keyframe needs it; the setters below do it themselves. */
void tallies_touch(struct tallies *tallies, uint32_t id);

static inline void tallies_note_change(struct tallies *tallies, const struct tally *tally)
{
	if (tally->changed_epoch != tallies->epoch || !tallies->epoch)
		tallies_touch(tallies, tally - tallies->all.items);
}

/* It has stood at `bytes` until that step. */
void trend_advance(struct trend *trend, uint64_t step, int64_t bytes);

void tallies_set_gauge(struct tallies *tallies, struct tally *tally, struct tally_value value);

static inline void tallies_set_blocks(struct tallies *tallies, struct tally *tally,
				      struct tally_value value, uint64_t time_ns)
{
	uint64_t step = time_ns / TREND_STEP_NS;
	int64_t *low = &tally->trend.low[step % TREND_STEPS];
	int64_t *high = &tally->trend.high[step % TREND_STEPS];

	tallies_note_change(tallies, tally);
	tallies->changes++;
	if (step > tally->trend.step)
		trend_advance(&tally->trend, step, tally_level(tally->value).bytes);
	tally->value = value;
	*low = MIN(*low, tally_level(value).bytes);
	*high = MAX(*high, tally_level(value).bytes);
}

/* How fast a tally's low-water mark is rising, in bytes a second, and its recent maxima. */
int64_t tally_trend(const struct tally *tally, uint64_t time_ns, float highs[TREND_STEPS]);

#endif
