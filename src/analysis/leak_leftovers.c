#include "analysis/leak_leftovers.h"

#include "model/heap.h"
#include "model/names.h"

struct sweep {
	struct leftovers *leftovers;
	const struct model *model;
	struct scope scope;
	uint32_t step, own_step;
};

/* The last that began by then. */
static const struct step *step_at(const struct timeline *timeline, uint64_t time_ns)
{
	size_t low = 0, high = timeline->steps.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (timeline->steps.items[middle].start_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &timeline->steps.items[low - 1] : NULL;
}

static void consider(const struct block *block, void *context)
{
	struct sweep *sweep = context;
	const struct tally_key *key = &sweep->model->tallies.all.items[block->tally].key;
	const struct step *step = step_at(&sweep->model->timeline, block->time_ns);

	if (!step || step->open || block->time_ns > step->end_ns || step->first > sweep->own_step ||
	    (sweep->step && (sweep->step < step->first || sweep->step > step->last)) ||
	    source_info(key->source)->nested || !scope_holds(sweep->model, sweep->scope, key))
		return;
	/* A pool's segment is meant to stay. */
	if (source_info(key->source)->from_driver && ((const struct segment *)block)->claims)
		return;
	*vec_add(&sweep->leftovers->all) = (struct leftover){ *block, step->first };
}

static int compare_leftovers(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	return a->tally != b->tally ? COMPARE(a->tally, b->tally) : COMPARE(a->addr, b->addr);
}

void leftovers_of_steps(struct leftovers *leftovers, const struct model *model, struct scope scope,
			uint32_t step)
{
	leftovers->all.count = 0;
	vec_each(process, &model->processes)
		if (process->progress.pace.step)
			process_each_block(process, consider,
					   &(struct sweep){ leftovers, model, scope, step,
							    process->progress.pace.step });
	vec_sort(&leftovers->all, compare_leftovers);
}

/* values has one for each tally, and is freed. */
static void sum_by_site(struct holders *holders, struct site_cache *sites,
			const struct model *model, struct level *values)
{
	struct shares shares = { 0 };

	for (uint32_t id = 0; id < model->tallies.all.count; id++)
		if (values[id].bytes > 0)
			*vec_add(&shares.all) =
				(struct share){ id,
						model->tallies.all.items[id].key,
						{ values[id].bytes, values[id].blocks } };
	holders_sum(holders, sites, &model->defs, &shares, site_identity);
	vec_free(&shares.all);
	free(values);
}

void leftovers_by_site(struct holders *holders, struct site_cache *sites, const struct model *model,
		       struct scope scope, uint32_t step)
{
	struct level *values = xcalloc(model->tallies.all.count + 1, sizeof(*values));
	struct leftovers leftovers = { 0 };

	leftovers_of_steps(&leftovers, model, scope, step);
	vec_each(leftover, &leftovers.all) {
		values[leftover->block.tally].bytes += leftover->block.size;
		values[leftover->block.tally].blocks +=
			tally_weight(&model->tallies.all.items[leftover->block.tally].key);
	}
	vec_free(&leftovers.all);
	sum_by_site(holders, sites, model, values);
}

void leftovers_span_by_site(struct table *spans, struct site_cache *sites,
			    const struct model *model, struct scope scope)
{
	struct leftovers leftovers = { 0 };

	leftovers_of_steps(&leftovers, model, scope, 0);
	vec_each(leftover, &leftovers.all) {
		const struct tally_key *key = &model->tallies.all.items[leftover->block.tally].key;
		struct step_span *span =
			table_add(spans, site_identity(sites, &model->defs, key), NULL);

		span->first = span->first ? MIN(span->first, leftover->step) : leftover->step;
		span->last = MAX(span->last, timeline_step(&model->timeline, leftover->step)->last);
	}
	vec_free(&leftovers.all);
}

void leftovers_never_freed(struct holders *holders, struct site_cache *sites,
			   const struct model *model, struct scope scope)
{
	struct level *values = xcalloc(model->tallies.all.count + 1, sizeof(*values));

	vec_each(tally, &model->tallies.all)
		if (tally->key.kind == TALLY_BLOCKS && source_is_physical(tally->key.source) &&
		    scope_holds(model, scope, &tally->key))
			values[tally - model->tallies.all.items] = tally_level(tally->left);
	sum_by_site(holders, sites, model, values);
}
