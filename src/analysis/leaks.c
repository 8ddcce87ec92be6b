#include "analysis/leaks.h"

#include "analysis/leak_rule.h"
#include "analysis/owners.h"
#include "analysis/when.h"
#include "model/heap.h"
#include "model/names.h"
#include "util/sort.h"
#include "util/text.h"

#define MIN_GAIN_BYTES (64 * KIB)
/* How long a rise may last and still be something else. */
#define ONE_BURST_NS SECOND
#define ONE_PASS_NS (30 * SECOND)
#define ONE_BUFFER_NS (60 * SECOND)
#define ONE_REQUEST_NS (600 * SECOND)
#define ONE_LOAD_NS (1800 * SECOND)
#define LOADING_BYTES_PER_S (512.0 * MIB)
#define MIN_DRAIN_FALLS 4
#define SURE_DEVIATIONS 4
#define MAX_RATE 0x1p60

struct entry {
	uint64_t identity;
	struct flight flight;
};

/* One site in one process. */
struct dossier {
	uint64_t identity, now_ns;
	size_t first, count; /* of its flights */
	bool has_ended, rises;
	struct rise rise;
};

struct inquiry {
	struct climbs climbs;
	uint64_t now_ns;
	uint32_t withheld;
	size_t stairs;
	VEC(struct flight) flights;
	VEC(struct dossier) dossiers; /* by site */
};

struct search {
	struct leaks *leaks;
	struct site_cache *sites;
	const struct model *model;
	const struct climbs *climbs;
	uint64_t now_ns;
	bool takes_any_growth;
	struct owner_cache owners;
	VEC(const struct ascent *) draining;
};

static struct sort_keys by_site_and_process(const void *item, void *context)
{
	const struct entry *entry = item;

	(void)context;
	return (struct sort_keys){ { entry->identity, entry->flight.ascent->key.process } };
}

static bool has_ended(uint64_t now_ns, const struct process *process)
{
	return process->ended && process->ended_ns <= now_ns;
}

static bool is_about(double bytes, int64_t gained)
{
	return bytes >= (double)gained / 2 && bytes <= (double)gained * 2;
}

/* A full buffer whose entries are replaced from another line rises there, and falls here. */
static bool is_moving_house(const struct search *search, const struct tally_key *key,
			    const struct rise *rise)
{
	uint64_t span_ns = rise->until_ns - rise->since_ns;
	double total = 0;

	vec_each(draining, &search->draining) {
		const struct ascent *ascent = *draining;
		const struct climb_past *past = &ascent->past;
		double drained;

		if (ascent->key.process != key->process || ascent->key.device != key->device ||
		    source_is_heap(ascent->key.source) != source_is_heap(key->source) ||
		    past->drain_since_ns > rise->since_ns + span_ns / 2 ||
		    past->drain_until_ns < rise->until_ns - span_ns / 4)
			continue;
		drained = (double)past->drain_bytes * (double)span_ns /
			  (double)MAX(MAX(past->drain_until_ns - past->drain_since_ns, span_ns), 1);
		if (is_about(drained, rise->gained))
			return true;
		total += drained;
	}
	return is_about(total, rise->gained);
}

static bool is_owned_by(struct search *search, const struct tally_key *key, const char *owner)
{
	return strcmp(owner_of(&search->owners, search->model, key), owner) == 0;
}

static bool is_of_a_pass(struct search *search, const struct tally_key *key)
{
	return is_owned_by(search, key, "activations") || is_owned_by(search, key, "kv_cache");
}

/* Layer after layer is a steady rise too. A loop shows by its batches, gradients and the like. */
static bool may_be_one_pass(struct search *search, const struct tally_key *key,
			    const struct rise *rise)
{
	const struct process *process = model_process(search->model, key->process);

	if (!is_of_a_pass(search, key))
		return false;
	if (has_ended(search->now_ns, process))
		return process->verdicts[VERDICT_FAILED];
	vec_each(ascent, &search->climbs->all)
		if (ascent->key.process == key->process && source_is_pool(ascent->key.source) &&
		    !source_is_heap(ascent->key.source) &&
		    ascent->past.changed_ns >
			    rise->since_ns + (rise->until_ns - rise->since_ns) / 2 &&
		    !is_of_a_pass(search, &ascent->key) &&
		    !is_owned_by(search, &ascent->key, "workspace"))
			return false;
	return true;
}

