/* Why an OOM happened, and what to try. docs/causes.md has the rules. */
#ifndef MEMTOP_ANALYSIS_CAUSE_H
#define MEMTOP_ANALYSIS_CAUSE_H

#include "analysis/ledger.h"

enum cause_id {
	CAUSE_UNKNOWN,
	CAUSE_LIMIT,
	CAUSE_HUGE_REQUEST,
	CAUSE_GROWTH,
	CAUSE_FRAGMENTATION,
	CAUSE_CACHED_UNUSABLE,
	CAUSE_IDLE_CACHE,
	CAUSE_OUTSIDE_POOL,
	CAUSE_OTHER_PROCESS,
	CAUSE_DOES_NOT_FIT,
	CAUSE_COUNT,
};

const char *cause_name(enum cause_id id);  /* "does_not_fit" */
const char *cause_title(enum cause_id id); /* "Does not fit" */

/* The texts are whole sentences that hold the job's raw text. Wrap them. */
struct cause {
	enum cause_id id;
	enum cause_id second; /* CAUSE_UNKNOWN for none */
	bool is_certain;      /* if not, a figure was missing, and `doubt` says which */

	char *verdict;	     /* "Fragmentation: the PTA pool caches 49.6 GiB, but ..." */
	char *detail;	     /* "212 blocks from infer.py:88 keep 101 segments ...", or NULL */
	char *second_factor; /* "Also, other processes hold 14.0 GiB.", or NULL */
	char *doubt;	     /* or NULL */
	VEC(char *) advice;  /* best first, each to follow "Try: ". It may be empty */

	/* At the last failure, so after a retry has emptied the cache. Each may be UNKNOWN. */
	int64_t shortfall, cached, largest_gap;
	int64_t released;      /* by the job, between the first failure and the last */
	const char *framework; /* whose terms the advice is in, such as "torch_npu" */
};

/* It costs about as much as a list of holders. Look again if the incident's verdict changes. */
void cause_find(struct cause *cause, struct site_cache *sites, const struct model *model,
		const struct incident *incident);
void cause_free(struct cause *cause);

/* A block that was live at an incident. */
struct notable_block {
	struct holder holder; /* its amount is this one block */
	uint64_t addr, age_ns;
	uint32_t pid;
};

/* For an item of incident->evidence.largest or .newest, which are in those orders. */
struct notable_block cause_block(struct site_cache *sites, const struct model *model,
				 const struct incident *incident, const struct block *block);

#endif
