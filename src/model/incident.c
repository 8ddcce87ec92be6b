#include "model/incident.h"

#include "model/model.h"

#define FIRST_FAILURES_KEPT 16 /* the first OOM is often the cause of the later ones */

static bool is_over_limit(const struct model *model)
{
	size_t holdings = 0;

	vec_each(incident, &model->incidents)
		holdings += incident->moment.holdings.count + incident->moment.blocks.count +
			    incident->moment.climbs.stairs.count;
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

void incident_free(struct incident *incident)
{
	moment_free(&incident->moment);
	evidence_free(&incident->evidence);
}

struct incident *incident_open(struct model *model, const struct event *failure)
{
	struct incident *incident;

	while (is_over_limit(model) && (incident = least_missed(model))) {
		incident_free(incident);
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
	moment_keep_climbs(&incident->moment, model);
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
				 evidence_compare_blocks);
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
	if (verdict == VERDICT_FAILED)
		evidence_complete(model, incident);
	if (verdict == VERDICT_RECOVERED) {
		evidence_close(&incident->evidence);
		vec_free(&incident->moment.blocks);
	}
}