/* Nothing else is going on, and it is as fast as a disk or says what it is. */
static bool may_be_loading(const struct search *search, const struct tally_key *key,
			   const struct rise *rise)
{
	const struct defs *defs = &search->model->defs;
	const struct frame *frame =
		defs_frame(defs, site_of(search->sites, defs, key->stack).frame);

	return !rise->is_in_loop && (rise->bytes_per_s >= LOADING_BYTES_PER_S ||
				     text_starts_with(defs_string(defs, frame->function), "load"));
}

/* A large package fills the heap for seconds, module by module. */
static bool is_an_import(const struct search *search, const struct tally_key *key)
{
	const struct defs *defs = &search->model->defs;
	struct trace trace = defs_trace(defs, defs_stack(defs, key->stack).python);

	for (size_t i = 0; source_is_heap(key->source) && i < trace.depth; i++)
		if (text_starts_with(defs_string(defs, defs_frame(defs, trace.frames[i])->file),
				     "<frozen importlib"))
			return true;
	return false;
}

static bool is_too_brief(struct search *search, const struct tally_key *key,
			 const struct rise *rise)
{
	uint64_t span_ns = rise->until_ns - rise->since_ns;

	if (!rise->steps && is_owned_by(search, key, "weights"))
		return span_ns < ONE_LOAD_NS;
	if (search->takes_any_growth)
		return false;
	if (rise->is_regrown && is_of_a_pass(search, key))
		return span_ns < ONE_REQUEST_NS;
	if (rise->steps)
		return false;
	if (may_be_loading(search, key, rise) || is_an_import(search, key))
		return span_ns < ONE_LOAD_NS;
	if (rise->is_regrown)
		return span_ns < ONE_BUFFER_NS;
	return span_ns < ONE_BURST_NS ||
	       (span_ns < ONE_PASS_NS && may_be_one_pass(search, key, rise));
}

/* A sample rises in blocks of up to HEAP_SAMPLE_BYTES, and a few of those in a row are chance. */
static bool may_be_chance(const struct flight *flights, size_t count, const struct rise *rise)
{
	double variance = 0;

	for (const struct flight *flight = flights; flight < flights + count; flight++)
		if (tally_weight(&flight->ascent->key) > 1)
			variance += (double)flight->ascent->past.highest * HEAP_SAMPLE_BYTES;
	return (double)rise->gained * (double)rise->gained <
	       SURE_DEVIATIONS * SURE_DEVIATIONS * variance;
}

static bool counts(struct search *search, const struct tally_key *key, const struct rise *rise)
{
	return rise->gained >= MIN_GAIN_BYTES && (search->takes_any_growth || !rise->is_familiar) &&
	       !is_too_brief(search, key, rise) && !is_moving_house(search, key, rise);
}

static struct leak describe(const struct search *search, uint64_t identity,
			    const struct flight *flights, size_t count, const struct rise *rise)
{
	const struct tally_key *key = &flights[rise->steepest].ascent->key;
	struct leak leak = {
		.holder = { identity, *key,
			    site_of(search->sites, &search->model->defs, key->stack),
			    .largest = rise->gained },
		.gained = rise->gained,
		.bytes_per_step =
			rise->steps ? (int64_t)(CLAMP(rise->bytes_per_step, 0, MAX_RATE) + 0.5)
				    : UNKNOWN,
		.bytes_per_s = CLAMP(rise->bytes_per_s, 0, MAX_RATE),
		.since_ns = rise->since_ns,
		.until_ns = rise->until_ns,
		.steps = rise->steps,
		.processes = 1,
	};

	for (size_t i = 0; i < count; i++) {
		const struct stair *top = &flights[i].stairs[flights[i].ascent->stair_count - 1];

		leak.holder.amount.bytes += top->bytes;
		leak.holder.amount.blocks += top->blocks;
	}
	return leak;
}

static bool was_over_well_before(const struct leak *leak, const struct leak *other)
{
	return leak->has_ended &&
	       leak->until_ns < other->until_ns - (other->until_ns - other->since_ns) / 4;
}

