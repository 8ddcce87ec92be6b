#include "model/moment.h"

#include "model/model.h"

static void begin(struct moment *moment, uint64_t time_ns, bool has_trends)
{
	moment->time_ns = time_ns;
	moment->has_trends = has_trends;
	moment->holdings.count = moment->blocks.count = 0;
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
		struct holding *holding =
			add(moment, tally - model->tallies.all.items, tally->value);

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
	vec_each(holding, &from->holdings)
		*vec_add(&moment->holdings) = *holding;
	vec_each(block, &from->blocks)
		*vec_add(&moment->blocks) = *block;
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
}
