/* Who holds how much at one moment: by tally, and summed by site. */
#ifndef MEMTOP_ANALYSIS_HOLDERS_H
#define MEMTOP_ANALYSIS_HOLDERS_H

#include "analysis/site.h"
#include "util/format.h"

#define ANY_DEVICE (-1)

enum scope_by {
	SCOPE_SOURCE = 1,
	SCOPE_MODULE = 2,
	SCOPE_PAGES = 4,
	/* A pool's segments are normally left out, since its blocks stand for them. */
	SCOPE_WITH_SEGMENTS = 8,
	SCOPE_ONLY_SEGMENTS = 16,
};

/* What of a moment to look at. */
struct scope {
	int device;   /* or ANY_DEVICE */
	uint32_t pid; /* or 0 */
	uint8_t by;   /* which of the rest count */
	uint8_t source, module, pages;
};

bool scope_holds(const struct model *model, struct scope scope, const struct tally_key *key);

/* Whether it keeps to a pool that lies inside another. */
bool scope_is_nested(struct scope scope);

/* Figures that can be summed over tallies. */
struct amount {
	int64_t bytes, blocks, growth, allocs;
	int64_t change; /* since a baseline */
	float highs[TREND_STEPS];
};

static inline void amount_add(struct amount *sum, const struct amount *more)
{
	sum->bytes += more->bytes;
	sum->blocks += more->blocks;
	sum->growth += more->growth;
	sum->allocs += more->allocs;
	sum->change += more->change;
	for (int i = 0; i < TREND_STEPS; i++)
		sum->highs[i] += more->highs[i];
}

/* One tally's part in a scope: a stack's blocks, or a mapped file. */
struct share {
	uint32_t tally;
	struct tally_key key;
	struct amount amount;
};

struct shares {
	VEC(struct share) all;
};

/*
 * Replaces the list. No byte appears twice: a nested pool is there only if the scope names it, and
 * then with its idle stacks too, since its blocks are gone within a kernel. baseline may be NULL.
 */
void shares_find(struct shares *shares, const struct model *model, const struct moment *moment,
		 const struct moment *baseline, struct scope scope);

void shares_drop_files(struct shares *shares);

/* All that one site, or one stack, holds from one source on one device. */
struct holder {
	uint64_t identity;    /* the same at every moment */
	struct tally_key key; /* of its largest share */
	struct site site;
	struct amount amount;
	int64_t largest; /* the bytes of that share */
};

struct holders {
	VEC(struct holder) all; /* largest first */
};

uint64_t site_identity(struct site_cache *cache, const struct defs *defs,
		       const struct tally_key *key);
uint64_t stack_identity(struct site_cache *cache, const struct defs *defs,
			const struct tally_key *key);

typedef uint64_t identify_fn(struct site_cache *cache, const struct defs *defs,
			     const struct tally_key *key);

/* Sums shares that have one identity. Replaces the list. */
void holders_sum(struct holders *holders, struct site_cache *cache, const struct defs *defs,
		 const struct shares *shares, identify_fn *identify);

/* The same, for one who has an order of their own: they come in none. */
void holders_gather(struct holders *holders, struct site_cache *cache, const struct defs *defs,
		    const struct shares *shares, identify_fn *identify);

/* Both steps, by site. */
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
