/* What memory is for: the user's label if it has one, and else what its stack suggests. */
#ifndef MEMTOP_ANALYSIS_OWNERS_H
#define MEMTOP_ANALYSIS_OWNERS_H

#include "analysis/holders.h"

/* What stacks and frames suggest, worked out once. All zero is empty. For one model only. */
struct owner_cache {
	VEC(uint8_t) stacks, frames;
	uint64_t renamings;
};

/*
 * "weights", "gradients", "optimizer", "activations", "kv_cache", "communication", "workspace",
 * "other", or a label, which is good until the model changes. NULL for a mapped file of no weights.
 */
const char *owner_of(struct owner_cache *cache, const struct model *model,
		     const struct tally_key *key);
void owner_cache_free(struct owner_cache *cache);

struct owner {
	char *name;
	struct amount amount;
};

struct owners {
	VEC(struct owner) all; /* largest first */
};

/* Replaces the list. It adds up to the pools' used bytes, those outside pools, and mapped weights.
 */
void owners_find(struct owners *owners, struct owner_cache *cache, const struct model *model,
		 const struct moment *moment, struct scope scope);
void owners_free(struct owners *owners);

#endif
