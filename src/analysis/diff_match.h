/* Finds the same code in two runs, which share no address and no id. For diff.c. */
#ifndef MEMTOP_ANALYSIS_DIFF_MATCH_H
#define MEMTOP_ANALYSIS_DIFF_MATCH_H

#include "analysis/diff.h"

#define NO_MATCH SIZE_MAX

struct match_side {
	const struct model *model;
	struct holders holders;
	size_t *partners; /* for each holder, an index into the other side's, or NO_MATCH */
};

/*
 * Fills in the partners, which the caller frees. Of two runs with one accelerator each, the
 * earlier's holders are moved to the later's.
 */
void diff_match(struct match_side sides[DIFF_SIDES]);

#endif
