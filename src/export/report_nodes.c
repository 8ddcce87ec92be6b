#include "export/report_nodes.h"

#include "analysis/nodes.h"

static void append_once(struct nodes_report *report, size_t node)
{
	vec_each(known, &report->order)
		if (*known == node)
			return;
	*vec_add(&report->order) = node;
}

void nodes_report_order(struct nodes_report *report)
{
	for (size_t i = 0; i < report->nodes.count; i++) {
		const struct node_report *node = &report->nodes.items[i];

		if (node->report.moment)
			league_add(&report->league, &node->digest, i, node->offset_ns);
	}
	league_order(&report->league);
	vec_each(placing, &report->league.all)
		append_once(report, placing->node);
	for (int is_left_out = 0; is_left_out <= 1; is_left_out++)
		for (size_t i = 0; i < report->nodes.count; i++)
			if (is_left_out || report->nodes.items[i].report.moment)
				append_once(report, i);
}

void nodes_report_free(struct nodes_report *report)
{
	vec_each(node, &report->nodes)
		digest_free(&node->digest);
	vec_free(&report->nodes);
	vec_free(&report->league.all);
	vec_free(&report->order);
}

void nodes_report_each_note(const struct nodes_report *report,
			    void (*take)(void *context, const char *note), void *context)
{
	vec_each(node, &report->nodes) {
		char *note = NULL;

		if (node->trouble)
			note = xasprintf(node->report.model
						 ? "%s has no figures of that instant: %s"
						 : "%s is missing: %s",
					 node->name, node->trouble);
		else if (node->digest.left_out)
			note = xasprintf("%s has %u smaller processes that the ranks leave out.",
					 node->name, node->digest.left_out);
		if (note)
			take(context, note);
		free(note);
	}
	if (!report->shares_clock)
		take(context, JOB_CLOCK_NOTE);
}
