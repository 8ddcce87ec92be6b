/* What changed between two instants, of one run or of two. */
#ifndef MEMTOP_ANALYSIS_DIFF_H
#define MEMTOP_ANALYSIS_DIFF_H

#include "analysis/holders.h"

enum {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES
};

struct diff_side {
	const struct model *model; /* whose ids the moment has */
	const struct moment *moment;
};

/* One site. Each holder's ids are its own side's. Its identity is 0 if that run has no such site.
 */
struct diff_site {
	struct holder sides[DIFF_SIDES];
};

/* The sites of one pool, driver module or operator on one device. */
struct diff_sum {
	uint16_t device;
	char name[64];
	int64_t bytes[DIFF_SIDES];
};

struct diff_sums {
	VEC(struct diff_sum) all; /* largest change first */
};

/* All zero is empty. */
struct diff {
	VEC(struct diff_site) sites; /* those that changed, largest change first */
	struct diff_sums pools;	     /* all that hold anything on either side */
	struct diff_sums operators;  /* those that changed */
};

/* Replaces what the diff held. The two sides may have one model. */
void diff_find(struct diff *diff, const struct diff_side sides[DIFF_SIDES], struct scope scope);
void diff_free(struct diff *diff);

static inline int64_t diff_change(const struct diff_site *site)
{
	return site->sides[DIFF_AFTER].amount.bytes - site->sides[DIFF_BEFORE].amount.bytes;
}

static inline int64_t diff_sum_change(const struct diff_sum *sum)
{
	return sum->bytes[DIFF_AFTER] - sum->bytes[DIFF_BEFORE];
}

/* The side to name a site by: the later one, if it has it. */
static inline int diff_named_side(const struct diff_site *site)
{
	return site->sides[DIFF_AFTER].identity ? DIFF_AFTER : DIFF_BEFORE;
}

#endif
