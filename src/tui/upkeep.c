#include "tui/upkeep.h"

struct place {
	uint64_t key;
	size_t index;
};

static void add_to(struct holding *sum, const struct holding *holding)
{
	sum->value.bytes += holding->value.bytes;
	sum->value.blocks += holding->value.blocks;
	sum->value.part += holding->value.part;
	sum->growth += holding->growth;
}

void upkeep_adopt(struct upkeep *upkeep, const struct moment *moment, const struct model *model)
{
	struct moment *totals = &upkeep->totals;
	struct table places = TABLE_OF(struct place);
	struct tally_key last = { 0 };
	const struct place *place = NULL;

	upkeep->model = NULL;
	totals->time_ns = moment->time_ns;
	totals->holdings.count = 0;
	vec_each(holding, &moment->holdings) {
		struct tally_key key = model->tallies.all.items[holding->tally].key;
		bool is_new = key.kind != TALLY_BLOCKS;

		tally_fetch_ahead(&model->tallies, holding->tally,
				  &model->tallies.all.items[holding->tally].key);
		key.stack = 0;
		if (!is_new && (!place || memcmp(&key, &last, sizeof(key)) != 0)) {
			struct place *found =
				table_add(&places, hash_bytes(&key, sizeof(key)) | 1, &is_new);

			found->index = is_new ? totals->holdings.count : found->index;
			place = found;
			last = key;
		}
		if (is_new)
			*vec_add(&totals->holdings) = *holding;
		else
			add_to(&totals->holdings.items[place->index], holding);
	}
	table_clear(&places);
}

/* Of all that lists of blocks, stacks and sites are made from. */
static uint64_t stamp_of(const struct model *model)
{
	const uint64_t parts[] = { model->tallies.changes, model->events,
				   model->lost_events,	   model->folds,
				   model->defs.renamings,  model->defs.lines_defined };

	return hash_bytes(parts, sizeof(parts));
}

uint64_t upkeep_stamp(const struct upkeep *upkeep, const struct model *model)
{
	return model == upkeep->model ? upkeep->stamp : stamp_of(model);
}

static void renew_polled(struct upkeep *upkeep, struct moment *moment, const struct model *model)
{
	upkeep->totals.time_ns = moment->time_ns = model->time_ns;
	vec_each(total, &upkeep->totals.holdings) {
		const struct tally *tally = &model->tallies.all.items[total->tally];

		if (tally_is_polled(&tally->key))
			moment_find(moment, total->tally)->value = total->value = tally->value;
	}
}

bool upkeep_take_now(struct upkeep *upkeep, struct moment *moment, const struct model *model)
{
	uint64_t stamp = stamp_of(model), step = model->time_ns / TREND_STEP_NS;

	if (model != upkeep->model || stamp != upkeep->stamp) {
		upkeep->changed_step = step;
	} else if (step == upkeep->trend_step ||
		   upkeep->trend_step >= upkeep->changed_step + TREND_STEPS) {
		renew_polled(upkeep, moment, model);
		return false;
	}
	moment_take_now(moment, model);
	upkeep_adopt(upkeep, moment, model);
	upkeep->model = model;
	upkeep->stamp = stamp;
	upkeep->trend_step = step;
	return true;
}
