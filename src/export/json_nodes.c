/*
 * Several nodes for programs: the same report as for one, with each list made of all the nodes'
 * rows, and with `nodes` and `ranks` besides.
 */
#include "export/json_value.h"
#include "export/report_nodes.h"
#include "model/names.h"

/* Lists that have an order of their own. The others go node by node, the worst first. */
static const struct sorting {
	const char *list, *key;
	bool is_falling; /* and cut at --top */
} sortings[] = {
	{ "stacks", "live", true },
	{ "leaks", "bytes_per_s", true },
	{ "outlived", "live", true },
	{ "never_freed", "live", true },
	{ "waste", "peak_saving", true },
	{ "operators", "allocated", true },
	{ "kernels", "total_s", true },
	{ "by_operator", "live", true },
	{ "ooms", "time_s" },
	{ "steps", "step" },
	{ "spans", "start_s" },
	{ "marks", "time_s" },
};

static const char *const instants[] = { "at_s",	     "time_s",	"start_s", "end_s",
					"started_s", "ended_s", "since_s", "until_s" };

/* What is left out for a node that lacks the instant. All else covers its whole run. */
static const char *const of_the_instant[] = { "at_s", "devices", "stacks", "outlived",
					      "by_operator" };

struct sorted_row {
	double value;
	size_t place;
};

static bool is_among(const char *key, const char *const *keys, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

/* Gives everything in it the job's clock, and the name that tells the node from the others. */
static void adopt(json_t *value, const struct node_report *node) /* NOLINT(misc-no-recursion) */
{
	const char *key;
	json_t *member;

	for (size_t i = 0; i < json_array_size(value); i++)
		adopt(json_array_get(value, i), node);
	json_object_foreach(value, key, member)
	{
		if (json_is_real(member) && is_among(key, instants, ARRAY_LEN(instants)))
			json_real_set(member,
				      json_real_value(member) + (double)node->offset_ns / 1e9);
		else if (json_is_string(member) && strcmp(key, "node") == 0)
			JSON_SET(value, key, json_text(node->name));
		else
			adopt(member, node);
	}
}

static json_t *json_of_node(const struct node_report *node)
{
	struct report report = node->report;
	struct moment moment = { 0 };
	json_t *root, *processes;

	if (!node->report.moment) {
		report.when = when_at_rest(report.model);
		free(when_resolve(&report.when, report.model, &moment));
		report.moment = &moment;
	}
	root = report_json(&report);
	moment_free(&moment);
	processes = json_object_get(root, "processes");
	for (size_t i = 0; i < json_array_size(processes) && !node->report.moment; i++)
		JSON_SET(json_array_get(processes, i), "rss", json_null());
	for (size_t i = 0; i < ARRAY_LEN(of_the_instant) && !node->report.moment; i++)
		JSON_SET(root, of_the_instant[i], json_null());
	adopt(root, node);
	return root;
}

static void merge_list(json_t *root, const char *key, json_t *rows, const struct node_report *node)
{
	json_t *all = json_object_get(root, key);

	if (!json_is_array(all))
		JSON_SET(root, key, all = json_array());
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);
		char *note = json_is_string(row)
				     ? xasprintf("On %s: %s", node->name, json_string_value(row))
				     : NULL;

		if (json_is_object(row))
			JSON_SET(row, "node", json_text(node->name));
		json_array_append_new(all, note ? json_text(note) : json_incref(row));
		free(note);
	}
}

