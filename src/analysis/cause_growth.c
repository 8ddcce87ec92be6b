#include "analysis/cause_growth.h"

#include "analysis/owners.h"
#include "model/heap.h"
#include "util/text.h"

#define ONE_PASS_NS (30 * SECOND) /* the first includes compiling its operators */
#define ONE_LOAD_NS (1800 * SECOND)

enum rise_kind {
	RISE_SURE,
	RISE_LIKELY,
	RISE_PASS,
	RISE_LOAD,
};

static bool is_in_a_loader(const struct model *model, uint32_t stack)
{
	struct trace python = defs_trace(&model->defs, defs_stack(&model->defs, stack).python);

	for (size_t i = 0; i < python.depth; i++) {
		const struct frame *frame = defs_frame(&model->defs, python.frames[i]);
		const char *function = model_string(model, frame->function);

		if (frame_role(&model->defs, frame) == FRAME_USER &&
		    (strcmp(function, "load") == 0 || text_starts_with(function, "load_")))
			return true;
	}
	return false;
}

/* Whether its process was also freeing and taking memory again, as a loop does. */
static bool is_in_a_loop(const struct moment *moment, const struct leak *leak)
{
	vec_each(ascent, &moment->climbs.all)
		if (ascent->key.process == leak->holder.key.process &&
		    source_is_heap(ascent->key.source) == source_is_heap(leak->holder.key.source))
			return ascent->pace.recycled_ns >
			       leak->since_ns + (leak->until_ns - leak->since_ns) / 2;
	return false;
}

/* On a real card, the pieces of one large request take long enough to be a steady rise. */
static bool is_the_request(const struct incident *incident, const struct leak *leak)
{
	return incident_is_in_pieces(incident) && leak->holder.key.source == SOURCE_DRIVER &&
	       leak->holder.key.stack == incident->first.stack &&
	       leak->gained <= incident->evidence.first.pieces;
}

static enum rise_kind kind_of(const struct model *model, const struct incident *incident,
			      const struct leak *leak, const char *owner, bool is_leak)
{
	uint64_t span_ns = leak->until_ns - leak->since_ns;

	if (leak->steps || span_ns >= ONE_LOAD_NS)
		return RISE_SURE;
	if (is_the_request(incident, leak) || is_in_a_loader(model, leak->holder.key.stack))
		return RISE_LOAD;
	if (span_ns < ONE_PASS_NS && strcmp(owner, "activations") == 0)
		return RISE_PASS;
	return is_leak && is_in_a_loop(&incident->moment, leak) ? RISE_SURE : RISE_LIKELY;
}

void growth_find(struct growth *growth, struct site_cache *sites, const struct model *model,
		 const struct incident *incident, const struct ledger *ledger)
{
	struct scope scope = { incident->first.device };
	struct leaks rises = { 0 }, leaks = { 0 };
	struct owner_cache owners = { 0 };
	size_t sure_count = 0;

	leaks_find_growth(&rises, sites, model, &incident->moment, scope);
	if (rises.all.count)
		leaks_find(&leaks, sites, model, &incident->moment, scope);
	vec_each(rise, &rises.all) {
		const char *owner = owner_of(&owners, model, &rise->holder.key);
		enum rise_kind kind = kind_of(model, incident, rise, owner ? owner : "",
					      leaks_at_site(&leaks, rise->holder.identity));
		size_t at = kind == RISE_SURE ? sure_count : growth->sites.all.count;

		growth->pass_bytes += kind == RISE_PASS ? rise->gained : 0;
		if (kind == RISE_PASS || kind == RISE_LOAD ||
		    ledger_shows_untouched(ledger, rise->holder.key.source, rise->gained))
			continue;
		*vec_insert(&growth->sites.all, at) = *rise;
		sure_count += kind == RISE_SURE;
		growth->bytes += rise->gained;
		growth->sure_bytes += kind == RISE_SURE ? rise->gained : 0;
		if (!at)
			growth->is_of_activations = owner && strcmp(owner, "activations") == 0;
	}
	owner_cache_free(&owners);
	leaks_free(&leaks);
	leaks_free(&rises);
}
