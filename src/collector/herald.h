/* What `memtop run` prints: each OOM as it happens, and a summary at the end. */
#ifndef MEMTOP_COLLECTOR_HERALD_H
#define MEMTOP_COLLECTOR_HERALD_H

#include "collector/members.h"

struct herald {
	uint32_t told;
	VEC(uint32_t) told_stacks;
};

/* Whether to tell of it now. It waits a little for names, unless has_names is set. */
bool herald_is_due(const struct herald *herald, const struct model *model,
		   const struct incident *incident, bool has_names);
void herald_oom(struct herald *herald, struct buf *out, const struct model *model,
		const struct incident *incident);

/* The processes of that launch, or of any if it is 0, that outlive their command. */
void herald_survivors(struct buf *out, const struct members *members, uint32_t launch);

void herald_free(struct herald *herald);

#endif
