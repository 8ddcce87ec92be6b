#include "export/report_leaks.h"

/* A finished job is shown at one of these unasked, and its reader wants the verdict on all of it.
 */
static bool stands_for_run(const struct report *report)
{
	const struct incident *last = last_failed_incident(report->model);

	return report->when.kind == WHEN_PEAK || report->when.kind == WHEN_EXIT ||
	       (report->when.kind == WHEN_OOM && last && report->when.number == last->number);
}

static bool has_blocks_of_steps(const struct model *model)
{
	vec_each(process, &model->processes)
		if (!process->ended && process->progress.pace.step)
			return true;
	return false;
}

void report_leaks_find(struct report_leaks *found, const struct report *report)
{
	bool is_of_run = stands_for_run(report);
	const struct model *model = report->then && !is_of_run ? report->then : report->model;
	struct scope scope = { ANY_DEVICE, report->pid };

	*found = (struct report_leaks){ .model = model, .spans = TABLE_OF(struct step_span) };
	if (is_of_run)
		leaks_find_in_run(&found->leaks, &found->sites, model, scope);
	else
		leaks_find(&found->leaks, &found->sites, model, report->moment, scope);
	for (size_t i = 0; i < model->devices.count; i++)
		found->full_in_ns[i] =
			is_of_run ? UNKNOWN
				  : leaks_full_in_ns(&found->leaks, model, report->moment,
						     model->devices.items[i].usage.device);
	found->knows_outlived = !is_of_run && report->moment->time_ns == model->time_ns &&
				has_blocks_of_steps(model);
	if (found->knows_outlived) {
		leftovers_by_site(&found->outlived, &found->sites, model, scope, 0);
		leftovers_span_by_site(&found->spans, &found->sites, model, scope);
	}
	leftovers_never_freed(&found->never_freed, &found->sites, model, scope);
}

void report_leaks_free(struct report_leaks *found)
{
	site_cache_free(&found->sites);
	table_clear(&found->spans);
	leaks_free(&found->leaks);
	vec_free(&found->outlived.all);
	vec_free(&found->never_freed.all);
}
