#include <inttypes.h>

#include "analysis/op_lists.h"
#include "analysis/waste_words.h"
#include "export/json_leaks.h"
#include "export/json_stacks.h"
#include "export/report_operators.h"
#include "model/names.h"

static bool has_room(const json_t *array, const struct report *report)
{
	return !report->top || json_array_size(array) < report->top;
}

static json_t *json_touch(const struct model *model, struct site_cache *sites,
			  const struct touch *touch)
{
	json_t *object = json_object();

	JSON_SET(object, "time_s", json_seconds(touch->time_ns));
	JSON_SET(object, "operator", json_name(model, touch->name));
	JSON_SET(object, "site", json_site_frame(model, sites, touch->stack));
	return object;
}

static json_t *json_kind(const struct model *model, struct site_cache *sites,
			 const struct waste *waste, enum waste_kind kind)
{
	const struct waste_count *count = &waste->counts[kind];
	json_t *object = json_object(), *worst = json_object();

	JSON_SET(worst, "bytes", json_integer(count->worst.size));
	JSON_SET(worst, "tensor", json_name(model, count->worst.from.tensor));
	JSON_SET(worst, "operators", json_integer((int64_t)count->worst.calls));
	JSON_SET(worst, "from", json_touch(model, sites, &count->worst.from));
	JSON_SET(worst, "to", json_touch(model, sites, &count->worst.to));
	JSON_SET(object, "times", json_integer(count->stretches));
	JSON_SET(object, "largest", json_integer(count->largest));
	JSON_SET(object, "peak_saving", json_integer(waste->savings[kind]));
	JSON_SET(object, "worst", worst);
	return object;
}

static json_t *json_words(const struct model *model, struct site_cache *sites,
			  const struct waste *waste,
			  void (*put)(struct wording, const struct waste *))
{
	struct buf text = { 0 };
	json_t *string;

	put((struct wording){ &text, model, sites }, waste);
	string = json_text(buf_text(&text));
	buf_free(&text);
	return string;
}

static json_t *json_waste(const struct model *model, struct site_cache *sites,
			  const struct waste *waste)
{
	json_t *object = json_holder_place(model, &waste->holder);
	json_t *mend = json_array(), *kinds = json_object();

	for (int kind = 0; kind < WASTE_KIND_COUNT; kind++) {
		if (waste->kinds & 1u << kind)
			json_array_append_new(mend, json_string(waste_kind_name(kind)));
		if (waste->counts[kind].stretches)
			JSON_SET(kinds, waste_kind_name(kind),
				 json_kind(model, sites, waste, kind));
	}
	JSON_SET(object, "kind", json_string(waste_kind_name(waste->kind)));
	JSON_SET(object, "peak_saving", json_integer(waste->saving));
	JSON_SET(object, "mend", mend);
	JSON_SET(object, "operator", json_name(model, waste->name));
	JSON_SET(object, "explanation", json_words(model, sites, waste, waste_put_evidence));
	JSON_SET(object, "advice", json_words(model, sites, waste, waste_put_advice));
	JSON_SET(object, "kinds", kinds);
	json_set_stack(object, model, sites, waste->holder.key.stack);
	return object;
}

static json_t *json_totals(const struct model *model, const struct device_waste *device)
{
	json_t *object = json_object();

	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "device", json_string(device_name(device->device).text));
	JSON_SET(object, "peak", json_integer(device->peak));
	JSON_SET(object, "run_peak", json_integer(device->run_peak));
	JSON_SET(object, "peak_saving", json_integer(device->saving));
	JSON_SET(object, "peak_saving_but_idle", json_integer(device->saving_but_idle));
	JSON_SET(object, "all_watched", json_boolean(!device->has_doubts));
	return object;
}

static void set_waste(json_t *root, const struct report *report, struct site_cache *sites)
{
	struct wastes wastes = { 0 };
	json_t *all, *totals;

	wastes_find(&wastes, sites, report->model, report->pid);
	/* An empty list would claim that there is none. */
	all = wastes.why_not ? json_null() : json_array();
	totals = wastes.why_not ? json_null() : json_array();
	vec_each(waste, &wastes.all)
		if (has_room(all, report) && report_lists_waste(report, waste))
			json_array_append_new(all, json_waste(report->model, sites, waste));
	vec_each(device, &wastes.devices)
		json_array_append_new(totals, json_totals(report->model, device));
	JSON_SET(root, "waste", all);
	JSON_SET(root, "waste_totals", totals);
	wastes_free(&wastes);
}

