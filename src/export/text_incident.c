/* An OOM in the text report, and as `memtop run` tells of it. */
#include "analysis/cause.h"
#include "analysis/frames.h"
#include "export/text_parts.h"
#include "model/heap.h"
#include "model/names.h"

#define INCIDENT_HOLDERS 5
#define INCIDENTS_LISTED 20
#define BLOCKS_LISTED 3
#define PROSE_COLUMNS 100

static bool starts_with_unit(const char *word)
{
	return word[0] && strchr("KMGTPE", word[0]) && strncmp(word + 1, "iB", 2) == 0;
}

/* Breaks at spaces, so that a setting can be copied whole. text may be NULL. */
static void put_paragraph(struct writer *writer, const char *label, const char *text)
{
	size_t indent = 2 + strlen(label);

	for (; text && *text; label = "") {
		size_t len = strlen(text);

		if (indent + len > PROSE_COLUMNS) {
			const char *space = memrchr(text, ' ', PROSE_COLUMNS - indent + 1);

			if (space && starts_with_unit(space + 1))
				space = memrchr(text, ' ', space - text);
			len = space ? (size_t)(space - text) : strcspn(text, " ");
		}
		writer_line(writer, "%*s%.*s", (int)indent, label, (int)len, text);
		text += len + strspn(text + len, " ");
	}
}

static void put_cause(struct writer *writer, const struct incident *incident)
{
	struct cause cause;

	cause_find(&cause, &writer->sites, writer->model, incident);
	put_paragraph(writer, "", cause.verdict);
	put_paragraph(writer, "", cause.detail);
	put_paragraph(writer, "", cause.second_factor);
	put_paragraph(writer, "", cause.doubt);
	vec_each(tip, &cause.advice)
		put_paragraph(writer, "Try: ", *tip);
	cause_free(&cause);
}

static void put_blocks(struct writer *writer, const struct incident *incident, const char *title,
		       const struct block *blocks, size_t count)
{
	if (!count)
		return;
	writer_end_line(writer);
	writer_line(writer, "  %s", title);
	writer_line(writer, "    %9s %8s  %-7s  %s", "SIZE", "AGE", "POOL", "WHERE");
	for (size_t i = 0; i < MIN(count, BLOCKS_LISTED); i++) {
		struct notable_block block =
			cause_block(&writer->sites, writer->model, incident, &blocks[i]);

		buf_printf(&writer->line, "    %9s %8s  %-7s  ", format_bytes(blocks[i].size).text,
			   format_duration(block.age_ns).text, holder_pool(&block.holder).text);
		holder_put_line(&writer->line, writer->model, &block.holder);
		holder_put_calls(&writer->line, writer->model, &block.holder, " > ");
		writer_end_line(writer);
	}
}

static void put_incident(struct writer *writer, const struct incident *incident, size_t top)
{
	const struct defs *defs = &writer->model->defs;
	struct stack stack = defs_stack(defs, incident->first.stack);
	struct scope scope = { incident->first.device };
	struct ledger ledger;

	ledger_compute(&ledger, writer->model, &incident->moment, scope);
	buf_printf(&writer->line, "OUT OF MEMORY on %s after %s (OOM %u, ",
		   device_name(scope.device).text, format_instant(incident->first.time_ns).text,
		   incident->number);
	prose_process(&writer->line, writer->model, incident->first.process);
	writer_line(writer, ")");
	buf_puts(&writer->line, "  ");
	prose_request(&writer->line, incident, &ledger);
	writer_end_line(writer);
	buf_puts(&writer->line, "  ");
	prose_failure(&writer->line, incident);
	writer_line(writer, ".");
	buf_puts(&writer->line, "  ");
	prose_outcome(&writer->line, incident);
	writer_end_line(writer);
	writer_end_line(writer);
	put_cause(writer, incident);
	writer_end_line(writer);

	writer_trace(writer, "Python", stack.python);
	if (site_of(&writer->sites, defs, incident->first.stack).by_thread)
		writer_trace(
			writer, "Its thread was started by",
			defs_stack(defs, stack_started_by(defs, incident->first.stack)).python);
	writer_trace(writer, "C", stack.native);
	if (stack.python || stack.native)
		writer_end_line(writer);
	writer_ledger(writer, &ledger, &incident->usage);
	writer_end_line(writer);
	writer_line(writer, "  Held at that moment:");
	writer_holders(writer, &incident->moment, scope, top);
	put_blocks(writer, incident, "The largest live blocks:", incident->evidence.largest.items,
		   incident->evidence.largest.count);
	put_blocks(writer, incident, "The newest:", incident->evidence.newest.items,
		   incident->evidence.newest.count);
	ledger_free(&ledger);
}

void report_put_incident(struct buf *out, const struct model *model,
			 const struct incident *incident)
{
	struct writer writer = { out, model };

	put_incident(&writer, incident, INCIDENT_HOLDERS);
	if (model->lost_events || device_is_estimated(model, incident->first.device))
		writer_caveats(&writer, "  Note: ");
	writer_free(&writer);
}

static void list_incident(struct writer *writer, const struct incident *incident)
{
	static const char *const verdicts[] = { "open", "recovered", "failed" };
	const struct defs *defs = &writer->model->defs;
	struct cause cause;

	cause_find(&cause, &writer->sites, writer->model, incident);
	buf_printf(&writer->line, "  oom:%-4u %8s  %-6s %9s  %-9s  %-15s  ", incident->number,
		   format_instant(incident->first.time_ns).text,
		   device_name(incident->first.device).text,
		   incident_is_kill(incident) ? "killed" : format_bytes(incident->requested).text,
		   verdicts[incident->verdict], cause_name(cause.id));
	cause_free(&cause);
	site_put_line(&writer->line, defs, site_of(&writer->sites, defs, incident->first.stack));
	writer_end_line(writer);
}

/* A step has a number too. */
static const struct incident *incident_asked_for(const struct report *report)
{
	return report->when.kind == WHEN_OOM ? model_incident(report->model, report->when.number)
					     : NULL;
}

const struct incident *text_incident_in_full(const struct report *report)
{
	return report->pid ? NULL : incident_asked_for(report);
}

/* The one that the report is about comes in full, or else the last that failed. */
void text_incidents(struct writer *writer, const struct report *report)
{
	const struct model *model = writer->model;
	const struct incident *chosen = incident_asked_for(report);
	size_t first = model->incidents.count - MIN(model->incidents.count, INCIDENTS_LISTED);
	bool has_others = false;

	if (!chosen)
		chosen = last_failed_incident(model);
	if (chosen && report_includes(report, chosen)) {
		writer_end_line(writer);
		put_incident(writer, chosen,
			     text_incident_in_full(report) ? report->top : INCIDENT_HOLDERS);
	}
	for (size_t i = first; i < model->incidents.count; i++)
		has_others |= &model->incidents.items[i] != chosen &&
			      report_includes(report, &model->incidents.items[i]);
	if (!has_others)
		return;
	writer_end_line(writer);
	writer_line(writer, "%s (--at oom:N shows one):", first ? "The latest OOMs" : "Every OOM");
	for (size_t i = first; i < model->incidents.count; i++)
		if (report_includes(report, &model->incidents.items[i]))
			list_incident(writer, &model->incidents.items[i]);
}
