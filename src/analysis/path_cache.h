/* The call paths of many stacks in one style, each worked out once. */
#ifndef MEMTOP_ANALYSIS_PATH_CACHE_H
#define MEMTOP_ANALYSIS_PATH_CACHE_H

#include "analysis/call_path.h"

/* In place of a frame id: blocks that have no frame to show. */
#define NO_FRAMES (THREAD_START - 1)
#define OTHER_STACKS (THREAD_START - 2)

struct kept_path {
	size_t start;	 /* among the cache's frames, outermost first */
	uint32_t length; /* never 0 */
	/* How many frames it takes to pass all of the user's: from the outermost, and the
	 * innermost. */
	uint32_t user_depths[2];
};

/* All zero is empty. For one model only. */
struct path_cache {
	VEC(uint32_t) frames;
	VEC(struct kept_path) paths; /* by slot */
	struct path_style style;
	uint64_t renamings;
	uint64_t edition; /* rises when what it has given out is no longer good */
	struct call_path scratch;
};

/* STACK_OTHER's is 0. A stack that is not defined has that of stack 0. */
static inline uint32_t path_slot(const struct defs *defs, uint32_t stack)
{
	return stack == STACK_OTHER ? 0 : 1 + (stack < defs->stacks.count ? stack : 0);
}

/* Must come before the next, whenever the names may have changed. True if it began anew. */
bool path_cache_renew(struct path_cache *cache, const struct defs *defs, struct path_style style);

struct kept_path path_cache_find(struct path_cache *cache, struct role_cache *roles,
				 const struct defs *defs, uint32_t stack);

void path_cache_free(struct path_cache *cache);

#endif
