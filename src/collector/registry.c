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

void registry_keep(struct registry *registry, const bool *needed)
{
	struct intern keys = { 0 };
	size_t kept = 0;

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