/* A process that went on after another had ended stands for both. */
static void add_leak(struct leaks *leaks, const struct leak *more)
{
	struct leak *sum = leaks->all.count ? &leaks->all.items[leaks->all.count - 1] : NULL;

	if (!sum || sum->holder.identity != more->holder.identity) {
		*vec_add(&leaks->all) = *more;
		return;
	}
	if (was_over_well_before(more, sum))
		return;
	if (was_over_well_before(sum, more)) {
		*sum = *more;
		return;
	}
	if (more->gained > sum->holder.largest) {
		sum->holder.key = more->holder.key;
		sum->holder.largest = more->gained;
	}
	amount_add(&sum->holder.amount, &more->holder.amount);
	sum->gained += more->gained;
	sum->bytes_per_step =
		sum->steps && more->steps ? sum->bytes_per_step + more->bytes_per_step : UNKNOWN;
	sum->steps = sum->steps && more->steps ? MAX(sum->steps, more->steps) : 0;
	sum->bytes_per_s = MIN(sum->bytes_per_s + more->bytes_per_s, MAX_RATE);
	sum->since_ns = MIN(sum->since_ns, more->since_ns);
	sum->until_ns = MAX(sum->until_ns, more->until_ns);
	sum->processes++;
	sum->has_ended &= more->has_ended;
}

/* Most sites of a large job hold little. No rise is put at twice the height of its stairs. */
static bool is_too_low(const struct flight *flights, size_t count)
{
	double height = 0;

	for (const struct flight *flight = flights; flight < flights + count; flight++) {
		int64_t highest = 0;

		for (uint32_t i = 0; i < flight->ascent->stair_count; i++)
			highest = MAX(highest, flight->stairs[i].bytes);
		height += (double)highest;
	}
	return 2 * height < MIN_GAIN_BYTES;
}

/* Of the flights from that one on. */
static void add_dossier(struct inquiry *inquiry, const struct model *model, uint64_t identity,
			size_t first)
{
	const struct flight *flights = &inquiry->flights.items[first];
	struct dossier dossier = { identity, 0, first, inquiry->flights.count - first,
				   has_ended(inquiry->now_ns,
					     model_process(model, flights->ascent->key.process)) };

	if (is_too_low(flights, dossier.count)) {
		inquiry->flights.count = first;
		return;
	}
	for (size_t i = 0; i < dossier.count; i++) {
		/* When the teardown got to it. */
		dossier.now_ns = dossier.has_ended
					 ? MAX(dossier.now_ns, flights[i].ascent->past.changed_ns)
					 : inquiry->now_ns;
		inquiry->stairs += flights[i].ascent->stair_count;
	}
	*vec_add(&inquiry->dossiers) = dossier;
}

static void add_dossiers(struct inquiry *inquiry, struct site_cache *sites,
			 const struct model *model, struct scope scope)
{
	const struct stair *stairs = inquiry->climbs.stairs.items;
	VEC(struct entry) entries = { 0 };
	size_t first = 0;

	vec_each(ascent, &inquiry->climbs.all) {
		if (scope_holds(model, scope, &ascent->key) &&
		    !model_process(model, ascent->key.process)->lost_events)
			*vec_add(&entries) = (struct entry){
				site_identity(sites, &model->defs, &ascent->key),
				{ ascent, stairs },
			};
		stairs += ascent->stair_count;
	}
	vec_sort_by_keys(&entries, by_site_and_process);
	vec_each(entry, &entries) {
		*vec_add(&inquiry->flights) = entry->flight;
		if (entry + 1 < entries.items + entries.count &&
		    entry[1].identity == entry->identity &&
		    entry[1].flight.ascent->key.process == entry->flight.ascent->key.process)
			continue;
		add_dossier(inquiry, model, entry->identity, first);
		first = inquiry->flights.count;
	}
	vec_free(&entries);
}

struct inquiry *inquiry_open(struct site_cache *sites, const struct model *model,
			     const struct moment *moment, struct scope scope)
{
	struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));
	bool is_frozen = moment && moment->climbs.are_kept;

	if (is_frozen)
		climbs_copy(&inquiry->climbs, &moment->climbs);
	else
		climbs_take(&inquiry->climbs, model, true);
	inquiry->now_ns = is_frozen ? moment->time_ns : model->time_ns;
	vec_each(process, &model->processes)
		inquiry->withheld +=
			process->lost_events && (!scope.pid || scope.pid == process->info.pid);
	add_dossiers(inquiry, sites, model, scope);
	return inquiry;
}

size_t inquiry_stairs(const struct inquiry *inquiry)
{
	return inquiry->stairs;
}

size_t inquiry_tallies(const struct inquiry *inquiry)
{
	return inquiry->climbs.all.count;
}

void inquiry_weigh(struct inquiry *inquiry)
{
	vec_each(dossier, &inquiry->dossiers) {
		const struct flight *flights = &inquiry->flights.items[dossier->first];

		dossier->rises =
			rise_find(&dossier->rise, flights, dossier->count, dossier->now_ns) &&
			!may_be_chance(flights, dossier->count, &dossier->rise);
	}
}

