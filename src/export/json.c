/* The report for programs. Its fields are a promise: add, but never rename or remove. */
#include "analysis/prose.h"
#include "export/json_device.h"
#include "export/json_incident.h"
#include "export/json_leaks.h"
#include "export/json_stacks.h"
#include "export/json_timeline.h"
#include "export/report_operators.h"

#define SCHEMA 1

static json_t *json_processes(const struct report *report)
{
	const struct model *model = report->model, *then = report_then(report);
	int64_t *rss = xcalloc(model->processes.count, sizeof(*rss));
	json_t *array = json_array();

	vec_each(holding, &report->moment->holdings) {
		const struct tally_key *key = &then->tallies.all.items[holding->tally].key;

		/* The id may have gone to another process since. */
		if (key->kind == TALLY_RSS && key->process < model->processes.count &&
		    model_process(model, key->process)->info.pid ==
			    model_process(then, key->process)->info.pid)
			rss[key->process] = holding->value.bytes;
	}
	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = model_process(model, id);
		json_t *object;

		if (!process->info.pid || (report->pid && process->info.pid != report->pid))
			continue;
		object = json_object();
		JSON_SET(object, "node", json_name(model, model->job.node));
		JSON_SET(object, "pid", json_integer(process->info.pid));
		JSON_SET(object, "rank",
			 json_figure(process->info.rank < 0 ? UNKNOWN : process->info.rank));
		JSON_SET(object, "command", json_name(model, process->info.command));
		JSON_SET(object, "rss", json_figure(rss[id] ? rss[id] : UNKNOWN));
		JSON_SET(object, "python", json_name(model, process->info.python_version));
		JSON_SET(object, "python_stacks",
			 process->info.python_support == PYTHON_NOT_SEEN
				 ? json_null()
				 : json_boolean(process->info.python_support == PYTHON_SUPPORTED));
		JSON_SET(object, "lost_events", json_integer(process->lost_events));
		JSON_SET(object, "failed_ooms", json_integer(process->verdicts[VERDICT_FAILED]));
		JSON_SET(object, "started_s", json_seconds(process->started_ns));
		JSON_SET(object, "ended_s",
			 process->ended ? json_seconds(process->ended_ns) : json_null());
		json_array_append_new(array, object);
	}
	free(rss);
	return array;
}

static json_t *json_devices(const struct report *report)
{
	uint16_t devices[MAX_DEVICES];
	size_t count = devices_in_order(report->model, devices);
	const struct model *then = report_then(report);
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++) {
		struct usage usage = report_usage(report, devices[i]);
		struct ledger ledger;

		ledger_compute(&ledger, then, report->moment,
			       (struct scope){ devices[i], report->pid });
		json_array_append_new(array, json_device(then, &ledger, &usage));
		ledger_free(&ledger);
	}
	return array;
}

static json_t *json_notes(const struct report *report)
{
	struct caveats caveats = { 0 };
	json_t *array = json_array();

	if (report->shortfall)
		json_array_append_new(array, json_string(report->shortfall));
	caveats_find(&caveats, report->model);
	vec_each(text, &caveats.all)
		json_array_append_new(array, json_text(*text));
	caveats_free(&caveats);
	return array;
}

json_t *report_json(const struct report *report)
{
	const struct model *model = report->model;
	json_t *root = json_object(), *job = json_job(model), *ooms = json_array();
	struct site_cache sites = { 0 };

	vec_each(incident, &model->incidents)
		if (report_includes(report, incident))
			json_array_append_new(ooms, json_incident(model, &sites, incident));
	JSON_SET(job, "complete", json_boolean(!report->shortfall));
	JSON_SET(root, "schema", json_integer(SCHEMA));
	JSON_SET(root, "job", job);
	JSON_SET(root, "notes", json_notes(report));
	JSON_SET(root, "at_s", json_seconds(report->moment->time_ns));
	JSON_SET(root, "processes", json_processes(report));
	JSON_SET(root, "earlier_processes", json_integer(model_folded_processes(model)));
	JSON_SET(root, "devices", json_devices(report));
	JSON_SET(root, "stacks", json_stacks(report));
	JSON_SET(root, "ooms", ooms);
	json_set_leaks(root, report);
	json_set_operators(root, report);
	json_set_timeline(root, report);
	site_cache_free(&sites);
	return root;
}

void report_put_json(struct buf *out, const struct report *report)
{
	json_put(out, report_json(report), true);
}
