/* Two steps' operators side by side, of one run or of two, and where their memory differs. */
#ifndef MEMTOP_ANALYSIS_DIFF_STEPS_H
#define MEMTOP_ANALYSIS_DIFF_STEPS_H

#include "analysis/align.h"
#include "analysis/diff.h"
#include "model/operators.h"

#define ANY_RANK INT32_MIN

/* An operator of one side or of both. Where a side lacks it, that side stands still. */
struct op_pair {
	uint32_t at[DIFF_SIDES]; /* in the sequence, or UNPAIRED */
	int64_t allocated[DIFF_SIDES], freed[DIFF_SIDES];
	int64_t level[DIFF_SIDES]; /* before the next operator */
};

struct step_side {
	const struct model *model;
	const struct sequence *sequence;
	int64_t peak, end_level;
	uint32_t peak_at; /* the first operator to reach it */
	size_t unpaired;
};

/* All zero is empty. It is good until either model changes. */
struct step_diff {
	struct step_side sides[DIFF_SIDES];
	VEC(struct op_pair) pairs; /* every operator, in order */
	size_t differing;
};

/* Of the processes that have that step, the one of that rank, else the fullest. NULL if none. */
const struct sequence *sequence_of_step(const struct model *model, uint32_t step, int32_t rank,
					uint32_t pid);

/* The step of the kept sequence that is nearest to an instant. False if none is kept. */
bool step_near(const struct model *model, uint64_t time_ns, uint32_t *step);

/* Each side's model and sequence must be set. */
void step_diff_find(struct step_diff *diff);
void step_diff_free(struct step_diff *diff);

static inline int64_t pair_change(const int64_t figures[DIFF_SIDES])
{
	return figures[DIFF_AFTER] - figures[DIFF_BEFORE];
}

static inline bool pair_differs(const struct op_pair *pair)
{
	return pair_change(pair->allocated) || pair_change(pair->freed);
}

/* The side to name it by: the later one, if it has it. */
static inline int pair_side(const struct op_pair *pair)
{
	return pair->at[DIFF_AFTER] == UNPAIRED ? DIFF_BEFORE : DIFF_AFTER;
}

static inline const struct op_entry *pair_entry(const struct step_diff *diff,
						const struct op_pair *pair)
{
	return &diff->sides[pair_side(pair)].sequence->entries.items[pair->at[pair_side(pair)]];
}

/* The highest that one side gets in that operator. */
static inline int64_t pair_peak(const struct step_diff *diff, const struct op_pair *pair, int side)
{
	return pair->at[side] == UNPAIRED
		       ? pair->level[side]
		       : diff->sides[side].sequence->entries.items[pair->at[side]].peak;
}

static inline size_t step_diff_paired(const struct step_diff *diff)
{
	return diff->pairs.count - diff->sides[DIFF_BEFORE].unpaired -
	       diff->sides[DIFF_AFTER].unpaired;
}

/* The indexes of the `top` pairs that differ most, or all for 0, in order. The caller frees them.
 */
size_t *step_diff_largest(const struct step_diff *diff, size_t top, size_t *count);

/* "step 3 of rank 1", "the run" */
void sequence_put_name(struct buf *out, const struct sequence *sequence);

/* What a comparison of it must be read with, or NULL. */
const char *sequence_caveat(const struct model *model, const struct sequence *sequence);

#endif
