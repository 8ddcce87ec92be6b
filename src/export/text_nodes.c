/* Several nodes for people: the ranks, the nodes, and then the worst node's own report. */
#include "analysis/nodes.h"
#include "export/report_nodes.h"
#include "export/writer.h"
#include "model/names.h"

#define MAX_NAME_COLUMNS 40

static const struct node_report *node_at(const struct nodes_report *report, size_t place)
{
	return &report->nodes.items[report->order.items[place]];
}

static int name_columns(const struct nodes_report *report)
{
	size_t most = strlen("NODE");

	vec_each(node, &report->nodes)
		most = MAX(most, strlen(node->name));
	return (int)MIN(most, MAX_NAME_COLUMNS);
}

static void put_note(void *writer, const char *note)
{
	writer_line(writer, "Note: %s", note);
}

static void put_heading(struct writer *writer, const struct nodes_report *report)
{
	const struct digest *worst = &node_at(report, 0)->digest;
	unsigned failed = 0;

	vec_each(node, &report->nodes)
		failed += node->digest.failed_ooms;
	buf_puts(&writer->line, worst->name);
	if (*worst->label)
		buf_printf(&writer->line, " (%s)", worst->label);
	buf_printf(&writer->line, " on %zu nodes", report->nodes.count);
	if (failed)
		buf_printf(&writer->line, ", %u OOM%s", failed, failed == 1 ? "" : "s");
	writer_end_line(writer);
	nodes_report_each_note(report, put_note, writer);
	vec_each(node, &report->nodes) {
		if (node->report.shortfall)
			writer_line(writer, "Note: on %s: %s", node->name, node->report.shortfall);
		if (node->digest.lost_events)
			writer_line(writer,
				    "Note: on %s, %s events were lost, so figures are approximate.",
				    node->name, format_count(node->digest.lost_events).text);
	}
}

static void put_rank(struct writer *writer, const struct nodes_report *report,
		     const struct placing *placing)
{
	const struct stance *stance = placing->stance;

	if (stance->rank >= 0)
		buf_printf(&writer->line, "  %4d", stance->rank);
	else
		buf_puts(&writer->line, "     -");
	buf_printf(&writer->line, "  %-*s %7u  %-7s", name_columns(report),
		   report->nodes.items[placing->node].name, stance->pid,
		   device_name(stance->device).text);
	if (placing->full_percent >= 0)
		buf_printf(&writer->line, "%3d%%", placing->full_percent);
	else
		buf_puts(&writer->line, "   ?");
	buf_printf(&writer->line, " %9s %9s %9s  ", format_bytes(stance->used).text,
		   stance->device == DEVICE_HOST ? "" : format_bytes(stance->reserved).text,
		   format_bytes(stance->held).text);
	placing_put_note(&writer->line, placing);
	writer_end_line(writer);
}

static void put_ranks(struct writer *writer, const struct nodes_report *report)
{
	const struct league *league = &report->league;
	size_t listed = report->top ? MIN(report->top, league->all.count) : league->all.count;
	const struct node_report *worst = node_at(report, 0);
	char *when = when_describe_for_nodes(worst->digest.when, worst->offset_ns);

	writer_end_line(writer);
	if (listed) {
		writer_line(writer, "Ranks, the worst first, %s:", when);
		writer_line(writer, "  %4s  %-*s %7s  %-7s%4s %9s %9s %9s", "RANK",
			    name_columns(report), "NODE", "PID", "DEVICE", "FULL", "USED",
			    "RESERVED", league->is_of_hosts ? "RSS" : "DRIVER");
	} else {
		writer_line(writer, "No process held any memory %s.", when);
	}
	free(when);
	for (size_t i = 0; i < listed; i++)
		put_rank(writer, report, &league->all.items[i]);
	if (listed < league->all.count)
		writer_line(writer, "  and %zu more, which --top 0 lists",
			    league->all.count - listed);
	if (league->median)
		writer_line(writer, "  The median rank holds %s.",
			    format_bytes(league->median).text);
}

static void put_nodes(struct writer *writer, const struct nodes_report *report)
{
	writer_end_line(writer);
	writer_line(writer, "  %-*s  %-18s %9s %9s %9s %6s %5s", name_columns(report), "NODE",
		    "STATE", "STARTED", "RAN", "SHOWN AT", "STEP", "OOMS");
	for (size_t i = 0; i < report->order.count; i++) {
		const struct node_report *node = node_at(report, i);
		const struct digest *digest = &node->digest;

		buf_printf(&writer->line, "  %-*s  ", name_columns(report), node->name);
		if (!node->report.model) {
			writer_line(writer, "missing");
			continue;
		}
		writer_line(writer, "%-18s %9s %9s %9s %6s %5u", digest->state.text,
			    format_instant(node->offset_ns).text,
			    format_instant(digest->duration_ns).text,
			    node->report.moment
				    ? format_instant(node->offset_ns + node->report.moment->time_ns)
					      .text
				    : "-",
			    digest->step ? format_count(digest->step).text : "-",
			    digest->failed_ooms);
	}
}

static void put_in_full(struct writer *writer, const struct node_report *node, bool is_worst)
{
	writer_end_line(writer);
	buf_printf(&writer->line, "== %s%s", node->name,
		   is_worst ? ", which has the worst rank" : "");
	if (node->offset_ns)
		buf_puts(&writer->line, ". Times count from its own start.");
	writer_end_line(writer);
	report_put_text(writer->out, &node->report);
}

void nodes_put_text(struct buf *out, const struct nodes_report *report)
{
	struct writer writer = { out };

	put_heading(&writer, report);
	put_ranks(&writer, report);
	put_nodes(&writer, report);
	for (size_t i = 0; i < (report->top ? 1 : report->order.count); i++)
		if (node_at(report, i)->report.moment)
			put_in_full(&writer, node_at(report, i), !i && report->league.all.count);
	if (report->top) {
		writer_end_line(&writer);
		writer_line(&writer, "For another node in full, give its source alone; for all, "
				     "--top 0.");
	}
	writer_free(&writer);
}
