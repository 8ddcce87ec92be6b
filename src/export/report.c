#include "export/report.h"

const struct model *report_then(const struct report *report)
{
	const struct model *then = report->then, *model = report->model;

	if (!then || then == model)
		return model;
	if (then->folds != model->folds || then->tallies.all.count > model->tallies.all.count)
		return then;
	/* They differ if events were lost in between. */
	for (size_t i = 0; i < then->tallies.all.count; i++)
		if (memcmp(&then->tallies.all.items[i].key, &model->tallies.all.items[i].key,
			   sizeof(struct tally_key)) != 0)
			return then;
	return model;
}

struct usage report_usage(const struct report *report, unsigned device)
{
	const struct model *model = report->model;
	struct usage sum = { .device = device };

	if (!report->pid)
		return model_device(model, device)->usage;
	/* One pid is several processes if it called exec. They never ran at the same time. */
	vec_each(usage, &model->usages) {
		if (usage->device != device ||
		    model_process(model, usage->process)->info.pid != report->pid)
			continue;
		for (int source = 0; source < SOURCE_COUNT; source++) {
			const struct totals *from = &usage->sources[source];
			struct totals *to = &sum.sources[source];

			to->used += from->used;
			to->peak_used = MAX(to->peak_used, from->peak_used);
			to->peak_reserved = MAX(to->peak_reserved, from->peak_reserved);
			to->allocs += from->allocs;
			to->frees += from->frees;
		}
	}
	return sum;
}

bool report_includes(const struct report *report, const struct incident *incident)
{
	return !report->pid ||
	       model_process(report->model, incident->first.process)->info.pid == report->pid;
}
