#include "model/evidence.h"

#include "model/model.h"
#include "model/names.h"

#define MAX_DEPARTED 4096
/* A study takes about 0.1 µs a block, so this keeps studies to a hundredth of the time. */
#define REST_NS_PER_BLOCK (10 * MICROSECOND)
#define FAILURES_AT_ONCE 8 /* so many threads or ranks may fail together, and all be studied */
#define PROMPT_FAILURES 16 /* past these, a request is no retry but a loop */

static const struct tally_key *key_of(const struct model *model, const struct block *block)
{
	return &model->tallies.all.items[block->tally].key;
}

static int64_t live_blocks(const struct incident *incident)
{
	int64_t count = 0;

	for (int source = 0; source < SOURCE_COUNT; source++)
		count += incident->usage.sources[source].allocs -
			 incident->usage.sources[source].frees;
	return count;
}

/* The counts include what ended processes left behind, so the tables have the last word. */
static uint64_t rest_ns(const struct model *model, const struct incident *incident)
{
	size_t count = 0;

	vec_each(process, &model->processes) {
		count += process->segments.count + process->handles.count;
		for (int source = 0; source < SOURCE_COUNT; source++)
			count += process->blocks[source].count;
	}
	return MIN(count, (uint64_t)MAX(live_blocks(incident), 0)) * REST_NS_PER_BLOCK;
}

/* One that has failed does not wait for those that recovered. */
static bool is_affordable(const struct model *model, const struct incident *incident,
			  bool has_failed)
{
	uint64_t allowed = has_failed ? FAILURES_AT_ONCE : 1, found = 0;
	uint64_t window_ns = rest_ns(model, incident) * allowed;

	vec_each(other, &model->incidents) {
		if (!other->evidence.studied_ns ||
		    (other == incident && (has_failed || incident->failures < PROMPT_FAILURES)) ||
		    (has_failed && other->verdict == VERDICT_RECOVERED))
			continue;
		found += model->time_ns + 1 - other->evidence.studied_ns < window_ns;
	}
	return found < allowed;
}

static void add_elsewhere(struct standing *standing, const struct process *process, unsigned source,
			  const struct outline *outline)
{
	standing->cached_elsewhere += outline->cached;
	standing->idle_elsewhere += outline->idle;
	if (outline->idle <= standing->idlest_bytes)
		return;
	standing->idlest_bytes = outline->idle;
	standing->idlest_pid = process->info.pid;
	standing->idlest_source = source;
}

/* A workspace is one buffer and has no gaps. Of the others, a process has hardly ever two. */
static unsigned main_pool(const struct outline outlines[SOURCE_COUNT])
{
	unsigned best = SOURCE_DRIVER;

	for (unsigned source = 0; source < SOURCE_COUNT; source++)
		if (!source_info(source)->fills_ranges &&
		    outlines[source].used + outlines[source].cached >
			    outlines[best].used + outlines[best].cached)
			best = source;
	return best;
}

/* Where the blocks of such a pool lie is the driver's secret, so any of its cache may be a gap. */
static struct outline outline_of_totals(const struct totals *totals)
{
	int64_t cached = MAX(totals->reserved - totals->used, 0);

	return (struct outline){ totals->used, cached, totals->used ? 0 : cached, 0, cached };
}

static struct standing find_standing(const struct model *model, const struct event *failure)
{
	const struct usage *usage = &model_device(model, failure->device)->usage;
	int64_t driver = usage->sources[SOURCE_DRIVER].used;
	struct standing standing = { true, driver - usage->pieces, usage->pieces,
				     driver - usage->in_pools - usage->fresh };

	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = model_process(model, id);
		const struct usage *own = model_usage(model, id, failure->device);
		struct outline outlines[SOURCE_COUNT];

