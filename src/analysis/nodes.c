#include "analysis/nodes.h"

#include "util/format.h"
#include "util/text.h"

void job_clock_add(struct job_clock *clock, uint64_t started_unix_ns, uint64_t length_ns)
{
	if (!clock->last_unix_ns || started_unix_ns < clock->first_unix_ns)
		clock->first_unix_ns = started_unix_ns;
	clock->last_unix_ns = MAX(clock->last_unix_ns, started_unix_ns);
	clock->longest_ns = MAX(clock->longest_ns, length_ns);
}

bool job_clock_is_shared(const struct job_clock *clock)
{
	return clock->last_unix_ns - clock->first_unix_ns <= clock->longest_ns;
}

uint64_t job_clock_offset_ns(const struct job_clock *clock, uint64_t started_unix_ns)
{
	return job_clock_is_shared(clock) ? started_unix_ns - clock->first_unix_ns : 0;
}

char *when_move_to_node(struct when *when, uint64_t offset_ns, uint64_t length_ns)
{
	if (when->kind != WHEN_TIME)
		return NULL;
	if (when->time_ns < offset_ns)
		return xasprintf("it started only at %s.", format_instant(offset_ns).text);
	if (when->time_ns - offset_ns > length_ns)
		return xasprintf("its last instant is %s.",
				 format_instant(offset_ns + length_ns).text);
	when->time_ns -= offset_ns;
	return NULL;
}

char *when_describe_for_nodes(struct when when, uint64_t offset_ns)
{
	if (when.kind == WHEN_PEAK && when.device < 0)
		return xstrdup("at each device's peak");
	if (when.kind == WHEN_OOM || when.kind == WHEN_TIME)
		return xasprintf("at %s%s", when.kind == WHEN_OOM ? "the OOM of " : "",
				 format_instant(offset_ns + when.time_ns).text);
	return when_describe(when);
}

enum spelling {
	BY_MACHINE,
	BY_FILE,
	BY_SOURCE,
	BY_PLACE,
};

static char *spell(const struct node_naming *node, enum spelling spelling, size_t place)
{
	const char *file = path_base(node->source);

	if (spelling == BY_MACHINE && node->machine && *node->machine)
		return xstrdup(node->machine);
	if (spelling <= BY_FILE && *file)
		return xstrndup(file,
				strlen(file) -
					(text_ends_with(file, ".memtop") ? strlen(".memtop") : 0));
	return spelling <= BY_SOURCE ? xstrdup(node->source)
				     : xasprintf("%s#%zu", node->source, place + 1);
}

void nodes_choose_names(struct node_naming *nodes, size_t count)
{
	bool *is_shared = xcalloc(count, sizeof(*is_shared));

	for (enum spelling spelling = BY_MACHINE; spelling <= BY_PLACE; spelling++) {
		for (size_t i = 0; i < count; i++) {
			if (is_shared[i])
				free(nodes[i].name);
			if (is_shared[i] || spelling == BY_MACHINE)
				nodes[i].name = spell(&nodes[i], spelling, i);
			is_shared[i] = false;
		}
		for (size_t i = 0; i < count; i++)
			for (size_t j = 0; j < i; j++)
				if (strcmp(nodes[i].name, nodes[j].name) == 0)
					is_shared[i] = is_shared[j] = true;
	}
	free(is_shared);
}
