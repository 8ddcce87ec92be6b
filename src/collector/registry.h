/* Gives definitions of one kind their ids, by content. The id of a forgotten one is used again. */
#ifndef MEMTOP_COLLECTOR_REGISTRY_H
#define MEMTOP_COLLECTOR_REGISTRY_H

#include "util/intern.h"

/* All zero is empty. */
struct registry {
	struct intern keys;
	VEC(uint32_t) ids;   /* by the key's number */
	VEC(uint32_t) spare; /* falling, so that the lowest is next */
	uint32_t last_id;
};

/* Never 0, which is the empty definition. */
uint32_t registry_add(struct registry *registry, const void *key, size_t len, bool *added);

/* Traces are most of what is defined, so their key is 128 bits of hash and not a second copy. */
struct fingerprint {
	uint64_t halves[2];
};

struct fingerprint fingerprint_of(const uint32_t *frames, size_t depth);

/* Drops each id for which `needed`, an array that has every id, is false. */
void registry_keep(struct registry *registry, const bool *needed);

static inline size_t registry_count(const struct registry *registry)
{
	return registry->ids.count;
}

void registry_free(struct registry *registry);

#endif