/* Lists are joined and counts summed. The rest is the worst node's, and each has its own too. */
static void merge(json_t *root, json_t *entry, json_t *own, const struct node_report *node)
{
	const char *key;
	json_t *value;

	json_object_foreach(own, key, value)
	{
		json_t *known = json_object_get(root, key);

		if (strcmp(key, "schema") == 0)
			continue;
		if (json_is_array(value))
			merge_list(root, key, value, node);
		else if (json_is_integer(value))
			JSON_SET(root, key,
				 json_integer(json_integer_value(known) +
					      json_integer_value(value)));
		else if (!known)
			JSON_SET(root, key, json_deep_copy(value));
		if (json_is_object(value) || json_is_real(value))
			json_object_set(entry, key, value);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct sorted_row *a = left, *b = right;

	return a->value != b->value ? COMPARE(a->value, b->value) : COMPARE(a->place, b->place);
}

static void sort_list(json_t *root, const struct sorting *sorting, size_t top)
{
	json_t *list = json_object_get(root, sorting->list), *sorted;
	VEC(struct sorted_row) rows = { 0 };

	if (!json_is_array(list))
		return;
	for (size_t i = 0; i < json_array_size(list); i++) {
		double value =
			json_number_value(json_object_get(json_array_get(list, i), sorting->key));

		*vec_add(&rows) = (struct sorted_row){ sorting->is_falling ? -value : value, i };
	}
	vec_sort(&rows, compare_rows);
	sorted = json_array();
	vec_each(row, &rows)
		if (!sorting->is_falling || !top || json_array_size(sorted) < top)
			json_array_append(sorted, json_array_get(list, row->place));
	JSON_SET(root, sorting->list, sorted);
	vec_free(&rows);
}

/* The worst node names the job. Its status is that of the first node to fail. */
static void sum_job(json_t *job, const struct nodes_report *report)
{
	const struct model *speaker = NULL;
	int64_t events = 0, lost = 0, failed = 0, cured = 0;
	uint64_t start_unix_ns = UINT64_MAX, end_ns = 0, failed_ns = UINT64_MAX;
	bool is_complete = true, has_passed = true;

	vec_each(node, &report->nodes) {
		const struct model *model = node->report.model;
		uint64_t its_end_ns = node->offset_ns + node->digest.duration_ns;

		is_complete &= model && !node->report.shortfall;
		has_passed &= model && model->exited && !model->exit.code;
		if (!model)
			continue;
		events += model->events;
		lost += model->lost_events;
		failed += node->digest.failed_ooms;
		cured += node->digest.cured_ooms;
		start_unix_ns = MIN(start_unix_ns, model->job.started_unix_ns);
		end_ns = MAX(end_ns, its_end_ns);
		if (node->digest.has_failed && its_end_ns < failed_ns) {
			speaker = model;
			failed_ns = its_end_ns;
		}
	}
	JSON_SET(job, "pid", json_null());
	JSON_SET(job, "started_unix_s", json_seconds(start_unix_ns));
	JSON_SET(job, "duration_s", json_seconds(end_ns));
	JSON_SET(job, "exit_code",
		 json_figure(speaker && speaker->exit.code >= 0 ? speaker->exit.code
			     : has_passed			? 0
								: UNKNOWN));
	JSON_SET(job, "signal",
		 json_figure(speaker && speaker->exit.signal ? speaker->exit.signal : UNKNOWN));
	JSON_SET(job, "events", json_integer(events));
	JSON_SET(job, "lost_events", json_integer(lost));
	JSON_SET(job, "failed_ooms", json_integer(failed));
	JSON_SET(job, "recovered_ooms", json_integer(cured));
	JSON_SET(job, "complete", json_boolean(is_complete));
}

static json_t *json_rank(const struct nodes_report *report, const struct placing *placing)
{
	const struct stance *stance = placing->stance;
	bool is_host = stance->device == DEVICE_HOST;
	json_t *object = json_object();

	JSON_SET(object, "node", json_text(report->nodes.items[placing->node].name));
	JSON_SET(object, "rank", json_figure(stance->rank < 0 ? UNKNOWN : stance->rank));
	JSON_SET(object, "pid", json_integer(stance->pid));
	JSON_SET(object, "device", json_string(device_name(stance->device).text));
	JSON_SET(object, "at_s", json_seconds(placing->offset_ns + stance->at_ns));
	JSON_SET(object, "used", json_integer(stance->used));
	JSON_SET(object, "reserved", json_figure(is_host ? UNKNOWN : stance->reserved));
	JSON_SET(object, "driver", json_figure(is_host ? UNKNOWN : stance->held));
	JSON_SET(object, "rss", json_figure(is_host ? stance->held : UNKNOWN));
	JSON_SET(object, "capacity", json_figure(stance->capacity));
	JSON_SET(
		object, "free",
		json_figure(stance->taken == UNKNOWN ? UNKNOWN : stance->capacity - stance->taken));
	JSON_SET(object, "device_peak", json_integer(stance->peak));
	JSON_SET(object, "over_median_percent",
		 json_figure(placing->is_compared ? placing->over_median_percent : UNKNOWN));
	JSON_SET(object, "failed_ooms", json_integer(stance->failed_ooms));
	JSON_SET(object, "leak_bytes_per_s",
		 json_figure(stance->is_approximate ? UNKNOWN : stance->leak_bytes_per_s));
	JSON_SET(object, "ended", json_boolean(stance->has_ended));
	return object;
}

static json_t *json_entry(const struct node_report *node)
{
	const struct model *model = node->report.model;
	json_t *entry = json_object();

	JSON_SET(entry, "node", json_text(node->name));
	JSON_SET(entry, "source", json_text(node->source));
	JSON_SET(entry, "hostname", model ? json_name(model, model->job.node) : json_null());
	JSON_SET(entry, "error", node->trouble ? json_text(node->trouble) : json_null());
	JSON_SET(entry, "started_s", model ? json_seconds(node->offset_ns) : json_null());
	JSON_SET(entry, "at_s", json_null());
	JSON_SET(entry, "job", json_null());
	return entry;
}

static void add_note(void *notes, const char *note)
{
	json_array_append_new(notes, json_text(note));
}

/* An empty list would claim that no node has any. */
static void admit_unknown_leaks(json_t *root, bool is_unknown)
{
	if (is_unknown && !json_array_size(json_object_get(root, "leaks")))
		JSON_SET(root, "leaks", json_null());
}

void nodes_put_json(struct buf *out, const struct nodes_report *report)
{
	json_t *nodes = json_array(), *ranks = json_array(), *notes = json_array(), *root = NULL;
	bool lacks_verdict = false;

	nodes_report_each_note(report, add_note, notes);
	vec_each(index, &report->order) {
		const struct node_report *node = &report->nodes.items[*index];
		json_t *entry = json_entry(node),
		       *own = node->report.model ? json_of_node(node) : NULL;

		if (!root)
			root = json_pack("{sO so so so so}", "schema",
					 json_object_get(own, "schema"), "job",
					 json_deep_copy(json_object_get(own, "job")), "notes",
					 notes, "nodes", nodes, "ranks", ranks);
		lacks_verdict |= !json_is_array(json_object_get(own, "leaks"));
		merge(root, entry, own, node);
		json_array_append_new(nodes, entry);
		json_decref(own);
	}
	vec_each(placing, &report->league.all)
		json_array_append_new(ranks, json_rank(report, placing));
	for (size_t i = 0; i < ARRAY_LEN(sortings); i++)
		sort_list(root, &sortings[i], report->top);
	admit_unknown_leaks(root, lacks_verdict);
	sum_job(json_object_get(root, "job"), report);
	json_put(out, root, true);
}
