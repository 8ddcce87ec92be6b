#include "export/text_leaks.h"

#include "export/report_leaks.h"
#include "model/heap.h"
#include "model/names.h"

#define OUTLIVED_LISTED 5 /* unless --top asks for more */
#define NO_STACK_HINT "to see its line, run without --paused, --steps or --stacks none"
#define CODE_COLUMN 51

static void put_where(struct buf *out, const struct model *model, const struct holder *holder)
{
	holder_put_line(out, model, holder);
	holder_put_calls(out, model, holder, " > ");
}

static void put_extent(struct buf *out, const struct leak *leak)
{
	if (leak->steps)
		buf_printf(out, "%s steps", format_count(leak->steps).text);
	else
		buf_puts(out, format_duration(leak->until_ns - leak->since_ns).text);
}

void leak_put_sentence(struct buf *out, const struct model *model, const struct leak *leak)
{
	buf_printf(out, "%s%s on %s at ", tally_is_sampled(&leak->holder.key) ? "about " : "",
		   leak_rate(leak).text, device_name(leak->holder.key.device).text);
	put_where(out, model, &leak->holder);
	buf_printf(out, " (%s in ", format_bytes(leak->gained).text);
	put_extent(out, leak);
	buf_puts(out, ")");
	if (!leak->holder.key.stack)
		buf_puts(out, "; " NO_STACK_HINT);
}

/* shown is the line of code that the row above had. */
static void put_leak(struct writer *writer, const struct leak *leak, const char **shown)
{
	const struct defs *defs = &writer->model->defs;
	const char *source = frame_source(defs, defs_frame(defs, leak->holder.site.frame));
	struct buf extent = { 0 };

	put_extent(&extent, leak);
	buf_printf(&writer->line, "  %14s %9s %12s  %-6s  ", leak_rate(leak).text,
		   format_bytes(leak->gained).text, buf_text(&extent),
		   device_name(leak->holder.key.device).text);
	put_where(&writer->line, writer->model, &leak->holder);
	buf_printf(&writer->line, "  (%s", holder_pool(&leak->holder).text);
	if (leak->processes > 1)
		buf_printf(&writer->line, ", %u processes", leak->processes);
	writer_line(writer, ")");
	if (source && source != *shown)
		writer_line(writer, "%*s%s", CODE_COLUMN, "", source);
	if (!leak->holder.key.stack)
		writer_line(writer, "%*s%s", CODE_COLUMN, "", NO_STACK_HINT);
	*shown = source;
	buf_free(&extent);
}

static void put_leaks(struct writer *writer, const struct report_leaks *found, size_t top)
{
	const struct leaks *leaks = &found->leaks;
	size_t listed = top ? MIN(top, leaks->all.count) : leaks->all.count;
	const char *shown = NULL;

	if (leaks->all.count || leaks->withheld)
		writer_end_line(writer);
	if (listed) {
		writer_line(writer, "Suspected leaks, by how fast the low-water mark rises:");
		writer_line(writer, "  %14s %9s %12s  %-6s  %s", "RATE", "GAINED", "IN", "DEVICE",
			    "WHERE");
	}
	for (size_t i = 0; i < listed; i++)
		put_leak(writer, &leaks->all.items[i], &shown);
	if (listed < leaks->all.count)
		writer_line(writer, "  (%zu more, which --top 0 lists)", leaks->all.count - listed);
	vec_each(device, &writer->model->devices) {
		int64_t full_in_ns = report_full_in_ns(found, device->usage.device);

		if (full_in_ns != UNKNOWN)
			writer_line(writer, "  At this rate %s%s is %s.",
				    device->usage.device == DEVICE_HOST ? "the " : "",
				    device_name(device->usage.device).text,
				    leak_forecast(full_in_ns).text);
	}
	if (leaks->withheld)
		writer_line(writer, "Leaks were not looked for in %u process%s that lost events.",
			    leaks->withheld, leaks->withheld == 1 ? "" : "es");
}

/* spans is NULL for blocks that are of no step. */
static void put_leftovers(struct writer *writer, const char *title, const struct holders *holders,
			  const struct table *spans, size_t top)
{
	size_t listed = writer_count_listed(writer, holders, top);

	if (!listed)
		return;
	writer_end_line(writer);
	writer_line(writer, "%s:", title);
	writer_line(writer, "    %9s %8s  %-6s  %-7s  %s", "LIVE", "BLOCKS", "DEVICE", "POOL",
		    "WHERE");
	for (size_t i = 0; i < listed; i++) {
		const struct holder *holder = &holders->all.items[i];
		const struct step_span *span = spans ? table_find(spans, holder->identity) : NULL;

		buf_printf(&writer->line, "    %9s %8s  %-6s  %-7s  ",
			   format_bytes(holder->amount.bytes).text,
			   format_count(holder->amount.blocks).text,
			   device_name(holder->key.device).text, holder_pool(holder).text);
		put_where(&writer->line, writer->model, holder);
		if (span && span->first == span->last)
			buf_printf(&writer->line, "  (from step %u only)", span->first);
		else if (span)
			buf_printf(&writer->line, "  (from steps %u-%u)", span->first, span->last);
		writer_end_line(writer);
	}
	if (listed < holders->all.count)
		writer_line(writer, "    (%zu more, which --top 0 lists)",
			    holders->all.count - listed);
}

void text_leaks(struct writer *writer, const struct report *report)
{
	struct writer own = { writer->out, .lists_small = writer->lists_small };
	struct report_leaks found;

	report_leaks_find(&found, report);
	own.model = found.model;
	put_leaks(&own, &found, report->top);
	put_leftovers(&own, "Blocks that have outlived their step", &found.outlived, &found.spans,
		      report->lists_small ? report->top : OUTLIVED_LISTED);
	/* Every runtime leaves some to the kernel, so they are shown only to who asks. */
	if (report->when.kind == WHEN_EXIT)
		put_leftovers(&own, "Driver blocks outside any pool that were never freed",
			      &found.never_freed, NULL, report->top);
	writer_free(&own);
	report_leaks_free(&found);
}

void text_leaks_summary(struct writer *writer)
{
	struct leaks leaks = { 0 };

	leaks_find_in_run(&leaks, &writer->sites, writer->model, (struct scope){ ANY_DEVICE });
	if (leaks.all.count) {
		buf_puts(&writer->line, "  Suspected leak: ");
		leak_put_sentence(&writer->line, writer->model, leaks.all.items);
		if (leaks.all.count > 1)
			buf_printf(&writer->line, ", and %zu more", leaks.all.count - 1);
		writer_end_line(writer);
	}
	leaks_free(&leaks);
}
