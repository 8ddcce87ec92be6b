#include "collector/registry.h"

uint32_t registry_add(struct registry *registry, const void *key, size_t len, bool *added)
{
	uint32_t number = intern_add(&registry->keys, key, len, added);

	if (*added)
		*vec_add(&registry->ids) = registry->spare.count
						   ? registry->spare.items[--registry->spare.count]
						   : ++registry->last_id;
	return registry->ids.items[number];
}

static uint64_t fold_product(uint64_t first, uint64_t second)
{
	unsigned __int128 product = (unsigned __int128)first * second;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

struct fingerprint fingerprint_of(const uint32_t *frames, size_t depth)
{
	/* Ids are too small to cancel these. */
	const uint64_t odd[] = { UINT64_C(0x9e3779b97f4a7c15), UINT64_C(0xf1357aea2e62a9c5) };
	struct fingerprint print = { { depth * odd[1], depth * odd[0] } };

	for (size_t i = 0; i < depth; i += 4) {
		uint64_t words[2] = { 0 };

		if (depth - i >= 4)
			memcpy(words, frames + i, sizeof(words));
		else
			memcpy(words, frames + i, (depth - i) * sizeof(*frames));
		print.halves[0] = fold_product(print.halves[0] ^ words[0], words[1] ^ odd[0]);
		print.halves[1] = fold_product(print.halves[1] ^ words[1], words[0] ^ odd[1]);
	}
	return print;
}

void registry_keep(struct registry *registry, const bool *needed)
{
	struct intern keys = { 0 };
	size_t kept = 0;

	vec_each(id, &registry->ids)
		kept += needed[*id];
	intern_reserve(&keys, kept);
	kept = 0;
	for (uint32_t number = 0; number < registry->ids.count; number++) {
		size_t len;
		const void *key = intern_key(&registry->keys, number, &len);

		if (!needed[registry->ids.items[number]])
			continue;
		intern_add(&keys, key, len, NULL);
		registry->ids.items[kept++] = registry->ids.items[number];
	}
	intern_free(&registry->keys);
	registry->keys = keys;
	registry->ids.count = kept;
	registry->spare.count = 0;
	for (uint32_t id = registry->last_id; id; id--)
		if (!needed[id])
			*vec_add(&registry->spare) = id;
}

void registry_free(struct registry *registry)
{
	intern_free(&registry->keys);
	vec_free(&registry->ids);
	vec_free(&registry->spare);
}
