/* Which of the rises before an OOM were growth, and which a load or a pass that did not fit. */
#ifndef MEMTOP_ANALYSIS_CAUSE_GROWTH_H
#define MEMTOP_ANALYSIS_CAUSE_GROWTH_H

#include "analysis/leaks.h"
#include "analysis/ledger.h"

struct growth {
	struct leaks sites; /* the sure ones first */
	int64_t bytes;	    /* gained by all of them */
	int64_t sure_bytes; /* by those that rose from step to step, or in a loop that ran long */
	int64_t pass_bytes; /* by activations that were left out, as one forward pass */
	bool is_of_activations; /* the first site is */
};

/* growth is all zero. Free its sites. */
void growth_find(struct growth *growth, struct site_cache *sites, const struct model *model,
		 const struct incident *incident, const struct ledger *ledger);

#endif
