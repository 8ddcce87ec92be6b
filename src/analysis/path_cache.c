#include "analysis/path_cache.h"

bool path_cache_renew(struct path_cache *cache, const struct defs *defs, struct path_style style)
{
	if (cache->renamings == defs->renamings && cache->style.languages == style.languages &&
	    cache->style.unfolded == style.unfolded)
		return false;
	cache->frames.count = cache->paths.count = 0;
	cache->renamings = defs->renamings;
	cache->style = style;
	cache->edition++;
	return true;
}

static struct kept_path add_path(struct path_cache *cache, struct role_cache *roles,
				 const struct defs *defs, uint32_t stack)
{
	struct call_path *path = &cache->scratch;
	uint32_t length, inwards, outwards;

	call_path_find(path, roles, defs, stack, cache->style);
	if (!path->frames.count)
		*vec_add(&path->frames) = stack == STACK_OTHER ? OTHER_STACKS : NO_FRAMES;
	length = inwards = path->frames.count;
	while (inwards && role_of(roles, defs, path->frames.items[inwards - 1]) != FRAME_USER)
		inwards--;
	outwards = inwards ? length : 0;
	while (outwards &&
	       role_of(roles, defs, path->frames.items[length - outwards]) != FRAME_USER)
		outwards--;
	vec_append(&cache->frames, &path->frames);
	return (struct kept_path){ cache->frames.count - length, length, { inwards, outwards } };
}

struct kept_path path_cache_find(struct path_cache *cache, struct role_cache *roles,
				 const struct defs *defs, uint32_t stack)
{
	uint32_t slot = path_slot(defs, stack);

	if (slot >= cache->paths.count)
		vec_resize(&cache->paths, MAX(defs->stacks.count, 1) + 1);
	if (!cache->paths.items[slot].length)
		cache->paths.items[slot] = add_path(cache, roles, defs, stack);
	return cache->paths.items[slot];
}

void path_cache_free(struct path_cache *cache)
{
	vec_free(&cache->frames);
	vec_free(&cache->paths);
	vec_free(&cache->scratch.frames);
	cache->edition++;
}
