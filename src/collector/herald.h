/* What `memtop run` prints: each OOM as it happens, and a summary at the end. */
#ifndef MEMTOP_COLLECTOR_HERALD_H
#define MEMTOP_COLLECTOR_HERALD_H

#include "collector/members.h"

struct herald {
	bool tells_recovered;
	VEC(uint32_t) told_numbers, told_stacks;
};

/* Appends the OOMs that have failed since. It waits a little for names, unless has_names is set. */
void herald_ooms(struct herald *herald, struct buf *out, const struct model *model, bool has_names);

/* The processes that outlive the command, if any. */
void herald_survivors(struct buf *out, const struct members *members);

void herald_free(struct herald *herald);

#endif