static json_t *json_operator(const struct model *model, struct site_cache *sites,
			     const struct op_stats *stats)
{
	json_t *object = json_object();

	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "name", json_name(model, stats->name));
	JSON_SET(object, "kind", json_string(op_kind_name(stats->kind)));
	JSON_SET(object, "calls", json_integer(stats->calls));
	JSON_SET(object, "total_s", json_seconds(stats->total_ns));
	JSON_SET(object, "longest_s", json_seconds(stats->longest_ns));
	JSON_SET(object, "allocated", json_integer(stats->allocated));
	JSON_SET(object, "at_once", json_integer(stats->rise));
	JSON_SET(object, "workspace",
		 json_figure(stats->kind == OP_ATB ? stats->workspace : UNKNOWN));
	JSON_SET(object, "launches", json_integer(stats->launches));
	JSON_SET(object, "site", json_site_frame(model, sites, stats->stack));
	return object;
}

static json_t *json_kernel(const struct model *model, const struct kernel_stats *kernel)
{
	json_t *object = json_object(), *streams = json_array();

	for (uint32_t i = 0; i < MIN(kernel->stream_count, MAX_STREAMS); i++)
		json_array_append_new(streams, json_sprintf("0x%" PRIx64, kernel->streams[i]));
	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "name", json_name(model, kernel->name));
	JSON_SET(object, "operator", json_name(model, kernel->launcher));
	JSON_SET(object, "launches", json_integer(kernel->launches));
	JSON_SET(object, "timed", json_integer(kernel->runs));
	JSON_SET(object, "total_s", kernel->runs ? json_seconds(kernel->total_ns) : json_null());
	JSON_SET(object, "longest_s",
		 kernel->runs ? json_seconds(kernel->longest_ns) : json_null());
	JSON_SET(object, "streams", streams);
	JSON_SET(object, "more_streams", json_boolean(kernel->stream_count > MAX_STREAMS));
	return object;
}

static void set_lists(json_t *root, const struct report *report, struct site_cache *sites)
{
	bool has_ops = model_has_ops(report->model);
	json_t *operators = has_ops ? json_array() : json_null();
	json_t *kernels = has_ops ? json_array() : json_null();
	struct op_lists lists = { 0 };

	op_lists_find(&lists, report->model);
	vec_each(stats, &lists.operators)
		if (has_room(operators, report))
			json_array_append_new(operators,
					      json_operator(report->model, sites, stats));
	vec_each(kernel, &lists.kernels)
		if (has_room(kernels, report))
			json_array_append_new(kernels, json_kernel(report->model, kernel));
	JSON_SET(root, "operators", operators);
	JSON_SET(root, "kernels", kernels);
	op_lists_free(&lists);
}

static json_t *json_by_operator(const struct report *report)
{
	const struct model *model = report_then(report);
	struct site_cache sites = { 0 };
	struct holders holders = { 0 };
	json_t *array = json_array();

	operator_holders_find(&holders, &sites, model, report->moment,
			      (struct scope){ ANY_DEVICE, report->pid });
	for (size_t i = 0; i < holders.all.count && has_room(array, report); i++) {
		const struct holder *holder = &holders.all.items[i];
		json_t *object = json_holder_place(model, holder);

		JSON_SET(object, "operator", json_stack_operator(model, &sites, &holder->key));
		JSON_SET(object, "live", json_integer(holder->amount.bytes));
		JSON_SET(object, "blocks", json_integer(holder->amount.blocks));
		json_array_append_new(array, object);
	}
	vec_free(&holders.all);
	site_cache_free(&sites);
	return array;
}

void json_set_operators(json_t *root, const struct report *report)
{
	struct site_cache sites = { 0 };

	JSON_SET(root, "by_operator", json_by_operator(report));
	set_waste(root, report, &sites);
	set_lists(root, report, &sites);
	site_cache_free(&sites);
}
