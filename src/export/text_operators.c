#include "analysis/op_lists.h"
#include "analysis/waste_words.h"
#include "export/report_operators.h"
#include "model/names.h"

#define DETAIL_COLUMN 31

static size_t count_listed(size_t count, size_t top)
{
	return top ? MIN(top, count) : count;
}

static void put_rest(struct writer *writer, size_t count)
{
	if (count)
		writer_line(writer, "  (%zu more, which --top 0 lists)", count);
}

static void put_waste(struct writer *writer, const struct waste *waste)
{
	const struct defs *defs = &writer->model->defs;
	const char *source = frame_source(defs, defs_frame(defs, waste->holder.site.frame));
	struct wording wording = { &writer->line, writer->model, &writer->sites };

	buf_printf(&writer->line, "  %9s  %-6s  %-8s  ", format_bytes(waste->saving).text,
		   waste_kind_name(waste->kind), device_name(waste->holder.key.device).text);
	waste_put_where(wording, waste);
	if (waste->repeats)
		buf_printf(&writer->line, "  (and on %u more device%s)", waste->repeats,
			   waste->repeats == 1 ? "" : "s");
	writer_end_line(writer);
	if (source)
		writer_line(writer, "%*s%s", DETAIL_COLUMN + 4, "", source);
	buf_printf(&writer->line, "%*s", DETAIL_COLUMN, "");
	waste_put_evidence(wording, waste);
	writer_end_line(writer);
	buf_printf(&writer->line, "%*s", DETAIL_COLUMN, "");
	waste_put_advice(wording, waste);
	writer_end_line(writer);
}

static void put_wastes(struct writer *writer, const struct report *report,
		       const struct wastes *wastes)
{
	size_t listed = 0, rest = 0;

	vec_each(waste, &wastes->all) {
		if (waste->is_repeat && !report->lists_small)
			continue;
		if (!report_lists_waste(report, waste) || (report->top && listed == report->top)) {
			rest++;
			continue;
		}
		if (!listed++) {
			writer_line(writer,
				    "Waste, by how far the peak falls if that site alone is "
				    "mended:");
			writer_line(writer, "  %9s  %-6s  %-8s  %s", "SAVES", "KIND", "DEVICE",
				    "WHERE");
		}
		put_waste(writer, waste);
	}
	if (!listed)
		writer_line(writer, "No waste%s was found.", rest ? " worth mending" : "");
	put_rest(writer, listed ? rest : 0);
	vec_each(device, &wastes->devices) {
		buf_puts(&writer->line, "  ");
		device_waste_put(&writer->line, device);
		writer_end_line(writer);
	}
	vec_each(device, &wastes->devices) {
		if (device->has_doubts) {
			writer_line(writer, "  Blocks that were there while anything ran unwatched "
					    "have no verdict, and count as needed.");
			break;
		}
	}
	if (wastes->withheld)
		writer_line(writer, "  Waste is not judged on %u device%s where events were lost.",
			    wastes->withheld, wastes->withheld == 1 ? "" : "s");
}

static void put_operators(struct writer *writer, const struct op_lists *lists, size_t top)
{
	size_t listed = count_listed(lists->operators.count, top);
	bool has_workspaces = false;

	vec_each(stats, &lists->operators)
		has_workspaces |= stats->workspace != 0;
	writer_end_line(writer);
	writer_line(writer, "Operators of all processes, by what they allocate:");
	writer_line(writer, "  %9s %9s %10s %9s%s  %s", "ALLOCATED", "AT ONCE", "CALLS", "TIME",
		    has_workspaces ? " WORKSPACE" : "", "NAME");
	for (size_t i = 0; i < listed; i++) {
		const struct op_stats *stats = &lists->operators.items[i];

		buf_printf(&writer->line, "  %9s %9s %10s %9s", format_bytes(stats->allocated).text,
			   format_bytes(stats->rise).text, format_count(stats->calls).text,
			   format_span(stats->total_ns).text);
		if (has_workspaces)
			buf_printf(&writer->line, " %9s",
				   stats->workspace ? format_bytes(stats->workspace).text : "");
		writer_line(writer, "  %s%s", op_name(writer->model, stats->name),
			    op_kind_suffix(stats->kind));
	}
	put_rest(writer, lists->operators.count - listed);
}