void inquiry_free(struct inquiry *inquiry)
{
	climbs_free(&inquiry->climbs);
	vec_free(&inquiry->flights);
	vec_free(&inquiry->dossiers);
	free(inquiry);
}

static void judge_all(struct search search, struct inquiry *inquiry)
{
	search.climbs = &inquiry->climbs;
	search.now_ns = inquiry->now_ns;
	search.leaks->all.count = 0;
	search.leaks->withheld = inquiry->withheld;
	vec_each(ascent, &inquiry->climbs.all)
		if (ascent->past.drain_falls >= MIN_DRAIN_FALLS)
			*vec_add(&search.draining) = ascent;
	vec_each(dossier, &inquiry->dossiers) {
		const struct flight *flights = &inquiry->flights.items[dossier->first];
		const struct rise *rise = &dossier->rise;
		struct leak leak;

		if (!dossier->rises || !counts(&search, &flights[rise->steepest].ascent->key, rise))
			continue;
		leak = describe(&search, dossier->identity, flights, dossier->count, rise);
		leak.has_ended = dossier->has_ended;
		add_leak(search.leaks, &leak);
	}
	vec_free(&search.draining);
	owner_cache_free(&search.owners);
	inquiry_free(inquiry);
}

static int compare_rates(const void *left, const void *right)
{
	const struct leak *a = left, *b = right;

	return a->bytes_per_s != b->bytes_per_s ? COMPARE(b->bytes_per_s, a->bytes_per_s)
						: COMPARE(a->holder.identity, b->holder.identity);
}

static int compare_steps(const void *left, const void *right)
{
	const struct leak *a = left, *b = right;

	return a->bytes_per_step != b->bytes_per_step
		       ? COMPARE(b->bytes_per_step, a->bytes_per_step)
		       : compare_rates(a, b);
}

static int compare_gains(const void *left, const void *right)
{
	const struct leak *a = left, *b = right;

	return a->gained != b->gained ? COMPARE(b->gained, a->gained) : compare_rates(a, b);
}

void inquiry_conclude(struct inquiry *inquiry, struct leaks *leaks, struct site_cache *sites,
		      const struct model *model)
{
	bool all_have_steps = true;

	judge_all((struct search){ leaks, sites, model }, inquiry);
	vec_each(leak, &leaks->all)
		all_have_steps &= leak->steps != 0;
	vec_sort(&leaks->all, all_have_steps ? compare_steps : compare_rates);
}

void leaks_find(struct leaks *leaks, struct site_cache *sites, const struct model *model,
		const struct moment *moment, struct scope scope)
{
	struct inquiry *inquiry = inquiry_open(sites, model, moment, scope);

	inquiry_weigh(inquiry);
	inquiry_conclude(inquiry, leaks, sites, model);
}

void leaks_find_in_run(struct leaks *leaks, struct site_cache *sites, const struct model *model,
		       struct scope scope)
{
	const struct incident *last = last_failed_incident(model);

	leaks_find(leaks, sites, model, NULL, scope);
	if (!leaks->all.count && last)
		leaks_find(leaks, sites, model, &last->moment, scope);
}

void leaks_find_growth(struct leaks *leaks, struct site_cache *sites, const struct model *model,
		       const struct moment *moment, struct scope scope)
{
	struct inquiry *inquiry;

	/* An older recording's incident has no staircases, and the latest say nothing about it. */
	if (moment && !moment->climbs.are_kept && moment->time_ns != model->time_ns) {
		leaks->all.count = leaks->withheld = 0;
		return;
	}
	inquiry = inquiry_open(sites, model, moment, scope);
	inquiry_weigh(inquiry);
	judge_all((struct search){ leaks, sites, model, .takes_any_growth = true }, inquiry);
	vec_sort(&leaks->all, compare_gains);
}

bool leaks_could_show(const struct model *model)
{
	vec_each(process, &model->processes) {
		const struct pace *pace = &process->progress.pace;

		if (pace->step > MIN_STEPS + 1 ||
		    MAX(pace->worked_ns, process->progress.heap_pace.worked_ns) >
			    process->started_ns + (pace->step ? LONG_STEP_NS : ONE_BURST_NS))
			return true;
	}
	return false;
}

const struct leak *leaks_at_site(const struct leaks *leaks, uint64_t identity)
{
	vec_each(leak, &leaks->all)
		if (leak->holder.identity == identity)
			return leak;
	return NULL;
}

void leaks_free(struct leaks *leaks)
{
	vec_free(&leaks->all);
}
