#include "export/json_stacks.h"
#include "export/report_diff.h"

static json_t *json_side(const struct step_side *side)
{
	const struct sequence *sequence = side->sequence;
	json_t *object = json_object();

	JSON_SET(object, "step", json_figure(sequence->step ? (int64_t)sequence->step : UNKNOWN));
	JSON_SET(object, "pid", json_integer(sequence->pid));
	JSON_SET(object, "rank", json_figure(sequence->rank < 0 ? UNKNOWN : sequence->rank));
	JSON_SET(object, "operators", json_integer((int64_t)sequence->entries.count));
	JSON_SET(object, "unpaired", json_integer((int64_t)side->unpaired));
	JSON_SET(object, "start", json_integer(sequence->start_level));
	JSON_SET(object, "peak", json_integer(side->peak));
	JSON_SET(object, "peak_at", json_integer(side->peak_at + 1));
	JSON_SET(object, "end", json_integer(side->end_level));
	JSON_SET(object, "complete", json_boolean(!sequence_caveat(side->model, sequence)));
	return object;
}

static json_t *json_half(const struct op_pair *pair, int side)
{
	json_t *object;

	if (pair->at[side] == UNPAIRED)
		return json_null();
	object = json_object();
	JSON_SET(object, "number", json_integer(pair->at[side] + 1));
	JSON_SET(object, "allocated", json_integer(pair->allocated[side]));
	JSON_SET(object, "freed", json_integer(pair->freed[side]));
	JSON_SET(object, "held", json_integer(pair->level[side]));
	return object;
}

static json_t *json_pair(const struct step_diff *diff, const struct op_pair *pair,
			 struct site_cache sites[DIFF_SIDES])
{
	const struct model *model = diff->sides[pair_side(pair)].model;
	const struct op_entry *entry = pair_entry(diff, pair);
	json_t *object = json_object();

	JSON_SET(object, "operator", json_name(model, entry->name));
	JSON_SET(object, "site", json_site_frame(model, &sites[pair_side(pair)], entry->stack));
	JSON_SET(object, "allocated_change", json_integer(pair_change(pair->allocated)));
	JSON_SET(object, "freed_change", json_integer(pair_change(pair->freed)));
	JSON_SET(object, "held_change", json_integer(pair_change(pair->level)));
	JSON_SET(object, "before", json_half(pair, DIFF_BEFORE));
	JSON_SET(object, "after", json_half(pair, DIFF_AFTER));
	return object;
}

json_t *json_diff_steps(const struct diff_report *report)
{
	const struct step_diff *diff = report->steps;
	struct site_cache sites[DIFF_SIDES] = { 0 };
	json_t *object, *differences;
	size_t count, *listed;

	if (!diff)
		return json_null();
	differences = json_array();
	listed = step_diff_largest(diff, report->top, &count);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(differences,
				      json_pair(diff, &diff->pairs.items[listed[i]], sites));
	object = json_object();
	JSON_SET(object, "before", json_side(&diff->sides[DIFF_BEFORE]));
	JSON_SET(object, "after", json_side(&diff->sides[DIFF_AFTER]));
	JSON_SET(object, "paired", json_integer((int64_t)step_diff_paired(diff)));
	JSON_SET(object, "differing", json_integer((int64_t)diff->differing));
	JSON_SET(object, "differences", differences);
	for (int side = 0; side < DIFF_SIDES; side++)
		site_cache_free(&sites[side]);
	free(listed);
	return object;
}
