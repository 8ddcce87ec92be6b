#include "model/moment.h"

#include "model/heap.h"
#include "model/names.h"

/* Memory that came back longer than this before a process ended was no part of its teardown. */
#define LONGEST_TEARDOWN_NS (30 * SECOND)

static void begin(struct moment *moment, uint64_t time_ns, bool has_trends)
{
	moment->time_ns = time_ns;
	moment->has_trends = has_trends;
	moment->holdings.count = moment->blocks.count = 0;
	moment->climbs.are_kept = false;
	moment->climbs.all.count = moment->climbs.stairs.count = 0;
}

static struct holding *add(struct moment *moment, size_t tally, struct tally_value value)
{
	struct holding *holding;

	if (!value.blocks)
		return NULL;
	holding = vec_add(&moment->holdings);
	holding->tally = tally;
	holding->value = value;
	return holding;
}

void moment_take_now(struct moment *moment, const struct model *model)
{
	begin(moment, model->time_ns, true);
	vec_each(tally, &model->tallies.all) {
		size_t id = tally - model->tallies.all.items;
		struct holding *holding = add(moment, id, tally->value);

		tally_fetch_ahead(&model->tallies, id, &tally->value);
		tally_fetch_ahead(&model->tallies, id, &tally->trend);
		if (holding && tally->key.kind == TALLY_BLOCKS)
			holding->growth = tally_trend(tally, model->time_ns, holding->highs);
	}
}

void moment_take_peak(struct moment *moment, const struct model *model, const struct device *device)
{
	begin(moment, device->peak_ns, false);
	for (size_t i = 0; i < MIN(device->at_peak.values.count, model->tallies.all.count); i++)
		add(moment, i, device->at_peak.values.items[i]);
}

void moment_take_exit(struct moment *moment, const struct model *model)
{
	begin(moment, model->time_ns, false);
	vec_each(tally, &model->tallies.all)
		add(moment, tally - model->tallies.all.items,
		    tally->value.blocks ? tally->value : tally->left);
}

void moment_copy(struct moment *moment, const struct moment *from)
{
	begin(moment, from->time_ns, from->has_trends);
	vec_copy(&moment->holdings, &from->holdings);
	vec_copy(&moment->blocks, &from->blocks);
	climbs_copy(&moment->climbs, &from->climbs);
}

void climbs_copy(struct climbs *climbs, const struct climbs *from)
{
	climbs->are_kept = from->are_kept;
	vec_copy(&climbs->all, &from->all);
	vec_copy(&climbs->stairs, &from->stairs);
}

static void add_ascent(struct climbs *climbs, const struct tally *tally,
		       const struct process *process)
{
	struct ascent ascent = { tally->key, tally->climb.stairs.count,
				 *pace_of(process, tally->key.source), tally->climb.past };
	size_t first = climbs->stairs.count;

	vec_append(&climbs->stairs, &tally->climb.stairs);
	if (!process->ended || process->ended_ns - ascent.past.changed_ns > LONGEST_TEARDOWN_NS ||
	    tally->climb.turn != ascent.pace.turn)
		ascent.stair_count = stairs_settle(climbs->stairs.items + first, ascent.stair_count,
						   &ascent.past, tally_level(tally->value));
	climbs->stairs.count = first + ascent.stair_count;
	if (ascent.stair_count)
		*vec_add(&climbs->all) = ascent;
}

void climbs_take(struct climbs *climbs, const struct model *model, bool with_ended)
{
	climbs->are_kept = true;
	climbs->all.count = climbs->stairs.count = 0;
	vec_each(tally, &model->tallies.all) {
		const struct process *process = model_process(model, tally->key.process);

		if (tally->climb.stairs.count && !source_info(tally->key.source)->is_fleeting &&
		    (process->ended ? with_ended : tally->value.blocks != 0))
			add_ascent(climbs, tally, process);
	}
}

void moment_keep_climbs(struct moment *moment, const struct model *model)
{
	climbs_take(&moment->climbs, model, false);
}

void climbs_free(struct climbs *climbs)
{
	climbs->are_kept = false;
	vec_free(&climbs->all);
	vec_free(&climbs->stairs);
}

static int compare_with_tally(const void *tally, const void *holding)
{
	return COMPARE(*(const uint32_t *)tally, ((const struct holding *)holding)->tally);
}

struct holding *moment_find(const struct moment *moment, uint32_t tally)
{
	if (!moment->holdings.count)
		return NULL;
	return bsearch(&tally, moment->holdings.items, moment->holdings.count,
		       sizeof(struct holding), compare_with_tally);
}

void moment_free(struct moment *moment)
{
	vec_free(&moment->holdings);
	vec_free(&moment->blocks);
	climbs_free(&moment->climbs);
}
