/* The figures that an OOM is judged by. For the files of the cause alone. */
#ifndef MEMTOP_ANALYSIS_CAUSE_FACTS_H
#define MEMTOP_ANALYSIS_CAUSE_FACTS_H

#include "analysis/cause.h"
#include "analysis/cause_growth.h"
#include "analysis/gaps.h"
#include "analysis/owners.h"

enum framework {
	FRAMEWORK_RUNTIME, /* the vendor's own, with nothing above it */
	FRAMEWORK_TORCH,
	FRAMEWORK_VLLM,
	FRAMEWORK_MINDSPORE,
	FRAMEWORK_JAX,
	FRAMEWORK_CUPY,
	FRAMEWORK_HOST,
	FRAMEWORK_COUNT,
};

/* They are of the last failure, or of the first if the request recovered. */
struct facts {
	const struct model *model;
	const struct incident *incident;
	const struct standing *standing;
	struct ledger ledger; /* of the first failure */
	enum framework framework;

	bool pool_asks;	     /* the request is standing->pool's */
	bool is_small;	     /* and of the kind that PyTorch keeps in segments of their own */
	bool is_lower_bound; /* so is the shortfall then */
	bool hit_limit;
	int64_t requested; /* 0 for a kill */

	int64_t capacity, free, shortfall; /* each may be UNKNOWN */
	int64_t released;		   /* since the first failure */
	int64_t live;			   /* what the job holds, less what its pools cache */
	int64_t cached;			   /* by all of its pools */
	int64_t idle;	/* the part that pools other than the asking one could release */
	int64_t unseen; /* held by a caching allocator that does not report */
	int64_t outside, outside_modules[MODULE_LIMIT];
	int64_t contexts; /* what the driver takes to serve the job's processes, or 0 */
	int64_t foreign;  /* held by anything that is not the job */
	struct growth growth;
	struct pinners pinners;
	struct holders holders;
	struct owners owners;
};

void facts_find(struct facts *facts, struct site_cache *sites, const struct model *model,
		const struct incident *incident);
void facts_free(struct facts *facts);

/* The module with most bytes outside pools. */
unsigned facts_main_module(const struct facts *facts);

static inline bool facts_on_gpu(const struct facts *facts)
{
	return device_kind(facts->incident->first.device) == DEVICE_KIND_CUDA;
}

/* Whether the pool has more of its cache in empty segments than in pinned ones. */
static inline bool facts_cache_is_idle(const struct facts *facts)
{
	return facts->standing->outline.idle > facts->standing->outline.cached / 2;
}

#endif
