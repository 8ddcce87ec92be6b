#include "analysis/cause.h"

#include "analysis/advice.h"
#include "analysis/cause_words.h"
#include "model/names.h"

/* Shares of the device, in thousandths. */
#define HUGE_SHARE 450
#define BYSTANDER_SHARE 200 /* of what is outside pools, or outside the job */
#define LITTLE_SHARE 20	    /* every pool loses so much, and no setting would win it back */
#define TRIFLING_SHARE 8
#define SOME_SHARE 50
#define SURE_SHARE 100 /* of a factor that must outweigh a request of unknown size */
#define MOST_SHARE 600

#define SLIVER_BYTES (2 * MIB) /* what rounding leaves at a segment's end */

static const struct {
	const char *name, *title;
} names[CAUSE_COUNT] = {
	[CAUSE_UNKNOWN] = { "unknown", "Cause unknown" },
	[CAUSE_LIMIT] = { "limit", "A limit" },
	[CAUSE_HUGE_REQUEST] = { "huge_request", "A huge request" },
	[CAUSE_GROWTH] = { "growth", "Growth" },
	[CAUSE_FRAGMENTATION] = { "fragmentation", "Fragmentation" },
	[CAUSE_CACHED_UNUSABLE] = { "cached_unusable", "Unusable cache" },
	[CAUSE_IDLE_CACHE] = { "idle_cache", "Idle cache" },
	[CAUSE_OUTSIDE_POOL] = { "outside_pool", "Outside the pool" },
	[CAUSE_OTHER_PROCESS] = { "other_process", "Another process" },
	[CAUSE_DOES_NOT_FIT] = { "does_not_fit", "Does not fit" },
};

const char *cause_name(enum cause_id id)
{
	return names[id].name;
}

const char *cause_title(enum cause_id id)
{
	return names[id].title;
}

static int64_t share(const struct facts *facts, int thousandths)
{
	int64_t whole = facts->capacity != UNKNOWN ? facts->capacity : facts->live + facts->cached;

	return MAX(CLAMP(whole, 0, MAX_BLOCK_BYTES) * thousandths / 1000, 1);
}

static int64_t at_least(int64_t bytes, int64_t floor)
{
	return bytes >= floor ? bytes : 0;
}

/* Below this, a cache is not what went wrong: the more it is mere rounding, the more it takes. */
static int64_t little_cache(const struct facts *facts)
{
	const struct outline *pool = &facts->standing->outline;
	int64_t loose = pool->idle + facts->standing->idle_elsewhere;

	vec_each(pinner, &facts->pinners.all)
		loose += pinner->pinned;
	if (facts->is_lower_bound || (pool->cached && pool->gap_at_most <= SLIVER_BYTES))
		return share(facts, SURE_SHARE);
	return share(facts, loose >= share(facts, LITTLE_SHARE) ? LITTLE_SHARE : SOME_SHARE);
}

static bool has_unused_gap(const struct facts *facts)
{
	const struct outline *pool = &facts->standing->outline;

	if (!facts->pool_asks || facts->is_small || pool->gap_at_least < facts->requested)
		return false;
	/* Any gap may be too small for a request of unknown size, but a retry unmaps what it can.
	 */
	return !facts->is_lower_bound ||
	       (facts->incident->failures > 1 && facts_cache_is_idle(facts));
}

/* The bytes behind each cause whose rule holds, whether or not they cover the shortfall. */
static void weigh(const struct facts *facts, int64_t bytes[CAUSE_COUNT])
{
	const struct outline *pool = &facts->standing->outline;
	bool is_open_ended = facts->is_lower_bound || incident_is_kill(facts->incident);
	int64_t trifle = share(facts, is_open_ended ? LITTLE_SHARE : TRIFLING_SHARE);

	bytes[CAUSE_GROWTH] = at_least(facts->growth.sure_bytes, is_open_ended ? trifle : 1);
	if (has_unused_gap(facts))
		bytes[CAUSE_CACHED_UNUSABLE] = at_least(pool->cached, trifle);
	else
		bytes[CAUSE_FRAGMENTATION] = at_least(
			pool->cached - (facts->pool_asks ? 0 : pool->idle), little_cache(facts));
	/* Nobody else has a part in reaching a limit, and any rise toward it is worth naming. */
	if (facts->hit_limit) {
		bytes[CAUSE_GROWTH] = facts->growth.bytes;
		return;
	}
	bytes[CAUSE_IDLE_CACHE] = at_least(facts->idle, trifle);
	if (facts->capacity == UNKNOWN)
		return;
	bytes[CAUSE_OUTSIDE_POOL] =
		at_least(facts->outside + facts->contexts, share(facts, BYSTANDER_SHARE));
	bytes[CAUSE_OTHER_PROCESS] = at_least(facts->foreign, share(facts, BYSTANDER_SHARE));
}

