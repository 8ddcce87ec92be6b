/* The line of the user's own code that a stack is filed under. */
#ifndef MEMTOP_ANALYSIS_SITE_H
#define MEMTOP_ANALYSIS_SITE_H

#include "analysis/frames.h"
#include "model/model.h"
#include "util/buf.h"

/* Frame ids, any of which may be 0. */
struct site {
	uint32_t frame;	  /* the innermost of the user's, or the best there is */
	uint32_t call;	  /* the library function that it called */
	uint32_t inner;	  /* the library or backward function that allocated, if that is another */
	uint32_t aten_op; /* the native at::_ops::NAME::call */
	bool by_thread;	  /* frame is where the allocating thread was started */
	bool is_other;	  /* it stands for the stacks that a long run folded */
	bool is_known;
};

/* Sites by stack, worked out once. All zero is empty. For one model only. */
struct site_cache {
	VEC(struct site) sites;
	VEC(uint64_t) hashes;
	uint64_t renamings;
	struct role_cache roles;
};

struct site site_of(struct site_cache *cache, const struct defs *defs, uint32_t stack);

/* Of all that the site's row shows. A line is one site whichever instruction or entry mark it has.
 */
uint64_t site_hash(struct site_cache *cache, const struct defs *defs, uint32_t stack);

void site_cache_free(struct site_cache *cache);

/* The frame that may be an operator. With no Python in the stack, the site itself is. */
static inline uint32_t site_operator(struct site site)
{
	return site.aten_op ? site.aten_op : site.frame;
}

/* The file of a frame that runs a module's body, which is all that tells those apart; or 0. */
uint32_t site_module_file(const struct defs *defs, uint32_t id);

/* "infer.py:88 grow_cache" */
void site_put_line(struct buf *out, const struct defs *defs, struct site site);

/* "generate > DynamicLayer.update > aten::cat", with the separator before each part. */
void site_put_calls(struct buf *out, const struct defs *defs, struct site site,
		    const char *separator);

#endif
