#include "tui/baseline.h"

void baseline_clear(struct baseline *baseline, struct aide *aide)
{
	keepsake_drop(&baseline->kept, aide);
	moment_free(&baseline->moment);
	moment_free(&baseline->shown);
	prints_free(&baseline->prints);
	*baseline = (struct baseline){ 0 };
}

void baseline_set(struct baseline *baseline, struct aide *aide, const struct model *model,
		  const struct moment *moment, const struct prints *prints)
{
	baseline_clear(baseline, aide);
	keepsake_take(&baseline->kept, aide, model, false);
	moment_copy(&baseline->moment, moment);
	prints_copy(&baseline->prints, prints);
	baseline->set_in = prints;
}

void baseline_forget(struct baseline *baseline, const struct prints *prints)
{
	baseline->set_in = baseline->set_in == prints ? NULL : baseline->set_in;
	baseline->shown_in = baseline->shown_in == prints ? NULL : baseline->shown_in;
}

struct printed_value {
	uint64_t print;
	struct tally_value value;
};

const struct moment *baseline_in(struct baseline *baseline, const struct model *model,
				 struct prints *prints)
{
	struct table values = TABLE_OF(struct printed_value);

	if (!baseline->kept.model)
		return NULL;
	if (baseline->set_in == prints)
		return &baseline->moment;
	if (baseline->shown_in == prints &&
	    (baseline->is_whole || baseline->tally_count == model->tallies.all.count))
		return &baseline->shown;
	table_reserve(&values, baseline->moment.holdings.count);
	vec_each(holding, &baseline->moment.holdings) {
		struct printed_value *sum = table_add(
			&values,
			print_of_tally(&baseline->prints, baseline->kept.model, holding->tally),
			NULL);

		sum->value.bytes += holding->value.bytes;
		sum->value.blocks += holding->value.blocks;
		sum->value.part += holding->value.part;
	}
	baseline->shown.holdings.count = 0;
	for (uint32_t id = 0; id < model->tallies.all.count; id++) {
		struct printed_value *sum = table_find(&values, print_of_tally(prints, model, id));

		if (!sum)
			continue;
		*vec_add(&baseline->shown.holdings) = (struct holding){ id, sum->value };
		table_remove(&values, sum);
	}
	baseline->shown_in = prints;
	baseline->tally_count = model->tallies.all.count;
	baseline->is_whole = !values.count;
	table_clear(&values);
	return &baseline->shown;
}
