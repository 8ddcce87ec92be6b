#include "model/fold.h"

#include "model/heap.h"

enum fate {
	FATE_IDLE, /* it stays, unless it turns out to be among the coldest */
	FATE_HELD,
	FATE_FOLDED,
};

struct folding {
	struct model *model;
	uint8_t *fates, *process_fates; /* by id */
	uint32_t *new_ids;		/* of tallies */
	uint32_t summary;		/* the process that takes in the folded ones */
};

struct candidate {
	uint64_t worth;
	uint32_t id;
};

struct candidates {
	VEC(struct candidate) all;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->worth != b->worth ? COMPARE(b->worth, a->worth) : COMPARE(b->id, a->id);
}

static void fold_all_but(struct candidates *candidates, uint64_t kept, uint8_t *fates)
{
	vec_sort(&candidates->all, compare_candidates);
	for (uint64_t i = kept; i < candidates->all.count; i++)
		fates[candidates->all.items[i].id] = FATE_FOLDED;
	vec_free(&candidates->all);
}

static void visit_table(struct table *table, struct folding *folding,
			void (*visit)(struct folding *, uint32_t *))
{
	for (struct block *block = NULL; (block = table_next(table, block));)
		visit(folding, &block->tally);
}

static void visit_moment(struct moment *moment, struct folding *folding,
			 void (*visit)(struct folding *, uint32_t *))
{
	vec_each(holding, &moment->holdings)
		visit(folding, &holding->tally);
	vec_each(block, &moment->blocks)
		visit(folding, &block->tally);
}

static void visit_evidence(struct evidence *evidence, struct folding *folding,
			   void (*visit)(struct folding *, uint32_t *))
{
	vec_each(pin, &evidence->pins.all)
		visit(folding, &pin->tally);
	vec_each(block, &evidence->largest)
		visit(folding, &block->tally);
	vec_each(block, &evidence->newest)
		visit(folding, &block->tally);
	vec_each(block, &evidence->departed)
		visit(folding, &block->tally);
}

/* Every place that holds a tally's id, but for the peaks, which are indexed by them. */
static void visit_references(struct folding *folding, void (*visit)(struct folding *, uint32_t *))
{
	struct model *model = folding->model;

	vec_each(process, &model->processes) {
		for (int source = 0; source < SOURCE_COUNT; source++)
			visit_table(&process->blocks[source], folding, visit);
		visit_table(&process->arenas, folding, visit);
		visit_table(&process->segments, folding, visit);
		visit_table(&process->handles, folding, visit);
		visit_table(&process->registered, folding, visit);
	}
	vec_each(incident, &model->incidents) {
		visit_moment(&incident->moment, folding, visit);
		visit_evidence(&incident->evidence, folding, visit);
	}
	vec_each(mark, &model->timeline.marks)
		visit_moment(&mark->moment, folding, visit);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): a visitor. */
static void hold(struct folding *folding, uint32_t *id)
{
	folding->fates[*id] = FATE_HELD;
}

static void renumber(struct folding *folding, uint32_t *id)
{
	*id = folding->new_ids[*id];
}

static void find_held(struct folding *folding)
{
	const struct model *model = folding->model;

	visit_references(folding, hold);
	vec_each(device, &model->devices)
		for (uint32_t id = 0;
		     id < MIN(device->at_peak.values.count, model->tallies.all.count); id++)
			if (device->at_peak.values.items[id].blocks)
				hold(folding, &id);
	for (uint32_t id = 0; id < model->tallies.all.count; id++) {
		const struct tally *tally = &model->tallies.all.items[id];

		if (tally->value.blocks || folding->fates[id] == FATE_HELD)
			folding->fates[id] = folding->process_fates[tally->key.process] = FATE_HELD;
	}
	vec_each(incident, &model->incidents)
		folding->process_fates[incident->first.process] = FATE_HELD;
}

