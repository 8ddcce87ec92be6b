#include "export/json_device.h"

#include "analysis/owners.h"
#include "model/names.h"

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

static json_t *json_pools(const struct model *model, const struct ledger *ledger,
			  const struct usage *usage)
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
		JSON_SET(pool, "estimated", json_boolean(source_is_estimated(model, source)));
		JSON_SET(object, source_info(source)->id, pool);
	}
	return object;
}

static json_t *json_resident(const struct ledger *ledger)
{
	json_t *object;

	if (!ledger->is_surveyed || ledger->rss == UNKNOWN)
		return json_null();
	object = json_object();
	for (int part = 0; part < RESIDENT_PART_COUNT; part++)
		JSON_SET(object, resident_infos[part].id, json_integer(ledger->resident[part]));
	JSON_SET(object, "unsurveyed", json_integer(ledger_unsurveyed(ledger)));
	return object;
}

static json_t *json_owners(const struct model *model, const struct ledger *ledger)
{
	struct owner_cache cache = { 0 };
	struct owners owners = { 0 };
	json_t *object = json_object();

	owners_find(&owners, &cache, model, ledger->moment, ledger->scope);
	vec_each(owner, &owners.all) {
		json_t *name = json_text(owner->name);
		/* Two labels that are not UTF-8 may have become one. */
		json_int_t before =
			json_integer_value(json_object_get(object, json_string_value(name)));

		JSON_SET(object, json_string_value(name),
			 json_integer(before + owner->amount.bytes));
		json_decref(name);
	}
	owners_free(&owners);
	owner_cache_free(&cache);
	return object;
}

json_t *json_device(const struct model *model, const struct ledger *ledger,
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
	JSON_SET(object, "contexts", json_figure(ledger->contexts));
	JSON_SET(object, "unexplained", json_figure(ledger->unexplained));
	JSON_SET(object, "unbacked", json_integer(ledger->unbacked));
	JSON_SET(object, "driver", json_driver(ledger, &usage->sources[SOURCE_DRIVER]));
	JSON_SET(object, "modules", json_modules(ledger));
	JSON_SET(object, "spaces", json_shares(ledger->spaces, SPACE_COUNT, space_name));
	JSON_SET(object, "pages", json_shares(ledger->pages, PAGES_COUNT, pages_name));
	JSON_SET(object, "pools", json_pools(model, ledger, usage));
	JSON_SET(object, "estimated", json_boolean(device_is_estimated(model, ledger->device)));
	JSON_SET(object, "owners", json_owners(model, ledger));
	if (ledger->device == DEVICE_HOST) {
		JSON_SET(object, "rss", json_figure(ledger->rss));
		JSON_SET(object, "resident", json_resident(ledger));
		JSON_SET(object, "mapped_files", json_files(model, ledger));
	}
	return object;
}
