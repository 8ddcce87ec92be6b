#include "export/report_diff.h"
#include "export/writer.h"
#include "model/names.h"

#define CODE_COLUMN 53

static void put_side(struct writer *writer, const char *title, const char *source,
		     const struct report *side)
{
	char *when = when_describe(side->when);

	writer_line(writer, "%-7s %s %s, %s into the run", title, source, when,
		    format_instant(side->moment->time_ns).text);
	free(when);
	if (side->shortfall)
		writer_line(writer, "        Note: %s", side->shortfall);
	writer->model = side->model;
	writer_caveats(writer, "        Note: ");
}

static void put_heading(struct writer *writer, const char *last)
{
	writer_end_line(writer);
	writer_line(writer, "  %10s %9s %9s  %-6s  %s", "CHANGE", "BEFORE", "AFTER", "DEVICE",
		    last);
}

static void put_figures(struct writer *writer, int64_t before, int64_t after, unsigned device)
{
	buf_printf(&writer->line, "  %10s %9s %9s  %-6s  ", format_change(after - before).text,
		   format_bytes(before).text, format_bytes(after).text, device_name(device).text);
}

static void put_sums(struct writer *writer, const char *title, const struct diff_sums *sums,
		     size_t top)
{
	size_t listed = top ? MIN(top, sums->all.count) : sums->all.count;

	if (listed)
		put_heading(writer, title);
	for (size_t i = 0; i < listed; i++) {
		const struct diff_sum *sum = &sums->all.items[i];

		put_figures(writer, sum->bytes[DIFF_BEFORE], sum->bytes[DIFF_AFTER], sum->device);
		writer_line(writer, "%s", sum->name);
	}
	if (listed < sums->all.count)
		writer_line(writer, "  (%zu more)", sums->all.count - listed);
}

/* shown is the line of code that the row above had. */
static void put_site(struct writer *writer, const struct diff_report *report,
		     const struct diff_site *site, const char **shown)
{
	int side = diff_named_side(site);
	const struct model *model = report->sides[side].then;
	const struct holder *holder = &site->sides[side], *before = &site->sides[DIFF_BEFORE];
	const struct frame *frame = defs_frame(&model->defs, holder->site.frame);
	uint32_t was = defs_frame(&report->sides[DIFF_BEFORE].then->defs, before->site.frame)->line;
	const char *source = frame_source(&model->defs, frame);

	put_figures(writer, before->amount.bytes, site->sides[DIFF_AFTER].amount.bytes,
		    holder->key.device);
	buf_printf(&writer->line, "%-7s  ", holder_pool(holder).text);
	holder_put_line(&writer->line, model, holder);
	if (holder->key.kind == TALLY_BLOCKS)
		holder_put_calls(&writer->line, model, holder, " > ");
	if (was && was != frame->line)
		buf_printf(&writer->line, "  (was line %u)", was);
	else if (!before->identity || side == DIFF_BEFORE)
		buf_puts(&writer->line, side == DIFF_BEFORE ? "  (gone)" : "  (new)");
	writer_end_line(writer);
	if (source && source != *shown)
		writer_line(writer, "%*s%s", CODE_COLUMN, "", source);
	*shown = source;
}

void diff_put_text(struct buf *out, const struct diff_report *report)
{
	const struct diff *diff = &report->diff;
	size_t listed = report->top ? MIN(report->top, diff->sites.count) : diff->sites.count;
	struct writer writer = { out };
	const char *shown = NULL;
	int64_t rest = 0;

	put_side(&writer, "Before:", report->sources[DIFF_BEFORE], &report->sides[DIFF_BEFORE]);
	put_side(&writer, "After:", report->sources[DIFF_AFTER], &report->sides[DIFF_AFTER]);
	put_sums(&writer, "POOL", &diff->pools, 0);
	put_sums(&writer, "OPERATOR", &diff->operators, report->top);
	if (listed) {
		put_heading(&writer, "POOL     WHERE");
	} else {
		writer_end_line(&writer);
		writer_line(&writer, "Every site holds the same.");
	}
	for (size_t i = 0; i < listed; i++)
		put_site(&writer, report, &diff->sites.items[i], &shown);
	for (size_t i = listed; i < diff->sites.count; i++)
		rest += diff_change(&diff->sites.items[i]);
	if (listed < diff->sites.count)
		writer_line(&writer, "  %10s in %zu more, which --top 0 lists",
			    format_change(rest).text, diff->sites.count - listed);
	text_diff_steps(&writer, report);
	writer_free(&writer);
}