/* A rank that died matters more than the thousand helpers that have ended since. */
static uint64_t worth_of_process(const struct model *model, const struct process *process)
{
	bool used_accelerator = false;

	vec_each(index, &process->usages)
		used_accelerator |= model->usages.items[*index].device != DEVICE_HOST;
	return process->ended_ns / 2 | (uint64_t)used_accelerator << 63;
}

static void choose_processes(struct folding *folding, uint64_t kept)
{
	const struct model *model = folding->model;
	struct candidates ended = { 0 };

	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = &model->processes.items[id];

		if (process->folded)
			folding->summary = id;
		else if (process->ended && !process_is_vacant(process) &&
			 folding->process_fates[id] == FATE_IDLE &&
			 process->info.pid != model->job.pid)
			*vec_add(&ended.all) =
				(struct candidate){ worth_of_process(model, process), id };
	}
	fold_all_but(&ended, kept, folding->process_fates);
}

static void choose_tallies(struct folding *folding, uint64_t kept)
{
	const struct tallies *tallies = &folding->model->tallies;
	struct candidates idle = { 0 };

	for (uint32_t id = 0; id < tallies->all.count; id++) {
		const struct tally *tally = &tallies->all.items[id];
		const struct process *process = model_process(folding->model, tally->key.process);
		/* What was never freed, or only in a teardown, is worth more than what came and
		 * went. */
		bool lasted = tally->left.blocks ||
			      (process && process->ended && tally->climb.stairs.count > 1 &&
			       tally->climb.turn == pace_of(process, tally->key.source)->turn);
		uint64_t worth = tally->trend.step | (uint64_t)lasted << 63;

		if (folding->fates[id] == FATE_HELD)
			continue;
		if (tally->key.kind == TALLY_BLOCKS && tally->key.stack != STACK_OTHER)
			*vec_add(&idle.all) = (struct candidate){ worth, id };
		else if ((tally->key.kind == TALLY_MAPPED_FILE ||
			  tally->key.kind == TALLY_STRANGER) &&
			 (!tally->left.blocks ||
			  folding->process_fates[tally->key.process] == FATE_FOLDED))
			folding->fates[id] = FATE_FOLDED;
	}
	fold_all_but(&idle, kept, folding->fates);
}

static uint32_t new_process(const struct folding *folding, uint32_t id)
{
	return folding->process_fates[id] == FATE_FOLDED ? folding->summary : id;
}

static void fold_processes(struct folding *folding)
{
	struct model *model = folding->model;

	for (uint32_t id = 1; id < model->processes.count; id++) {
		struct process *process = &model->processes.items[id], *summary;

		process->usages.count = process->tallies.count = 0;
		if (folding->process_fates[id] != FATE_FOLDED)
			continue;
		process->info = (struct process_info){ .rank = -1 };
		if (!folding->summary) {
			folding->summary = id;
			process->folded = 1;
			continue;
		}
		summary = &model->processes.items[folding->summary];
		summary->folded++;
		summary->started_ns = MIN(summary->started_ns, process->started_ns);
		summary->ended_ns = MAX(summary->ended_ns, process->ended_ns);
		summary->lost_events += process->lost_events;
		for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
			summary->verdicts[verdict] += process->verdicts[verdict];
		process_vacate(process);
	}
}

static void add_totals(struct totals *to, const struct totals *from)
{
	to->peak_used = MAX(to->peak_used, from->peak_used);
	to->peak_reserved = MAX(to->peak_reserved, from->peak_reserved);
	to->allocs += from->allocs;
	to->frees += from->frees;
}

static void rebuild_usages(struct folding *folding)
{
	struct model *model = folding->model;
	__typeof__(model->usages) old = model->usages;

	memset(&model->usages, 0, sizeof(model->usages));
	vec_each(from, &old) {
		uint32_t process = new_process(folding, from->process);
		struct usage *to = model_add_usage(model, process, from->device);

		if (process != folding->summary) {
			*to = *from;
			continue;
		}
		for (int source = 0; source < SOURCE_COUNT; source++)
			add_totals(&to->sources[source], &from->sources[source]);
	}
	vec_free(&old);
}

