#include "export/json_incident.h"

#include "analysis/prose.h"
#include "export/json_device.h"
#include "export/json_stacks.h"
#include "model/names.h"

#define INCIDENT_HOLDERS 5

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

json_t *json_incident(const struct model *model, struct site_cache *sites,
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