static enum cause_id heaviest(const int64_t bytes[CAUSE_COUNT], int64_t floor, enum cause_id but)
{
	enum cause_id best = CAUSE_UNKNOWN;

	for (enum cause_id id = 0; id < CAUSE_COUNT; id++)
		if (id != but && bytes[id] >= MAX(floor, 1) && bytes[id] > bytes[best])
			best = id;
	return best;
}

static bool does_not_fit(const struct facts *facts)
{
	if (facts->capacity == UNKNOWN)
		return false;
	if (incident_is_kill(facts->incident))
		return facts->live >= share(facts, MOST_SHARE);
	/* A pool that does not report may hold nothing but cache. */
	if (facts->unseen >= little_cache(facts) &&
	    (facts->shortfall == UNKNOWN || facts->unseen >= facts->shortfall))
		return false;
	if (facts->shortfall == UNKNOWN)
		return facts->requested > facts->capacity - facts->live;
	return facts->cached < facts->shortfall || facts->cached < little_cache(facts);
}

static enum cause_id judge(const struct facts *facts, const int64_t bytes[CAUSE_COUNT])
{
	/* With no word on free memory, only what covers the whole request is sure to cover. */
	int64_t needed = facts->shortfall == UNKNOWN ? facts->requested : facts->shortfall;
	enum cause_id id = heaviest(bytes, needed, CAUSE_UNKNOWN);

	if (facts->hit_limit)
		return CAUSE_LIMIT;
	if (facts->capacity != UNKNOWN && facts->requested >= share(facts, HUGE_SHARE))
		return CAUSE_HUGE_REQUEST;
	if (!facts->shortfall || !facts->standing->is_known)
		return CAUSE_UNKNOWN;
	if (id != CAUSE_UNKNOWN)
		return id;
	if (facts->growth.bytes >= MAX(needed, share(facts, LITTLE_SHARE)))
		return CAUSE_GROWTH;
	return does_not_fit(facts) ? CAUSE_DOES_NOT_FIT : CAUSE_UNKNOWN;
}

static const char *find_doubt(const struct facts *facts, enum cause_id id)
{
	const struct outline *pool = &facts->standing->outline;

	if (id == CAUSE_UNKNOWN || id == CAUSE_LIMIT || id == CAUSE_HUGE_REQUEST)
		return NULL;
	if (facts->model->lost_events)
		return "Events were lost, so this rests on approximate figures.";
	if (id == CAUSE_GROWTH && facts->growth.sure_bytes < MAX(facts->shortfall, 1))
		return "A model that is being loaded, or one long request, looks the same. Steps "
		       "would tell them apart: call memtop.step().";
	if (id == CAUSE_DOES_NOT_FIT && facts->growth.pass_bytes >= MAX(facts->shortfall, 1))
		return "Activations rose steadily, which was taken for one forward pass. If it was "
		       "many, they leak. Steps would tell: call memtop.step().";
	if (facts->is_lower_bound)
		return "The request came in pieces and its full size is not known. If it was far "
		       "larger, that is the cause.";
	if (incident_is_kill(facts->incident))
		return "The kernel does not say what was asked for, and the figures are of the "
		       "last "
		       "poll.";
	if (id == CAUSE_OTHER_PROCESS && facts->framework != FRAMEWORK_HOST &&
	    facts->ledger.others < facts->foreign / 2)
		return facts->ledger.others == UNKNOWN
			       ? "No list of the device's processes was to be had, so it may also "
				 "be the job's own, taken where memtop cannot see."
			       : "The driver lists no other process with that much, so it may be "
				 "another container's, or the job's own, taken where memtop cannot "
				 "see.";
	if (id == CAUSE_FRAGMENTATION && source_info(facts->standing->pool)->has_no_ranges)
		return "The driver does not say where this pool's blocks lie, so its cache may "
		       "also be another stream's.";
	if (id == CAUSE_FRAGMENTATION && facts->pool_asks && !facts->is_small &&
	    pool->gap_at_most >= facts->requested)
		return "The gaps were not measured exactly, so one may have been large enough.";
	return NULL;
}

