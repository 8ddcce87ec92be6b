/* One page that needs nothing else, to attach to a bug report. */
#include <time.h>

#include "analysis/prose.h"
#include "config.h"
#include "export/html_page.h"

/* The page can fetch and send nothing, whatever is in it. */
#define HEAD                                                                          \
	"<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"                       \
	"<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "     \
	"style-src 'unsafe-inline'; script-src 'unsafe-inline'; base-uri 'none'\">\n" \
	"<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"

static void put_facts(struct page *page, bool with_node)
{
	const struct model *model = page->report->model;
	time_t started = (time_t)(model->job.started_unix_ns / SECOND);
	char date[64];
	struct tm utc;

	buf_puts(page->out, "<p class=facts>");
	html_put(page, "<span class=tag>", model_string(model, model->job.label), "</span>");
	if (!model->exited && !page->report->is_live)
		buf_puts(&page->line, "was still running");
	else
		prose_job_state(&page->line, model);
	buf_printf(&page->line, " %s %s", model->exited || !page->report->is_live ? "after" : "for",
		   format_instant(model_duration_ns(model)).text);
	html_put_line(page, "<span>", "</span>");
	buf_printf(page->out, "<span>%s events</span>", format_count(model->events).text);
	html_put(page, "<span>on ", with_node ? model_string(model, model->job.node) : NULL,
		 "</span>");
	if (started && gmtime_r(&started, &utc) &&
	    strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S UTC", &utc))
		buf_printf(page->out, "<span>started %s</span>", date);
	buf_puts(&page->line, "$");
	vec_each(argument, &model->arguments)
		buf_printf(&page->line, " %s", model_string(model, *argument));
	html_put_line(page, "</p><p class=command>", "</p>\n");
}

/* The device that the instant is about, or else the one that was fullest. */
static int main_device(const struct page *page)
{
	const struct report *report = page->report;
	const struct incident *oom = report->when.kind == WHEN_OOM
					     ? model_incident(report->model, report->when.number)
					     : NULL;
	struct when peak = { WHEN_PEAK, .device = -1 };
	struct moment moment = { 0 };

	if (page->job->device != ANY_DEVICE)
		return page->job->device;
	if (oom || report->when.kind == WHEN_PEAK)
		return oom ? oom->first.device : report->when.device;
	free(when_resolve(&peak, page->then, &moment));
	moment_free(&moment);
	return peak.device;
}

static void put_devices(struct export_job *job, struct page *page)
{
	const struct report *report = page->report;
	uint16_t devices[MAX_DEVICES];
	size_t count = devices_in_order(page->then, devices);
	char *when = when_describe(report->when);
	int open = main_device(page);

	if (report->pid)
		buf_printf(&page->line, "Process %u", report->pid);
	else
		buf_puts(&page->line, "Memory");
	buf_printf(&page->line, " %s, %s into the run", when,
		   format_instant(report->moment->time_ns).text);
	html_put_line(page, "<h2 class=moment>", "</h2>\n");
	free(when);
	for (size_t i = 0; i < count && export_drain(job); i++)
		if (export_wants_device(job, devices[i]) && model_device(report->model, devices[i]))
			html_put_device(page, devices[i], devices[i] == open);
}

static void put_report(struct page *page)
{
	struct buf text = { 0 };
	char *rest, *line;

	report_put_text(&text, page->report);
	buf_puts(page->out,
		 "<details class=report><summary>The whole report, as text</summary><pre>");
	for (rest = buf_text(&text); (line = strsep(&rest, "\n"));) {
		html_put_text(page->out, line);
		buf_puts(page->out, "\n");
	}
	buf_puts(page->out, "</pre></details>\n");
	buf_free(&text);
}

static void put_machine(struct export_job *job, const struct export_machine *machine)
{
	struct page page = { &job->out, .job = job, .report = &machine->report,
			     .then = report_then(&machine->report) };

	buf_puts(page.out, "<article>");
	html_put(&page, "<h2 class=node>", machine->node, "</h2>");
	put_facts(&page, !machine->node);
	html_put_verdict(&page);
	put_devices(job, &page);
	put_report(&page);
	buf_puts(page.out, "</article>\n");
	buf_free(&page.line);
	site_cache_free(&page.sites);
}

static char *write_page(struct export_job *job)
{
	const struct model *model = job->machines.items->report.model;
	struct page page = { &job->out };

	buf_puts(&page.line, model_string(model, model->job.name));
	html_put_line(&page, HEAD "<title>", " - memtop</title>\n");
	buf_printf(page.out, "<style>\n%s</style>\n<main>", html_css);
	buf_puts(&page.line, model_string(model, model->job.name));
	html_put_line(&page, "<h1><span class=brand>memtop</span> ", "</h1>\n");
	vec_each(note, &job->notes.all)
		html_put(&page, "<p class=note><b>Note:</b> ", *note, "</p>\n");
	/* Whoever opens a bug report wants the machine that failed. */
	for (int has_failed = 1; has_failed >= 0; has_failed--)
		vec_each(machine, &job->machines)
			if (!!machine->report.model->verdicts[VERDICT_FAILED] == has_failed)
				put_machine(job, machine);
	buf_printf(
		page.out,
		"<footer>Made by " PACKAGE_STRING ". It shows paths and lines of source, and "
		"no contents of the job's memory.</footer></main>\n<script>\n%s</script></html>\n",
		html_js);
	buf_free(&page.line);
	return NULL;
}

const struct export_format export_html = {
	"html", ".html", "in a browser", .holds_machines = true, .write = write_page,
};
