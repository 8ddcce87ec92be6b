#include "export/json_stacks.h"

#include "analysis/op_lists.h"
#include "model/heap.h"
#include "model/names.h"
#include "util/text.h"

/* One stack's blocks, over all processes. */
struct stack_sum {
	struct tally_key key;
	struct tally_value value;
	int64_t allocs, frees;
	size_t order; /* of first appearance, which breaks ties */
};

static json_t *json_frame(const struct model *model, const struct frame *frame)
{
	json_t *object = json_object();
	struct buf function = { 0 };

	frame_put_function(&function, &model->defs, frame);
	JSON_SET(object, "function",
		 frame->function ? json_text(buf_text(&function)) : json_null());
	if (frame->kind == FRAME_NATIVE) {
		JSON_SET(object, "module",
			 frame->module ? json_text(path_base(model_string(model, frame->module)))
				       : json_null());
		JSON_SET(object, "offset",
			 json_figure(frame->offset ? (int64_t)frame->offset : UNKNOWN));
	}
	JSON_SET(object, "file", json_name(model, frame->file));
	JSON_SET(object, "line", json_figure(frame->line ? (int64_t)frame->line : UNKNOWN));
	buf_free(&function);
	return object;
}

/* *cut becomes the number of frames that come before the first gap. */
static json_t *json_trace(const struct model *model, uint32_t trace, int64_t *cut)
{
	struct frame_list list = { 0 };
	json_t *array = json_array();

	*cut = UNKNOWN;
	frame_list_add(&list, &model->defs, trace);
	vec_each(frame, &list.frames) {
		if ((*frame)->kind != FRAME_GAP)
			json_array_append_new(array, json_frame(model, *frame));
		else if (*cut == UNKNOWN)
			*cut = (int64_t)json_array_size(array);
	}
	vec_free(&list.frames);
	return array;
}

json_t *json_site_frame(const struct model *model, struct site_cache *sites, uint32_t stack)
{
	uint32_t frame = site_of(sites, &model->defs, stack).frame;

	return frame ? json_frame(model, defs_frame(&model->defs, frame)) : json_null();
}

json_t *json_stack_operator(const struct model *model, struct site_cache *sites,
			    const struct tally_key *key)
{
	struct buf name = { 0 };
	json_t *string;

	stack_put_operator(&name, sites, &model->defs, key);
	string = name.len ? json_text(buf_text(&name)) : json_null();
	buf_free(&name);
	return string;
}

void json_set_stack(json_t *object, const struct model *model, struct site_cache *sites,
		    uint32_t stack_id)
{
	const struct defs *defs = &model->defs;
	struct stack stack = defs_stack(defs, stack_id);
	uint32_t origin = stack_started_by(defs, stack_id);
	int64_t python_cut, native_cut, origin_cut;
	json_t *python = json_trace(model, stack.python, &python_cut);
	json_t *native = json_trace(model, stack.native, &native_cut);

	JSON_SET(object, "site", json_site_frame(model, sites, stack_id));
	JSON_SET(object, "truncated", json_boolean(python_cut != UNKNOWN || native_cut != UNKNOWN));
	JSON_SET(object, "python_cut_at", json_figure(python_cut));
	JSON_SET(object, "native_cut_at", json_figure(native_cut));
	JSON_SET(object, "thread_started_by",
		 origin ? json_trace(model, defs_stack(defs, origin).python, &origin_cut)
			: json_null());
	JSON_SET(object, "python", python);
	JSON_SET(object, "native", native);
}

static json_t *json_constant(const char *text)
{
	return text ? json_string(text) : json_null();
}

static json_t *json_labels(const struct model *model, uint32_t stack)
{
	const char *at = model_string(model, defs_stack(&model->defs, stack).labels);
	json_t *array = json_array();

	while (*at) {
		char *label = xstrndup(at, strchrnul(at, LABEL_SEPARATOR) - at);

		json_array_append_new(array, json_text(label));
		at += strlen(label);
		at += *at != '\0';
		free(label);
	}
	return array;
}

static json_t *json_sum(const struct model *model, struct site_cache *sites,
			const struct stack_sum *sum)
{
	const struct source_info *source = source_info(sum->key.source);
	json_t *object = json_object();

	JSON_SET(object, "node", json_name(model, model->job.node));
	JSON_SET(object, "device", json_string(device_name(sum->key.device).text));
	JSON_SET(object, "source", json_string(source->id));
	JSON_SET(object, "live", json_integer(sum->value.bytes));
	JSON_SET(object, "blocks", json_integer(sum->value.blocks));
	JSON_SET(object, "allocs", json_integer(sum->allocs));
	JSON_SET(object, "frees", json_integer(sum->frees));
	JSON_SET(object, "estimated", json_boolean(tally_is_sampled(&sum->key)));
	if (source->from_driver) {
		JSON_SET(object, "in_pools", json_integer(sum->value.part));
		JSON_SET(object, "module", json_string(module_name(sum->key.module).text));
		JSON_SET(object, "space", json_constant(space_name(sum->key.space)));
		JSON_SET(object, "pages", json_constant(pages_name(sum->key.pages)));
	}
	if (source_is_inner_pool(sum->key.source))
		JSON_SET(object, "inside", json_string(source_info(sum->key.parent)->id));
	JSON_SET(object, "folded", json_boolean(sum->key.stack == STACK_OTHER));
	JSON_SET(object, "labels", json_labels(model, sum->key.stack));
	JSON_SET(object, "operator", json_stack_operator(model, sites, &sum->key));
	json_set_stack(object, model, sites, sum->key.stack);
	return object;
}

static int compare_sums(const void *left, const void *right)
{
	const struct stack_sum *a = left, *b = right;

	return a->value.bytes != b->value.bytes ? COMPARE(b->value.bytes, a->value.bytes)
						: COMPARE(a->order, b->order);
}

json_t *json_stacks(const struct report *report)
{
	const struct model *model = report_then(report);
	struct site_cache sites = { 0 };
	struct scope scope = { ANY_DEVICE, report->pid };
	VEC(struct stack_sum) sums = { 0 };
	struct intern keys = { 0 };
	json_t *array = json_array();

	vec_each(tally, &model->tallies.all) {
		const struct holding *held =
			moment_find(report->moment, tally - model->tallies.all.items);
		struct tally_key key = tally->key;
		struct stack_sum *sum;
		uint32_t index;

		if (key.kind != TALLY_BLOCKS || !scope_holds(model, scope, &key))
			continue;
		key.process = 0;
		if (tally_is_sampled(&key)) /* one entry, whatever its blocks' odds */
			key.pages = 1;
		index = intern_add(&keys, &key, sizeof(key), NULL);
		vec_resize(&sums, MAX(sums.count, index + 1));
		sum = &sums.items[index];
		sum->key = key;
		sum->order = index;
		sum->allocs += tally->allocs;
		sum->frees += tally->frees;
		if (held) {
			sum->value.bytes += held->value.bytes;
			sum->value.blocks += held->value.blocks;
			sum->value.part += held->value.part;
		}
	}
	vec_sort(&sums, compare_sums);
	vec_each(sum, &sums) {
		if (report->top && (json_array_size(array) == report->top || !sum->value.blocks))
			break;
		json_array_append_new(array, json_sum(model, &sites, sum));
	}
	site_cache_free(&sites);
	vec_free(&sums);
	intern_free(&keys);
	return array;
}
