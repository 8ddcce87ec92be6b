#include "export/json_leaks.h"

#include "export/json_stacks.h"
#include "export/report_leaks.h"
#include "model/heap.h"
#include "model/names.h"

json_t *json_holder_place(const struct model *model, const struct holder *holder)
{
	const struct source_info *source = source_info(holder->key.source);
	bool is_file = holder->key.kind == TALLY_MAPPED_FILE;
	json_t *object = json_object();

	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "device", json_string(device_name(holder->key.device).text));
	JSON_SET(object, "source", json_string(is_file ? "file" : source->id));
	JSON_SET(object, "estimated", json_boolean(tally_is_sampled(&holder->key)));
	if (source->from_driver && !is_file)
		JSON_SET(object, "module", json_string(module_name(holder->key.module).text));
	return object;
}

static json_t *json_holder(struct report_leaks *found, const struct holder *holder)
{
	json_t *object = json_holder_place(found->model, holder);

	JSON_SET(object, "live", json_integer(holder->amount.bytes));
	JSON_SET(object, "blocks", json_integer(holder->amount.blocks));
	return object;
}

static json_t *json_leak(struct report_leaks *found, const struct leak *leak)
{
	int64_t full_in_ns = report_full_in_ns(found, leak->holder.key.device);
	json_t *object = json_holder(found, &leak->holder);

	JSON_SET(object, "bytes_per_step", json_figure(leak->bytes_per_step));
	/* One that rounded to 0 would read as no leak. */
	JSON_SET(object, "bytes_per_s", json_integer(MAX((int64_t)(leak->bytes_per_s + 0.5), 1)));
	JSON_SET(object, "gained", json_integer(leak->gained));
	JSON_SET(object, "since_s", json_seconds(leak->since_ns));
	JSON_SET(object, "until_s", json_seconds(leak->until_ns));
	JSON_SET(object, "steps", json_figure(leak->steps ? (int64_t)leak->steps : UNKNOWN));
	JSON_SET(object, "processes", json_integer(leak->processes));
	JSON_SET(object, "full_in_s",
		 full_in_ns == UNKNOWN || leak->has_ended ? json_null() : json_seconds(full_in_ns));
	json_set_stack(object, found->model, &found->sites, leak->holder.key.stack);
	return object;
}

static json_t *json_holders(struct report_leaks *found, const struct holders *holders, size_t top)
{
	json_t *array = json_array();

	for (size_t i = 0; i < holders->all.count && (!top || i < top); i++) {
		const struct holder *holder = &holders->all.items[i];
		json_t *object = json_holder(found, holder);
		const struct step_span *span = table_find(&found->spans, holder->identity);

		if (holders == &found->outlived && span) {
			JSON_SET(object, "first_step", json_integer(span->first));
			JSON_SET(object, "last_step", json_integer(span->last));
		}
		json_set_stack(object, found->model, &found->sites, holder->key.stack);
		json_array_append_new(array, object);
	}
	return array;
}

void json_set_leaks(json_t *root, const struct report *report)
{
	struct report_leaks found;
	json_t *leaks;

	report_leaks_find(&found, report);
	/* An empty list would claim that there are none. */
	leaks = found.leaks.withheld && !found.leaks.all.count ? json_null() : json_array();
	vec_each(leak, &found.leaks.all)
		if (!report->top || json_array_size(leaks) < report->top)
			json_array_append_new(leaks, json_leak(&found, leak));
	JSON_SET(root, "leaks", leaks);
	JSON_SET(root, "outlived",
		 found.knows_outlived ? json_holders(&found, &found.outlived, report->top)
				      : json_null());
	JSON_SET(root, "never_freed", json_holders(&found, &found.never_freed, report->top));
	report_leaks_free(&found);
}
