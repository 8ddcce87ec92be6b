/* The report for programs. Its fields are a promise: add, but never rename or remove. */
#include "analysis/prose.h"
#include "export/json_stacks.h"
#include "export/json_timeline.h"
#include "model/names.h"

#define SCHEMA 1
#define INCIDENT_HOLDERS 5

static json_t *json_files(const struct model *model, const struct ledger *ledger)
{
	json_t *array = json_array();

	vec_each(file, &ledger->files)
		json_array_append_new(array,
				      json_pack("{so sI so}", "path", json_name(model, file->path),
						"mapped", (json_int_t)file->mapped, "resident",
						json_figure(file->resident)));
	return array;
}

static json_t *json_strangers(const struct model *model, const struct ledger *ledger)
{
	json_t *array = ledger->others == UNKNOWN ? json_null() : json_array();

	vec_each(stranger, &ledger->strangers)
		json_array_append_new(array,
				      json_pack("{sI so sI}", "pid", (json_int_t)stranger->pid,
						"command", json_name(model, stranger->command),
						"bytes", (json_int_t)stranger->bytes));
	return array;
}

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

static json_t *json_driver(const struct ledger *ledger, const struct totals *totals)
{
	int64_t live = ledger->sources[SOURCE_DRIVER].used;

	if (ledger->device == DEVICE_HOST)
		return json_null();
	return json_pack("{sI sI sI sI}", "live", (json_int_t)live, "peak",
			 (json_int_t)MAX(totals->peak_used, totals->used), "allocs",
			 (json_int_t)totals->allocs, "frees", (json_int_t)totals->frees);
}

static json_t *json_modules(const struct ledger *ledger)
{
	json_t *object = json_object();

	for (int module = 0; module < MODULE_LIMIT; module++)
		if (ledger->modules[module].live)
			JSON_SET(object, module_name(module).text,
				 json_pack("{sI sI}", "live",
					   (json_int_t)ledger->modules[module].live, "in_pools",
					   (json_int_t)ledger->modules[module].in_pools));
	return object;
}

static json_t *json_shares(const int64_t *bytes, int count, const char *(*name)(unsigned))
{
	json_t *object = json_object();

	for (int i = 0; i < count; i++)
		if (bytes[i])
			JSON_SET(object, name(i) ? name(i) : "unknown", json_integer(bytes[i]));
	return object;
}

static json_t *json_pools(const struct ledger *ledger, const struct usage *usage)
{
	json_t *object = json_object();

	for (int source = SOURCE_DRIVER + 1; source < SOURCE_COUNT; source++) {
		const struct totals *totals = &usage->sources[source];
		json_t *pool;

		if (!totals->allocs && !totals->peak_reserved)
			continue;
		pool = json_object();
		JSON_SET(pool, "used", json_integer(ledger->sources[source].used));
		JSON_SET(pool, "reserved", json_integer(ledger->sources[source].reserved));
		JSON_SET(pool, "peak_used", json_integer(totals->peak_used));
		JSON_SET(pool, "peak_reserved", json_integer(totals->peak_reserved));
		JSON_SET(pool, "allocs", json_integer(totals->allocs));
		JSON_SET(pool, "frees", json_integer(totals->frees));
		JSON_SET(pool, "nested", json_boolean(source_info(source)->nested));
		JSON_SET(object, source_info(source)->id, pool);
	}
	return object;
}

static json_t *json_device(const struct model *model, const struct ledger *ledger,
			   const struct usage *usage)
{
	json_t *object = json_object();

	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "id", json_string(device_name(ledger->device).text));
	JSON_SET(object, "capacity", json_figure(ledger->capacity));
	JSON_SET(object, "free", json_figure(ledger->free));
	JSON_SET(object, "other_processes", json_figure(ledger->others));
	JSON_SET(object, "strangers", json_strangers(model, ledger));
	JSON_SET(object, "rest_of_job", json_integer(ledger->rest_of_job));
	JSON_SET(object, "unexplained", json_figure(ledger->unexplained));
	JSON_SET(object, "unbacked", json_integer(ledger->unbacked));
	JSON_SET(object, "driver", json_driver(ledger, &usage->sources[SOURCE_DRIVER]));
	JSON_SET(object, "modules", json_modules(ledger));
	JSON_SET(object, "spaces", json_shares(ledger->spaces, SPACE_COUNT, space_name));
	JSON_SET(object, "pages", json_shares(ledger->pages, PAGES_COUNT, pages_name));
	JSON_SET(object, "pools", json_pools(ledger, usage));
	JSON_SET(object, "owners", json_null());
	if (ledger->device == DEVICE_HOST) {
		JSON_SET(object, "rss", json_figure(ledger->rss));
		JSON_SET(object, "mapped_files", json_files(model, ledger));
	}
	return object;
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

static json_t *json_holders(const struct model *model, struct site_cache *sites,
			    const struct incident *incident)
{
	struct holders holders = { 0 };
	struct buf line = { 0 };
	json_t *array = json_array();

	holders_find(&holders, sites, model, &incident->moment,
		     (struct scope){ incident->first.device });
	for (size_t i = 0; i < MIN(holders.all.count, INCIDENT_HOLDERS); i++) {
		const struct holder *holder = &holders.all.items[i];

		line.len = 0;
		holder_put_line(&line, model, holder);
		json_array_append_new(array, json_pack("{so ss sI sI}", "where",
						       json_text(buf_text(&line)), "pool",
						       holder_pool(holder).text, "live",
						       (json_int_t)holder->amount.bytes, "blocks",
						       (json_int_t)holder->amount.blocks));
	}
	buf_free(&line);
	vec_free(&holders.all);
	return array;
}

static json_t *json_incident(const struct model *model, struct site_cache *sites,
			     const struct incident *incident)
{
	const struct event *first = &incident->first;
	json_t *object = json_object();
	struct buf explanation = { 0 };
	struct ledger ledger;

	ledger_compute(&ledger, model, &incident->moment, (struct scope){ first->device });
	prose_request(&explanation, incident, &ledger);
	JSON_SET(object, "number", json_integer(incident->number));
	JSON_SET(object, "time_s", json_seconds(first->time_ns));
	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "pid", json_integer(model_process(model, first->process)->info.pid));
	JSON_SET(object, "tid", json_integer(first->tid));
	JSON_SET(object, "device", json_string(device_name(first->device).text));
	JSON_SET(object, "module", json_string(module_name(first->module).text));
	JSON_SET(object, "requested", json_integer(incident->requested));
	JSON_SET(object, "requested_is_lower_bound", json_boolean(incident_is_in_pieces(incident)));
	JSON_SET(object, "failures", json_integer(incident->failures));
	JSON_SET(object, "recovered",
		 incident->verdict == VERDICT_OPEN
			 ? json_null()
			 : json_boolean(incident->verdict == VERDICT_RECOVERED));
	JSON_SET(object, "cause", json_string("unknown"));
	JSON_SET(object, "explanation", json_string(buf_text(&explanation)));
	JSON_SET(object, "advice", json_null());
	JSON_SET(object, "figures", json_device(model, &ledger, &incident->usage));
	JSON_SET(object, "holders", json_holders(model, sites, incident));
	json_set_stack(object, model, sites, first->stack);
	buf_free(&explanation);
	ledger_free(&ledger);
	return object;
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

void report_put_json(struct buf *out, const struct report *report)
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
	/* Not looked for. An empty list would claim that there are none. */
	JSON_SET(root, "leaks", json_null());
	JSON_SET(root, "waste", json_null());
	json_set_timeline(root, report);
	json_put(out, root, true);
	site_cache_free(&sites);
}
