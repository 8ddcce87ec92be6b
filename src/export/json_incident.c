#include "export/json_incident.h"

#include "analysis/cause.h"
#include "analysis/gaps.h"
#include "analysis/prose.h"
#include "export/json_device.h"
#include "export/json_stacks.h"
#include "model/names.h"

#define INCIDENT_HOLDERS 5

static json_t *json_where(const struct model *model, const struct holder *holder)
{
	struct buf line = { 0 };
	json_t *where;

	holder_put_line(&line, model, holder);
	where = json_text(buf_text(&line));
	buf_free(&line);
	return where;
}

static json_t *json_holders(const struct model *model, struct site_cache *sites,
			    const struct incident *incident)
{
	struct holders holders = { 0 };
	json_t *array = json_array();

	holders_find(&holders, sites, model, &incident->moment,
		     (struct scope){ incident->first.device });
	for (size_t i = 0; i < MIN(holders.all.count, INCIDENT_HOLDERS); i++) {
		const struct holder *holder = &holders.all.items[i];

		json_array_append_new(array,
				      json_pack("{so ss sI sI}", "where", json_where(model, holder),
						"pool", holder_pool(holder).text, "live",
						(json_int_t)holder->amount.bytes, "blocks",
						(json_int_t)holder->amount.blocks));
	}
	vec_free(&holders.all);
	return array;
}

static json_t *json_blocks(const struct model *model, struct site_cache *sites,
			   const struct incident *incident, const struct block *blocks,
			   size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++) {
		struct notable_block block = cause_block(sites, model, incident, &blocks[i]);

		json_array_append_new(array, json_pack("{so ss sI so sI}", "where",
						       json_where(model, &block.holder), "pool",
						       holder_pool(&block.holder).text, "size",
						       (json_int_t)blocks[i].size, "age_s",
						       json_seconds(block.age_ns), "pid",
						       (json_int_t)block.pid));
	}
	return array;
}

static json_t *json_pinners(const struct model *model, struct site_cache *sites,
			    const struct incident *incident)
{
	struct pinners pinners = { 0 };
	json_t *array = json_array();

	pinners_find(&pinners, sites, model, &incident->evidence.pins);
	for (size_t i = 0; i < MIN(pinners.all.count, INCIDENT_HOLDERS); i++) {
		const struct pinner *pinner = &pinners.all.items[i];

		json_array_append_new(array,
				      json_pack("{so sI sI sI sI}", "where",
						json_where(model, &pinner->holder), "live",
						(json_int_t)pinner->holder.amount.bytes, "blocks",
						(json_int_t)pinner->holder.amount.blocks,
						"segments", (json_int_t)pinner->segments, "pinned",
						(json_int_t)pinner->pinned));
	}
	vec_free(&pinners.all);
	return array;
}

static void set_cause(json_t *object, const struct cause *cause, struct buf *explanation)
{
	const char *sentences[] = { cause->verdict, cause->detail, cause->second_factor,
				    cause->doubt };
	struct buf advice = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(sentences); i++)
		if (sentences[i])
			buf_printf(explanation, " %s", sentences[i]);
	vec_each(tip, &cause->advice)
		buf_printf(&advice, "%s%s", advice.len ? "\n" : "", *tip);
	JSON_SET(object, "cause", json_string(cause_name(cause->id)));
	JSON_SET(object, "second_factor",
		 cause->second_factor ? json_string(cause_name(cause->second)) : json_null());
	JSON_SET(object, "certain", json_boolean(cause->is_certain));
	JSON_SET(object, "explanation", json_text(buf_text(explanation)));
	JSON_SET(object, "advice", advice.len ? json_text(buf_text(&advice)) : json_null());
	JSON_SET(object, "framework", json_string(cause->framework));
	JSON_SET(object, "shortfall", json_figure(cause->shortfall));
	JSON_SET(object, "released", json_figure(cause->released));
	JSON_SET(object, "cached", json_figure(cause->cached));
	JSON_SET(object, "largest_gap", json_figure(cause->largest_gap));
	buf_free(&advice);
}

json_t *json_incident(const struct model *model, struct site_cache *sites,
		      const struct incident *incident)
{
	static const char *const refusers[REFUSER_COUNT] = { "driver", "framework", "kernel" };
	const struct evidence *evidence = &incident->evidence;
	const struct event *first = &incident->first;
	bool is_kill = incident_is_kill(incident);
	struct cause cause;
	json_t *object = json_object();
	struct buf explanation = { 0 };
	struct ledger ledger;

	ledger_compute(&ledger, model, &incident->moment, (struct scope){ first->device });
	cause_find(&cause, sites, model, incident);
	prose_request(&explanation, incident, &ledger);
	JSON_SET(object, "number", json_integer(incident->number));
	JSON_SET(object, "time_s", json_seconds(first->time_ns));
	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "pid", json_integer(model_process(model, first->process)->info.pid));
	JSON_SET(object, "tid", is_kill ? json_null() : json_integer(first->tid));
	JSON_SET(object, "device", json_string(device_name(first->device).text));
	JSON_SET(object, "module",
		 !incident->failures ? json_null() : json_string(module_name(first->module).text));
	JSON_SET(object, "requested", is_kill ? json_null() : json_integer(incident->requested));
	JSON_SET(object, "requested_is_lower_bound",
		 json_boolean(incident_is_lower_bound(incident)));
	JSON_SET(object, "requested_is_rounded", json_boolean(incident_is_rounded(incident)));
	JSON_SET(object, "failures", json_integer(incident->failures));
	JSON_SET(object, "recovered",
		 incident->verdict == VERDICT_OPEN
			 ? json_null()
			 : json_boolean(incident->verdict == VERDICT_RECOVERED));
	JSON_SET(object, "refused_by", json_string(refusers[incident->refuser]));
	JSON_SET(object, "limit", json_figure(incident->limit ? incident->limit : UNKNOWN));
	set_cause(object, &cause, &explanation);
	JSON_SET(object, "figures", json_device(model, &ledger, &incident->usage));
	JSON_SET(object, "holders", json_holders(model, sites, incident));
	JSON_SET(object, "pinned_by", json_pinners(model, sites, incident));
	JSON_SET(object, "largest_blocks",
		 json_blocks(model, sites, incident, evidence->largest.items,
			     evidence->largest.count));
	JSON_SET(object, "newest_blocks",
		 json_blocks(model, sites, incident, evidence->newest.items,
			     evidence->newest.count));
	json_set_stack(object, model, sites, first->stack);
	buf_free(&explanation);
	cause_free(&cause);
	ledger_free(&ledger);
	return object;
}
