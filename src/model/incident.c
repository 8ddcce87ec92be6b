#include "model/incident.h"

#include "model/model.h"

#define MAX_FROZEN_BLOCKS 20000 /* copying more at every failure would hold up the drain */
#define FIRST_FAILURES_KEPT 16	/* the first OOM is often the cause of the later ones */

static bool is_over_limit(const struct model *model)
{
	size_t holdings = 0;

	vec_each(incident, &model->incidents)
		holdings += incident->moment.holdings.count + incident->moment.blocks.count;
	return model->incidents.count >= MAX_INCIDENTS || holdings > MAX_FROZEN_HOLDINGS;
}

static struct incident *least_missed(const struct model *model)
{
	vec_each(incident, &model->incidents)
		if (incident->verdict == VERDICT_RECOVERED)
			return incident;
	for (size_t i = MIN(FIRST_FAILURES_KEPT, model->incidents.count / 2);
	     i < model->incidents.count; i++)
		if (model->incidents.items[i].verdict == VERDICT_FAILED)
			return &model->incidents.items[i];
	return NULL;
}

struct freezing {
	const struct model *model;
	struct incident *incident;
};

static void freeze_block(const struct block *block, void *context)
{
	struct freezing *freezing = context;

	if (freezing->model->tallies.all.items[block->tally].key.device ==
	    freezing->incident->first.device)
		*vec_add(&freezing->incident->moment.blocks) = *block;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->tally != b->tally ? COMPARE(a->tally, b->tally) : COMPARE(a->addr, b->addr);
}

static void freeze_blocks(const struct model *model, struct incident *incident)
{
	int64_t count = 0;

	vec_each(holding, &incident->moment.holdings)
		if (model->tallies.all.items[holding->tally].key.device == incident->first.device)
			count += holding->value.blocks;
	if (count > MAX_FROZEN_BLOCKS)
		return;
	for (uint32_t id = 1; id < model->processes.count; id++)
		if (model_usage(model, id, incident->first.device))
			process_each_block(model_process(model, id), freeze_block,
					   &(struct freezing){ model, incident });
	/* A table's order depends on its history, which a keyframe does not keep. */
	vec_sort(&incident->moment.blocks, compare_blocks);
}

struct incident *incident_open(struct model *model, const struct event *failure)
{
	struct incident *incident;

	while (is_over_limit(model) && (incident = least_missed(model))) {
		moment_free(&incident->moment);
		vec_remove(&model->incidents, incident - model->incidents.items);
	}
	incident = vec_add(&model->incidents);
	model->verdicts[VERDICT_OPEN]++;
	model_process(model, failure->process)->verdicts[VERDICT_OPEN]++;
	incident->number = model_incident_count(model);
	incident->first = *failure;
	incident->first.time_ns = model->time_ns;
	incident->requested = failure->size;
	incident->usage = model_device(model, failure->device)->usage;
	moment_take_now(&incident->moment, model);
	freeze_blocks(model, incident);
	return incident;
}

void incident_forget_piece(struct incident *incident, const struct block *piece)
{
	struct moment *moment = &incident->moment;
	struct holding *holding = moment_find(moment, piece->tally);
	const struct block *frozen = NULL;

	if (!holding)
		return;
	if (moment->blocks.count)
		frozen = bsearch(piece, moment->blocks.items, moment->blocks.count, sizeof(*piece),
				 compare_blocks);
	if (frozen)
		vec_remove(&moment->blocks, frozen - moment->blocks.items);
	holding->value.bytes -= piece->size;
	holding->value.blocks--;
	incident->usage.sources[SOURCE_DRIVER].used -= piece->size;
	incident->usage.sources[SOURCE_DRIVER].reserved -= piece->size;
	incident->usage.pieces -= piece->size;
}

void incident_judge(struct model *model, struct incident *incident, enum verdict verdict)
{
	struct process *process = model_process(model, incident->first.process);

	process->verdicts[incident->verdict]--;
	process->verdicts[verdict]++;
	model->verdicts[incident->verdict]--;
	model->verdicts[verdict]++;
	incident->verdict = verdict;
	if (verdict == VERDICT_RECOVERED)
		vec_free(&incident->moment.blocks);
}