static bool keeps_key(const struct folding *folding, const struct tally *tally, uint32_t id)
{
	return folding->fates[id] != FATE_FOLDED &&
	       new_process(folding, tally->key.process) == tally->key.process;
}

/* What is left of a tally that joins another. */
struct remains {
	struct tally_key key;
	struct tally_value left;
	int64_t allocs, frees;
	uint64_t step;
};

static struct remains remains_of(const struct folding *folding, const struct tally *tally,
				 enum fate fate)
{
	struct remains remains = { tally->key, tally->left, tally->allocs, tally->frees,
				   tally->trend.step };

	remains.key.process = new_process(folding, tally->key.process);
	if (fate == FATE_FOLDED)
		remains.key.stack = STACK_OTHER;
	return remains;
}

static void merge_remains(struct model *model, const struct remains *from)
{
	struct tally *to = model_add_tally(model, &from->key);

	to->left.bytes += from->left.bytes;
	to->left.blocks += from->left.blocks;
	to->left.part += from->left.part;
	to->allocs += from->allocs;
	to->frees += from->frees;
	to->trend.step = MAX(to->trend.step, from->step);
}

/* In place, as they are most of the model. Those that stay keep their order, as moments need. */
static void rebuild_tallies(struct folding *folding)
{
	struct model *model = folding->model;
	size_t old_count = model->tallies.all.count;
	VEC(struct remains) merged = { 0 };

	tallies_begin_again(&model->tallies);
	for (uint32_t id = 0; id < old_count; id++) {
		struct tally from = model->tallies.all.items[id], *to;

		if (!keeps_key(folding, &from, id)) {
			if (folding->fates[id] != FATE_FOLDED || from.key.kind == TALLY_BLOCKS)
				*vec_add(&merged) = remains_of(folding, &from, folding->fates[id]);
			vec_free(&from.climb.stairs);
			continue;
		}
		folding->new_ids[id] = model->tallies.all.count;
		to = model_add_tally(model, &from.key);
		to->value = from.value;
		to->left = from.left;
		to->allocs = from.allocs;
		to->frees = from.frees;
		to->trend = from.trend;
		to->climb = from.climb;
	}
	vec_each(remains, &merged)
		merge_remains(model, remains);
	for (uint32_t id = 0; id < model->tallies.all.count; id++)
		tallies_touch(&model->tallies, id);
	vec_free(&merged);
	tallies_shrink(&model->tallies);
}

static void renumber_peak(const struct folding *folding, struct tally_copy *peak, size_t old_count)
{
	struct tally_copy old = *peak;

	*peak = (struct tally_copy){ 0 };
	for (uint32_t id = 0; id < MIN(old.values.count, old_count); id++) {
		if (!old.values.items[id].blocks)
			continue;
		vec_resize(&peak->values, folding->new_ids[id] + 1);
		peak->values.items[folding->new_ids[id]] = old.values.items[id];
	}
	vec_free(&old.values);
}

static void rebuild(struct folding *folding, size_t old_count)
{
	fold_processes(folding);
	rebuild_usages(folding);
	rebuild_tallies(folding);
	visit_references(folding, renumber);
	vec_each(device, &folding->model->devices)
		renumber_peak(folding, &device->at_peak, old_count);
}

void fold(struct model *model, struct process *process, const struct event *event)
{
	size_t old_count = model->tallies.all.count;
	struct folding folding = {
		.model = model,
		.fates = xcalloc(old_count + 1, 1),
		.process_fates = xcalloc(model->processes.count + 1, 1),
		.new_ids = xcalloc(old_count + 1, sizeof(uint32_t)),
	};

	(void)process;
	find_held(&folding);
	choose_processes(&folding, event->aux);
	choose_tallies(&folding, event->size);
	/* In a job that has grown, all may still be held. */
	if (memchr(folding.fates, FATE_FOLDED, old_count) ||
	    memchr(folding.process_fates, FATE_FOLDED, model->processes.count))
		rebuild(&folding, old_count);
	model->folds++;
	free(folding.fates);
	free(folding.process_fates);
	free(folding.new_ids);
}
