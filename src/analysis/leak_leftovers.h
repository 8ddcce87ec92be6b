/* Blocks that are still there when they might have gone. These are facts, not verdicts. */
#ifndef MEMTOP_ANALYSIS_LEAK_LEFTOVERS_H
#define MEMTOP_ANALYSIS_LEAK_LEFTOVERS_H

#include "analysis/holders.h"

struct leftover {
	struct block block;
	uint32_t step; /* that made it; the first of its run, if old steps were summed up */
};

struct leftovers {
	VEC(struct leftover) all; /* by time */
};

/*
 * Each replaces its list with the model's live blocks that were made in a step that has ended: in
 * that step, or with 0 in any. An ended process has none, so seek for a finished job's.
 */
void leftovers_of_steps(struct leftovers *leftovers, const struct model *model, struct scope scope,
			uint32_t step);
void leftovers_by_site(struct holders *holders, struct site_cache *sites, const struct model *model,
		       struct scope scope, uint32_t step);

struct step_span {
	uint64_t identity;
	uint32_t first, last;
};

/* Fills an empty table of struct step_span with the steps that each site's leftovers are from. */
void leftovers_span_by_site(struct table *spans, struct site_cache *sites,
			    const struct model *model, struct scope scope);

/* The driver's blocks outside any pool that processes still held when they ended, by site. */
void leftovers_never_freed(struct holders *holders, struct site_cache *sites,
			   const struct model *model, struct scope scope);

#endif
