/* The report for people. It is plain ASCII but for the job's own names. */
#include "util/text.h"
#include "export/report_operators.h"
#include "export/text_leaks.h"
#include "export/text_parts.h"
#include "model/heap.h"
#include "model/names.h"

#define SUMMARY_HOLDERS 3

static void put_job(struct writer *writer, bool stops_short)
{
	const struct model *model = writer->model;
	unsigned failed = model->verdicts[VERDICT_FAILED],
		 cured = model->verdicts[VERDICT_RECOVERED];

	buf_puts(&writer->line, model_string(model, model->job.name));
	if (model->job.label)
		buf_printf(&writer->line, " (%s)", model_string(model, model->job.label));
	buf_puts(&writer->line, " ");
	if (stops_short && !model->exited)
		buf_puts(&writer->line, "was still running");
	else
		prose_job_state(&writer->line, model);
	buf_printf(&writer->line, " %s %s, %s events",
		   model->exited || stops_short ? "after" : "for",
		   format_instant(model_duration_ns(model)).text, format_count(model->events).text);
	if (failed)
		buf_printf(&writer->line, ", %u OOM%s", failed, failed == 1 ? "" : "s");
	if (cured)
		buf_printf(&writer->line, ", %u %s cured by a retry", cured,
			   failed	? "more"
			   : cured == 1 ? "OOM"
					: "OOMs");
	writer_end_line(writer);
}

static void put_devices(struct writer *writer, const struct report *report)
{
	const struct incident *told = report->by_operator ? NULL : text_incident_in_full(report);
	uint16_t devices[MAX_DEVICES];
	size_t device_count = devices_in_order(report->model, devices);
	char *when;

	if (device_count <= !!told)
		return;
	writer_end_line(writer);
	if (report->pid)
		buf_printf(&writer->line, "Process %u", report->pid);
	else
		buf_puts(&writer->line, told ? "Other memory" : "Memory");
	when = when_describe(report->when);
	writer_line(writer, " %s, %s into the run:", when,
		    format_instant(report->moment->time_ns).text);
	free(when);
	for (size_t i = 0; i < device_count; i++) {
		struct scope scope = { devices[i], report->pid };
		struct usage usage = report_usage(report, devices[i]);
		struct ledger ledger;

		if ((told && devices[i] == told->first.device) ||
		    !model_device(writer->model, devices[i]))
			continue;
		ledger_compute(&ledger, writer->model, report->moment, scope);
		writer_end_line(writer);
		writer_ledger(writer, &ledger, &usage);
		(report->by_operator ? text_operator_holders
				     : writer_holders)(writer, report->moment, scope, report->top);
		ledger_free(&ledger);
	}
}

void report_put_text(struct buf *out, const struct report *report)
{
	struct writer writer = { out, report->model, .lists_small = report->lists_small };

	put_job(&writer, !report->is_live);
	buf_puts(&writer.line, "  $");
	vec_each(argument, &report->model->arguments)
		buf_printf(&writer.line, " %s", model_string(report->model, *argument));
	writer_end_line(&writer);
	if (report->shortfall)
		writer_line(&writer, "Note: %s", report->shortfall);
	writer_caveats(&writer, "Note: ");
	text_incidents(&writer, report);
	text_leaks(&writer, report);
	text_operators(&writer, report);
	text_timeline(&writer, report);
	writer_free(&writer);
	writer = (struct writer){ out, report_then(report), .lists_small = report->lists_small };
	put_devices(&writer, report);
	writer_free(&writer);
}

static void put_device_peaks(struct writer *writer, const struct device *device)
{
	const struct totals *sources = device->usage.sources;
	int64_t rss = curve_between(device_curve(device, SERIES_DRIVER), 0, UINT64_MAX).high;
	bool is_host = device->usage.device == DEVICE_HOST;

	buf_printf(&writer->line, "  %-6s peak", device_name(device->usage.device).text);
	for (int source = SOURCE_COUNT; source-- > 0;) {
		const struct source_info *info = source_info(source);

		if (!sources[source].allocs || info->nested)
			continue;
		buf_printf(&writer->line, "  %s %s%s", info->title,
			   source_is_estimated(writer->model, source) ? "~" : "",
			   format_bytes(sources[source].peak_used).text);
		if (info->caches)
			buf_printf(&writer->line, " used, %s reserved",
				   format_bytes(sources[source].peak_reserved).text);
		/* The pool's own figure, as its framework has it, may be more than the card. */
		if (source_is_pool(source) && sources[source].peak_used > device->peak)
			buf_puts(&writer->line, " (some of it asleep)");
	}
	if (is_host && rss)
		buf_printf(&writer->line, "  RSS %s", format_bytes(rss).text);
	if (text_ends_with(buf_text(&writer->line), "peak"))
		writer->line.len = 0;
	else
		writer_end_line(writer);
}

void report_put_summary(struct buf *out, const struct model *model)
{
	struct when when = { WHEN_PEAK, .device = -1 };
	struct writer writer = { out, model };
	uint16_t devices[MAX_DEVICES];
	size_t device_count = devices_in_order(model, devices);
	struct holders holders = { 0 };
	struct moment moment = { 0 };

	buf_puts(&writer.line, "memtop: ");
	put_job(&writer, false);
	for (size_t i = 0; i < device_count; i++)
		put_device_peaks(&writer, model_device(model, devices[i]));
	free(when_resolve(&when, model, &moment));
	holders_find(&holders, &writer.sites, model, &moment, (struct scope){ when.device });
	/* After an OOM its own report has just said who held the memory. */
	if (holders.all.count && !model->verdicts[VERDICT_FAILED]) {
		writer_line(&writer, "  At the peak of %s:", device_name(when.device).text);
		for (size_t i = 0; i < writer_count_listed(&writer, &holders, SUMMARY_HOLDERS); i++)
			writer_holder(&writer, &holders.all.items[i]);
	}
	text_leaks_summary(&writer);
	text_waste_summary(&writer);
	writer_caveats(&writer, "  Note: ");
	vec_free(&holders.all);
	moment_free(&moment);
	writer_free(&writer);
}