		if (process->ended || !own)
			continue;
		outlines_find(outlines, process, failure->device);
		for (unsigned source = 0; source < SOURCE_COUNT; source++)
			if (source_info(source)->has_no_ranges)
				outlines[source] = outline_of_totals(&own->sources[source]);
		if (id == failure->process) {
			standing.pool = main_pool(outlines);
			standing.outline = outlines[standing.pool];
		}
		for (unsigned source = 0; source < SOURCE_COUNT; source++)
			if (id != failure->process || source != standing.pool)
				add_elsewhere(&standing, process, source, &outlines[source]);
	}
	return standing;
}

static void measure_gaps(const struct model *model, struct incident *incident)
{
	struct evidence *evidence = &incident->evidence;
	struct outline *outline = &evidence->last.outline;
	struct carving carving = { 0 };

	if (evidence->last.pool == SOURCE_DRIVER || source_info(evidence->last.pool)->has_no_ranges)
		return;
	carving_find(&carving, model,
		     (struct pool_name){ incident->first.process, incident->first.device,
					 evidence->last.pool },
		     evidence->last_ns);
	/* Whoever emptied the cache since then took the empty segments away. */
	outline->gap_at_most =
		MIN(outline->gap_at_most, MAX(carving.largest_gap, outline->gap_at_least));
	if (!evidence->gaps_have_grown)
		outline->gap_at_least = outline->gap_at_most;
	evidence->pins.all.count = 0;
	for (size_t i = 0; i < MIN(carving.pins.all.count, MAX_PINS); i++)
		*vec_add(&evidence->pins.all) = carving.pins.all.items[i];
	carving_free(&carving);
}

int evidence_compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->tally != b->tally ? COMPARE(a->tally, b->tally) : COMPARE(a->addr, b->addr);
}

/* Both orders are total: a table's own depends on its history, which a keyframe does not keep. */
static bool is_newer(const struct block *a, const struct block *b)
{
	return a->time_ns != b->time_ns ? a->time_ns > b->time_ns
					: evidence_compare_blocks(a, b) > 0;
}

static bool is_larger(const struct block *a, const struct block *b)
{
	return a->size != b->size ? a->size > b->size : is_newer(a, b);
}

/* best has room for NOTABLE_BLOCKS. */
static void rank(struct block *best, size_t *count, const struct block *block,
		 bool (*precedes)(const struct block *, const struct block *))
{
	size_t at = *count;

	for (; at && precedes(block, &best[at - 1]); at--)
		if (at < NOTABLE_BLOCKS)
			best[at] = best[at - 1];
	if (at < NOTABLE_BLOCKS)
		best[at] = *block;
	*count = MIN(*count + 1, NOTABLE_BLOCKS);
}

struct freezing {
	const struct model *model;
	struct incident *incident;
	bool keeps_all;
};

static void freeze(const struct freezing *freezing, const struct block *block, bool is_settled)
{
	struct incident *incident = freezing->incident;
	struct evidence *evidence = &incident->evidence;
	const struct tally_key *key = key_of(freezing->model, block);

	if (key->device != incident->first.device || block->time_ns > incident->first.time_ns)
		return;
	if (freezing->keeps_all)
		*vec_add(&incident->moment.blocks) = *block;
	if (!is_settled || source_info(key->source)->nested)
		return;
	if (source_info(key->source)->from_driver) {
		const struct holding *holding = moment_find(&incident->moment, block->tally);

		if (!holding || holding->value.part)
			return;
	}
	rank(evidence->largest.items, &evidence->largest.count, block, is_larger);
	rank(evidence->newest.items, &evidence->newest.count, block, is_newer);
}

static void freeze_live(const struct block *block, void *context)
{
	const struct freezing *freezing = context;
	const struct process *process =
		model_process(freezing->model, key_of(freezing->model, block)->process);
	const struct segment *handle = NULL;

	if (key_of(freezing->model, block)->source == SOURCE_DRIVER)
		handle = table_find(&process->handles, block->addr);
	freeze(freezing, block, !handle || handle->state != SEGMENT_PIECE);
}

