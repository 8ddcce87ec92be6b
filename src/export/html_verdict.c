/* The top of the page: the OOM and its cause, the leaks, or that there is neither. */
#include "analysis/cause.h"
#include "analysis/prose.h"
#include "export/html_page.h"
#include "export/report_leaks.h"
#include "model/names.h"

#define LISTED_LEAKS 5

static void put_stack(struct page *page, const char *title, uint32_t trace, bool is_open)
{
	const struct defs *defs = &page->report->model->defs;
	struct frame_list list = { 0 };

	frame_list_add(&list, defs, trace);
	if (!list.frames.count)
		return;
	buf_printf(page->out, "<details%s><summary>%s, innermost first</summary><ol class=stack>\n",
		   is_open ? " open" : "", title);
	vec_each(frame, &list.frames) {
		bool is_user = frame_role(defs, *frame) == FRAME_USER;

		frame_put_function(&page->line, defs, *frame);
		html_put_line(page, is_user ? "<li><b>" : "<li><span>",
			      is_user ? "</b> " : "</span> ");
		if ((*frame)->function)
			frame_put_place(&page->line, defs, *frame, (*frame)->kind == FRAME_PYTHON);
		html_put_line(page, "<span class=dim>", "</span>");
		html_put(page, "<code>", is_user ? frame_source(defs, *frame) : NULL, "</code>");
		buf_puts(page->out, "\n");
	}
	buf_puts(page->out, "</ol></details>\n");
	vec_free(&list.frames);
}

static void put_incident(struct page *page, const struct incident *incident)
{
	const struct model *model = page->report->model;
	struct stack stack = defs_stack(&model->defs, incident->first.stack);
	struct site_cache sites = { 0 };
	struct ledger ledger;
	struct cause cause;

	ledger_compute(&ledger, model, &incident->moment, (struct scope){ incident->first.device });
	cause_find(&cause, &sites, model, incident);
	buf_printf(page->out,
		   "<section class=\"verdict %s\"><h2>Out of memory on %s after %s</h2>\n",
		   incident->verdict == VERDICT_RECOVERED ? "warn" : "bad",
		   device_name(ledger.device).text, format_instant(incident->first.time_ns).text);
	html_put(page, "<p class=lead>", cause.verdict, "</p>\n");
	html_put(page, "<p>", cause.detail, "</p>\n");
	html_put(page, "<p>", cause.second_factor, "</p>\n");
	html_put(page, "<p>", cause.doubt, "</p>\n");
	vec_each(tip, &cause.advice)
		html_put(page, "<p class=try><b>Try:</b> ", *tip, "</p>\n");
	buf_printf(&page->line, "OOM %u, ", incident->number);
	prose_process(&page->line, model, incident->first.process);
	buf_puts(&page->line, ". ");
	prose_request(&page->line, incident, &ledger);
	buf_puts(&page->line, " ");
	prose_failure(&page->line, incident);
	buf_puts(&page->line, ". ");
	prose_outcome(&page->line, incident);
	html_put_line(page, "<p class=dim>", "</p>\n");
	put_stack(page, "Python stack", stack.python, true);
	put_stack(page, "C stack", stack.native, !stack.python);
	buf_puts(page->out, "</section>\n");
	cause_free(&cause);
	ledger_free(&ledger);
	site_cache_free(&sites);
}

/* Returns how many there are. */
static size_t put_leaks(struct page *page, const struct report_leaks *found)
{
	size_t count = 0;

	vec_each(leak, &found->leaks.all) {
		if (!export_wants_device(page->job, leak->holder.key.device) ||
		    count++ >= LISTED_LEAKS)
			continue;
		if (count == 1)
			buf_puts(page->out,
				 "<section class=\"verdict warn\"><h2>Suspected leaks</h2>"
				 "<table class=sites><tr><th>Rate<th>Gained<th>Device"
				 "<th>Where\n");
		buf_printf(page->out, "<tr><td>%s<td>%s<td>%s<td>", leak_rate(leak).text,
			   format_bytes(leak->gained).text,
			   device_name(leak->holder.key.device).text);
		html_put_holder(page, found->model, &leak->holder);
		buf_puts(page->out, "\n");
	}
	if (count)
		buf_puts(page->out, "</table>");
	if (count > LISTED_LEAKS)
		buf_printf(page->out, "<p class=dim>And %zu more.</p>", count - LISTED_LEAKS);
	if (count)
		buf_puts(page->out, "</section>\n");
	return count;
}

/* It claims no more than was looked at. */
static void put_all_clear(struct page *page, const struct report_leaks *found)
{
	const struct report *report = page->report;
	const struct model *model = report->model;
	bool is_narrowed = report->pid || page->job->device != ANY_DEVICE;
	bool is_judged = !found->leaks.withheld && leaks_could_show(found->model);
	unsigned cured = model->verdicts[VERDICT_RECOVERED];

	buf_printf(page->out, "<section class=\"verdict %s\"><h2>No %sOOM%s%s%s</h2><p>",
		   is_judged ? "good" : "plain", cured ? "lasting " : "",
		   is_judged ? " and no leak" : "", report->is_live ? " so far" : "",
		   is_narrowed ? " in this part of the job" : "");
	if (found->leaks.withheld)
		buf_puts(page->out, "Leaks are not judged, since events were lost.");
	else if (!is_judged)
		buf_puts(page->out, "The run is too short for a leak to show.");
	else
		buf_puts(page->out, "No site's low-water mark keeps rising.");
	if (cured)
		buf_printf(page->out, " A retry cured %u failed request%s.", cured,
			   cured == 1 ? "" : "s");
	buf_puts(page->out, "</p></section>\n");
}

/* The one that was asked for, else the last that no retry is known to have cured. */
static const struct incident *told_incident(const struct page *page)
{
	const struct report *report = page->report;
	const struct incident *told = NULL;

	vec_each(incident, &report->model->incidents) {
		if (!report_includes(report, incident) ||
		    !export_wants_device(page->job, incident->first.device))
			continue;
		if (report->when.kind == WHEN_OOM && report->when.number == incident->number)
			return incident;
		if (incident->verdict != VERDICT_RECOVERED)
			told = incident;
	}
	return told;
}

void html_put_verdict(struct page *page)
{
	const struct incident *incident = told_incident(page);
	struct report_leaks found;

	report_leaks_find(&found, page->report);
	if (incident)
		put_incident(page, incident);
	if (!put_leaks(page, &found) && !incident)
		put_all_clear(page, &found);
	report_leaks_free(&found);
}
