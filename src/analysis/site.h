/* The line of the user's own code that a stack is filed under, and who holds how much by that. */
#ifndef MEMTOP_ANALYSIS_SITE_H
#define MEMTOP_ANALYSIS_SITE_H

#include "model/model.h"
#include "util/buf.h"
#include "util/format.h"

/* Frame ids, any of which may be 0. */
struct site {
	uint32_t frame;	  /* the innermost of the user's, or the best there is */
	uint32_t call;	  /* the library function that it called */
	uint32_t inner;	  /* the library function that allocated, if that is another */
	uint32_t aten_op; /* the native at::_ops::NAME::call */
	bool by_thread;	  /* frame is where the allocating thread was started */
	bool is_known;
};

/* Sites by stack, worked out once. All zero is empty. For one model only. */
struct site_cache {
	VEC(struct site) sites;
	uint64_t renamings;
};

struct site site_of(struct site_cache *cache, const struct defs *defs, uint32_t stack);
void site_cache_free(struct site_cache *cache);

/* "infer.py:88 grow_cache" */
void site_put_line(struct buf *out, const struct defs *defs, struct site site);

/* "generate > DynamicLayer.update > aten::cat", with the separator before each part. */
void site_put_calls(struct buf *out, const struct defs *defs, struct site site,
		    const char *separator);

#define ANY_DEVICE (-1)

/* What of a moment to look at. */
struct scope {
	int device;   /* or ANY_DEVICE */
	uint32_t pid; /* or 0 */
};

bool scope_holds(const struct model *model, struct scope scope, const struct tally_key *key);

/* All that one site holds from one source on one device, or a mapped file. */
struct holder {
	uint64_t identity;    /* the same at every moment */
	struct tally_key key; /* of its largest stack */
	struct site site;
	int64_t bytes, blocks, growth;
	float highs[TREND_STEPS];
	int64_t largest; /* the bytes of that stack */
};

struct holders {
	VEC(struct holder) all; /* largest first */
};

/* No byte appears twice: a pool's segments and nested pools are left out. Replaces the list. */
void holders_find(struct holders *holders, struct site_cache *cache, const struct model *model,
		  const struct moment *moment, struct scope scope);

/* "pta", "HCCL", "file" */
struct figure holder_pool(const struct holder *holder);

/* The site's line or the file's name, and what follows that. */
void holder_put_line(struct buf *out, const struct model *model, const struct holder *holder);
void holder_put_calls(struct buf *out, const struct model *model, const struct holder *holder,
		      const char *separator);

/* A mapped file's name, which for the Hugging Face cache is the model's and not the blob's. */
void file_put_name(struct buf *out, const char *path);

#endif
