#include "analysis/owners.h"

#include "analysis/owner_rules.h"
#include "model/heap.h"
#include "model/names.h"

static const char *const names[OWNER_KIND_COUNT] = {
	[OWNER_OTHER] = "other",
	[OWNER_WEIGHTS] = "weights",
	[OWNER_GRADIENTS] = "gradients",
	[OWNER_OPTIMIZER] = "optimizer",
	[OWNER_ACTIVATIONS] = "activations",
	[OWNER_KV_CACHE] = "kv_cache",
	[OWNER_COMMUNICATION] = "communication",
	[OWNER_WORKSPACE] = "workspace",
};

/* The innermost frame that says anything decides. The cache holds kinds plus one. */
static enum owner_kind owner_of_trace(struct owner_cache *cache, const struct defs *defs,
				      uint32_t id)
{
	struct trace trace = defs_trace(defs, id);

	vec_resize(&cache->frames, defs->frames.count);
	for (size_t i = 0; i < trace.depth; i++) {
		uint32_t frame = trace.frames[i];

		if (frame >= cache->frames.count)
			continue;
		if (!cache->frames.items[frame])
			cache->frames.items[frame] =
				1 + owner_of_frame(defs, defs_frame(defs, frame));
		if (cache->frames.items[frame] != 1 + OWNER_OTHER)
			return cache->frames.items[frame] - 1;
	}
	return OWNER_OTHER;
}

static enum owner_kind owner_of_stack(struct owner_cache *cache, const struct defs *defs,
				      uint32_t id)
{
	struct stack stack = defs_stack(defs, id);
	enum owner_kind native = owner_of_trace(cache, defs, stack.native);
	enum owner_kind python = owner_of_trace(cache, defs, stack.python), origin;

	/* Beneath backward, Python may be running a forward pass again, for a checkpoint. */
	if (native && (native != OWNER_GRADIENTS || !python))
		return native;
	if (python)
		return python;
	/* Loaders start threads for the purpose. Any other thread goes on to unrelated work. */
	origin = owner_of_trace(cache, defs, defs_stack(defs, stack.origin).python);
	return origin == OWNER_WEIGHTS ? origin : OWNER_OTHER;
}

static enum owner_kind owner_of_blocks(struct owner_cache *cache, const struct defs *defs,
				       const struct tally_key *key)
{
	if (key->source == SOURCE_PTA_WORKSPACE || key->source == SOURCE_ATB)
		return OWNER_WORKSPACE;
	if (source_info(key->source)->from_driver && module_communicates(key->module))
		return OWNER_COMMUNICATION;
	/* What malloc gives a forward pass is no activation. */
	if (key->stack >= defs->stacks.count || source_is_heap(key->source))
		return OWNER_OTHER;
	/* A line's text comes after its frame, and a rule may turn on it. */
	if (cache->renamings != defs->renamings + defs->lines_defined)
		cache->stacks.count = cache->frames.count = 0;
	cache->renamings = defs->renamings + defs->lines_defined;
	vec_resize(&cache->stacks, defs->stacks.count);
	if (!cache->stacks.items[key->stack])
		cache->stacks.items[key->stack] = 1 + owner_of_stack(cache, defs, key->stack);
	return cache->stacks.items[key->stack] - 1;
}

const char *owner_of(struct owner_cache *cache, const struct model *model,
		     const struct tally_key *key)
{
	const char *labels, *innermost;

	if (key->kind == TALLY_MAPPED_FILE)
		return is_file_of_weights(model_string(model, key->stack)) ? names[OWNER_WEIGHTS]
									   : NULL;
	labels = model_string(model, defs_stack(&model->defs, key->stack).labels);
	innermost = strrchr(labels, LABEL_SEPARATOR);
	if (*labels)
		return innermost ? innermost + 1 : labels;
	return names[owner_of_blocks(cache, &model->defs, key)];
}

void owner_cache_free(struct owner_cache *cache)
{
	vec_free(&cache->stacks);
	vec_free(&cache->frames);
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner *a = left, *b = right;

	return a->amount.bytes != b->amount.bytes ? COMPARE(b->amount.bytes, a->amount.bytes)
						  : strcmp(a->name, b->name);
}

void owners_find(struct owners *owners, struct owner_cache *cache, const struct model *model,
		 const struct moment *moment, struct scope scope)
{
	struct intern known = { 0 }, files = { 0 };
	struct shares shares = { 0 };
	const char *last_name = NULL;
	uint32_t index = 0;

	owners_free(owners);
	shares_find(&shares, model, moment, NULL, scope);
	vec_each(share, &shares.all) {
		const char *name = owner_of(cache, model, &share->key);
		bool is_new = true;

		/* Processes that map one file share its pages. */
		if (share->key.kind == TALLY_MAPPED_FILE)
			intern_add(&files, &share->key.stack, sizeof(share->key.stack), &is_new);
		if (!name || !is_new)
			continue;
		if (name != last_name)
			index = intern_add(&known, name, strlen(name), &is_new);
		last_name = name;
		if (index >= owners->all.count)
			vec_add(&owners->all)->name = xstrdup(name);
		amount_add(&owners->all.items[index].amount, &share->amount);
	}
	vec_sort(&owners->all, compare_owners);
	vec_free(&shares.all);
	intern_free(&known);
	intern_free(&files);
}

void owners_free(struct owners *owners)
{
	vec_each(owner, &owners->all)
		free(owner->name);
	vec_free(&owners->all);
}