static void freeze_blocks(const struct model *model, struct incident *incident)
{
	struct evidence *evidence = &incident->evidence;
	struct freezing freezing = { model, incident };
	int64_t count = 0;

	vec_each(holding, &incident->moment.holdings)
		if (model->tallies.all.items[holding->tally].key.device == incident->first.device)
			count += holding->value.blocks;
	freezing.keeps_all = count <= MAX_FROZEN_BLOCKS;
	vec_resize(&evidence->largest, NOTABLE_BLOCKS);
	vec_resize(&evidence->newest, NOTABLE_BLOCKS);
	evidence->largest.count = evidence->newest.count = 0;
	for (uint32_t id = 1; id < model->processes.count; id++)
		if (model_usage(model, id, incident->first.device))
			process_each_block(model_process(model, id), freeze_live, &freezing);
	vec_each(block, &evidence->departed)
		freeze(&freezing, block, true);
	vec_sort(&incident->moment.blocks, evidence_compare_blocks);
}

void evidence_close(struct evidence *evidence)
{
	evidence->awaits_blocks = evidence->awaits_gaps = false;
	vec_free(&evidence->departed);
}

static void study(const struct model *model, struct incident *incident)
{
	struct evidence *evidence = &incident->evidence;

	if (evidence->awaits_blocks)
		freeze_blocks(model, incident);
	if (evidence->awaits_gaps)
		measure_gaps(model, incident);
	evidence->studied_ns = model->time_ns + 1;
	evidence_close(evidence);
}

void evidence_note_failure(struct model *model, struct incident *incident)
{
	struct evidence *evidence = &incident->evidence;
	bool is_first = !evidence->first.is_known;
	bool is_news = is_first || model->events > evidence->last_events + 1;

	evidence->last_events = model->events;
	if (!is_news)
		return;
	evidence->last = find_standing(model, &incident->first);
	evidence->last_ns = model->time_ns;
	evidence->awaits_blocks |= is_first && !incident->moment.blocks.count;
	evidence->awaits_gaps = true;
	evidence->gaps_have_grown = false;
	if (is_affordable(model, incident, false))
		study(model, incident);
	else if (incident->verdict != VERDICT_OPEN)
		evidence_close(evidence);
	if (is_first)
		evidence->first = evidence->last;
}

void evidence_complete(struct model *model, struct incident *incident)
{
	if (!incident->evidence.awaits_blocks && !incident->evidence.awaits_gaps)
		return;
	if (is_affordable(model, incident, true))
		study(model, incident);
	evidence_close(&incident->evidence);
}

void evidence_note_departure(struct model *model, const struct block *block, uint32_t tid)
{
	const struct tally_key *key = key_of(model, block);
	size_t open = model->verdicts[VERDICT_OPEN];

	for (size_t i = model->incidents.count; open && i-- > 0;) {
		struct incident *incident = &model->incidents.items[i];
		struct evidence *evidence = &incident->evidence;
		bool is_its_pool = key->process == incident->first.process &&
				   key->source == evidence->last.pool;

		open -= incident->verdict == VERDICT_OPEN;
		if (incident->verdict != VERDICT_OPEN || key->device != incident->first.device)
			continue;
		/* A thread that frees a tensor has left the allocator, and is unwinding. */
		if ((is_its_pool && tid && tid == incident->first.tid) ||
		    evidence->departed.count >= MAX_DEPARTED)
			evidence_complete(model, incident);
		evidence->gaps_have_grown |= is_its_pool;
		if (evidence->awaits_blocks && block->time_ns <= incident->first.time_ns)
			*vec_add(&evidence->departed) = *block;
	}
}

void evidence_free(struct evidence *evidence)
{
	vec_free(&evidence->pins.all);
	vec_free(&evidence->largest);
	vec_free(&evidence->newest);
	vec_free(&evidence->departed);
}
