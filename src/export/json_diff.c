/* `memtop diff --json`. Its fields are a promise: add, but never rename or remove. */
#include "export/json_leaks.h"
#include "export/json_stacks.h"
#include "export/report_diff.h"
#include "model/names.h"

#define SCHEMA 1

static json_t *json_side(const char *source, const struct report *side)
{
	json_t *object = json_object(), *job = json_job(side->model);

	JSON_SET(job, "complete", json_boolean(!side->shortfall));
	JSON_SET(object, "source", json_text(source));
	JSON_SET(object, "at_s", json_seconds(side->moment->time_ns));
	JSON_SET(object, "job", job);
	return object;
}

static void set_figures(json_t *object, int64_t before, int64_t after)
{
	JSON_SET(object, "before", json_integer(before));
	JSON_SET(object, "after", json_integer(after));
	JSON_SET(object, "change", json_integer(after - before));
}

static json_t *json_sums(const struct diff_sums *sums, const char *key, size_t top)
{
	json_t *array = json_array();

	for (size_t i = 0; i < sums->all.count && (!top || i < top); i++) {
		const struct diff_sum *sum = &sums->all.items[i];
		json_t *object = json_object();

		JSON_SET(object, "device", json_string(device_name(sum->device).text));
		JSON_SET(object, key, json_text(sum->name));
		set_figures(object, sum->bytes[DIFF_BEFORE], sum->bytes[DIFF_AFTER]);
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *json_site(const struct diff_report *report, struct site_cache sites[DIFF_SIDES],
			 const struct diff_site *site)
{
	int side = diff_named_side(site);
	const struct model *model = report->sides[side].then;
	const struct holder *holder = &site->sides[side];
	const struct holder *before = &site->sides[DIFF_BEFORE], *after = &site->sides[DIFF_AFTER];
	uint32_t was = defs_frame(&report->sides[DIFF_BEFORE].then->defs, before->site.frame)->line;
	bool is_file = holder->key.kind == TALLY_MAPPED_FILE;
	json_t *object = json_holder_place(model, holder);

	set_figures(object, before->amount.bytes, after->amount.bytes);
	JSON_SET(object, "blocks_before", json_integer(before->amount.blocks));
	JSON_SET(object, "blocks_after", json_integer(after->amount.blocks));
	JSON_SET(object, "only_in",
		 before->identity && after->identity
			 ? json_null()
			 : json_string(side == DIFF_BEFORE ? "before" : "after"));
	JSON_SET(object, "line_before", json_figure(was ? (int64_t)was : UNKNOWN));
	JSON_SET(object, "operator", json_stack_operator(model, &sites[side], &holder->key));
	if (is_file)
		JSON_SET(object, "path", json_name(model, holder->key.stack));
	json_set_stack(object, model, &sites[side], is_file ? 0 : holder->key.stack);
	return object;
}

void diff_put_json(struct buf *out, const struct diff_report *report)
{
	const struct diff *diff = &report->diff;
	json_t *root = json_object(), *stacks = json_array();
	struct site_cache sites[DIFF_SIDES] = { 0 };

	for (size_t i = 0; i < diff->sites.count && (!report->top || i < report->top); i++)
		json_array_append_new(stacks, json_site(report, sites, &diff->sites.items[i]));
	JSON_SET(root, "schema", json_integer(SCHEMA));
	JSON_SET(root, "before",
		 json_side(report->sources[DIFF_BEFORE], &report->sides[DIFF_BEFORE]));
	JSON_SET(root, "after", json_side(report->sources[DIFF_AFTER], &report->sides[DIFF_AFTER]));
	JSON_SET(root, "pools", json_sums(&diff->pools, "pool", 0));
	JSON_SET(root, "operators", json_sums(&diff->operators, "operator", report->top));
	JSON_SET(root, "stacks", stacks);
	JSON_SET(root, "sequence", json_diff_steps(report));
	json_put(out, root, true);
	for (int side = 0; side < DIFF_SIDES; side++)
		site_cache_free(&sites[side]);
}