static char *sentence(void (*put)(struct buf *, const struct facts *, enum cause_id),
		      const struct facts *facts, enum cause_id id)
{
	struct buf text = { 0 };

	put(&text, facts, id);
	if (text.len)
		return buf_text(&text);
	buf_free(&text);
	return NULL;
}

static const char *framework_name(const struct facts *facts)
{
	static const char *const frameworks[FRAMEWORK_COUNT] = { "acl",	      "torch_npu", "vllm",
								 "mindspore", "jax",	   "cupy",
								 "host" };

	if (facts_on_gpu(facts) && facts->framework <= FRAMEWORK_TORCH)
		return facts->framework == FRAMEWORK_TORCH ? "torch" : "cuda";
	return frameworks[facts->framework];
}

void cause_find(struct cause *cause, struct site_cache *sites, const struct model *model,
		const struct incident *incident)
{
	int64_t bytes[CAUSE_COUNT] = { 0 };
	const struct outline *pool;
	const char *doubt;
	struct facts facts;
	bool has_pool;

	facts_find(&facts, sites, model, incident);
	pool = &facts.standing->outline;
	has_pool = facts.standing->pool != SOURCE_DRIVER;
	weigh(&facts, bytes);
	*cause = (struct cause){
		.id = judge(&facts, bytes),
		.shortfall = facts.shortfall,
		.cached = has_pool ? pool->cached : UNKNOWN,
		.largest_gap = has_pool && pool->gap_at_least == pool->gap_at_most
				       ? pool->gap_at_most
				       : UNKNOWN,
		.released = facts.standing->is_known ? MAX(facts.released, 0) : UNKNOWN,
		.framework = framework_name(&facts),
	};
	if (cause->id != CAUSE_UNKNOWN)
		cause->second = heaviest(bytes, share(&facts, LITTLE_SHARE), cause->id);
	doubt = find_doubt(&facts, cause->id);
	cause->is_certain = cause->id != CAUSE_UNKNOWN && !doubt;
	cause->doubt = doubt ? xstrdup(doubt) : NULL;
	cause->verdict = sentence(words_put_verdict, &facts, cause->id);
	cause->detail = sentence(words_put_detail, &facts, cause->id);
	if (cause->second != CAUSE_UNKNOWN)
		cause->second_factor = sentence(words_put_second_factor, &facts, cause->second);
	advice_add(cause, &facts);
	facts_free(&facts);
}

void cause_free(struct cause *cause)
{
	free(cause->verdict);
	free(cause->detail);
	free(cause->second_factor);
	free(cause->doubt);
	vec_each(text, &cause->advice)
		free(*text);
	vec_free(&cause->advice);
	*cause = (struct cause){ 0 };
}

struct notable_block cause_block(struct site_cache *sites, const struct model *model,
				 const struct incident *incident, const struct block *block)
{
	const struct tally_key *key = &model->tallies.all.items[block->tally].key;
	const struct process *process = model_process(model, key->process);

	return (struct notable_block){
		.holder = { site_identity(sites, &model->defs, key),
			    *key,
			    site_of(sites, &model->defs, key->stack),
			    { block->size, 1 },
			    block->size },
		.addr = block->addr,
		.age_ns = incident->first.time_ns - MIN(block->time_ns, incident->first.time_ns),
		.pid = process ? process->info.pid : 0,
	};
}