static void put_kernels(struct writer *writer, const struct op_lists *lists, size_t top)
{
	size_t listed = count_listed(lists->kernels.count, top);

	writer_end_line(writer);
	writer_line(writer, "Kernels%s:", lists->kernels.items[0].runs ? ", by their time" : "");
	writer_line(writer, "  %9s %9s %10s  %s", "TIME", "LONGEST", "LAUNCHES", "NAME");
	for (size_t i = 0; i < listed; i++) {
		const struct kernel_stats *kernel = &lists->kernels.items[i];

		buf_printf(&writer->line, "  %9s %9s %10s  %s",
			   kernel->runs ? format_span(kernel->total_ns).text : "?",
			   kernel->runs ? format_span(kernel->longest_ns).text : "?",
			   format_count(kernel->launches).text,
			   op_name(writer->model, kernel->name));
		if (kernel->launcher)
			buf_printf(&writer->line, "  from %s",
				   model_string(writer->model, kernel->launcher));
		if (kernel->stream_count)
			buf_printf(&writer->line, "  on stream%s ",
				   kernel->stream_count > 1 ? "s" : "");
		kernel_put_streams(&writer->line, kernel);
		writer_end_line(writer);
	}
	put_rest(writer, lists->kernels.count - listed);
}

void text_operators(struct writer *writer, const struct report *report)
{
	struct wastes wastes = { 0 };
	struct op_lists lists = { 0 };

	if (!model_has_ops(writer->model))
		return;
	wastes_find(&wastes, &writer->sites, writer->model, report->pid);
	writer_end_line(writer);
	if (wastes.why_not)
		writer_line(writer, "%s", wastes.why_not);
	else
		put_wastes(writer, report, &wastes);
	op_lists_find(&lists, writer->model);
	if (lists.operators.count)
		put_operators(writer, &lists, report->top);
	if (lists.kernels.count)
		put_kernels(writer, &lists, report->top);
	op_lists_free(&lists);
	wastes_free(&wastes);
}

void text_waste_summary(struct writer *writer)
{
	struct wastes wastes = { 0 };
	const struct waste *first = NULL;

	wastes_find(&wastes, &writer->sites, writer->model, 0);
	/* Every model has idle weights and activations, so what is free to mend is the news. */
	vec_each(waste, &wastes.all)
		if (waste->saving && !waste->is_minor &&
		    (!first || (first->kind == WASTE_IDLE && waste->kind != WASTE_IDLE)))
			first = waste;
	if (first) {
		struct wording wording = { &writer->line, writer->model, &writer->sites };

		buf_printf(
			&writer->line, "  Waste: %s of the %s of %s is %s, from ",
			format_bytes(first->saving).text,
			device_waste_peak_name(wastes_on_device(&wastes, first->holder.key.device)),
			device_name(first->holder.key.device).text, waste_kind_name(first->kind));
		waste_put_where(wording, first);
		writer_end_line(writer);
		buf_puts(&writer->line, "    ");
		waste_put_advice(wording, first);
		writer_end_line(writer);
	}
	wastes_free(&wastes);
}

void text_operator_holders(struct writer *writer, const struct moment *moment, struct scope scope,
			   size_t top)
{
	const struct defs *defs = &writer->model->defs;
	struct holders holders = { 0 };
	struct buf name = { 0 };
	int64_t rest = 0;
	size_t listed;

	operator_holders_find(&holders, &writer->sites, writer->model, moment, scope);
	listed = writer_count_listed(writer, &holders, top);
	if (listed)
		writer_line(writer, "    %9s %8s  %-7s  %-32s  %s", "LIVE", "BLOCKS", "POOL",
			    "OPERATOR", "LARGEST STACK");
	for (size_t i = 0; i < listed; i++) {
		const struct holder *holder = &holders.all.items[i];

		name.len = 0;
		stack_put_operator(&name, &writer->sites, defs, &holder->key);
		buf_printf(&writer->line, "    %9s %8s  %-7s  %-32s  ",
			   format_bytes(holder->amount.bytes).text,
			   format_count(holder->amount.blocks).text, holder_pool(holder).text,
			   name.len ? buf_text(&name) : NO_OPERATOR);
		site_put_line(&writer->line, defs, holder->site);
		writer_end_line(writer);
	}
	for (size_t i = listed; i < holders.all.count; i++)
		rest += holders.all.items[i].amount.bytes;
	if (rest)
		writer_line(writer, "    %9s in %zu more", format_bytes(rest).text,
			    holders.all.count - listed);
	buf_free(&name);
	vec_free(&holders.all);
}
