/* The report for people. It is plain ASCII but for the job's own names. */
#include "util/text.h"
#include "analysis/frames.h"
#include "analysis/prose.h"
#include "export/report.h"
#include "model/names.h"

#define INCIDENT_HOLDERS 5
#define INCIDENTS_LISTED 20
#define PHASES_LISTED 12
#define STEPS_AT_EACH_END 3
#define SUMMARY_HOLDERS 3
#define SMALL_SHARE 1000 /* a holder of less than this part is not worth a line */
#define FRAMES_INNER 20	 /* of a long stack */
#define FRAMES_OUTER 6
#define LABEL_COLUMNS 30

struct writer {
	struct buf *out;
	const struct model *model;
	struct buf line; /* raw, until it is ended */
	struct site_cache sites;
	bool lists_small;
};

static void end_line(struct writer *writer)
{
	while (writer->line.len && writer->line.data[writer->line.len - 1] == ' ')
		writer->line.len--;
	text_put_printable(writer->out, buf_text(&writer->line));
	buf_puts(writer->out, "\n");
	writer->line.len = 0;
}

static void put_line(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds to the line, and ends it. */
static void put_line(struct writer *writer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vprintf(&writer->line, format, args);
	va_end(args);
	end_line(writer);
}

static void writer_free(struct writer *writer)
{
	buf_free(&writer->line);
	site_cache_free(&writer->sites);
}

static void put_frame(struct writer *writer, const struct frame *frame)
{
	const struct defs *defs = &writer->model->defs;
	const char *source = frame_source(defs, frame);

	buf_puts(&writer->line, "    ");
	if (frame->kind == FRAME_PYTHON) {
		frame_put_place(&writer->line, defs, frame, true);
		buf_puts(&writer->line, " ");
	}
	frame_put_function(&writer->line, defs, frame);
	if (frame->kind == FRAME_NATIVE && frame->function) {
		buf_puts(&writer->line, "  ");
		frame_put_place(&writer->line, defs, frame, false);
	}
	end_line(writer);
	if (source && *source && frame_role(defs, frame) == FRAME_USER)
		put_line(writer, "        %s", source);
}

static void put_trace(struct writer *writer, const char *title, uint32_t trace)
{
	const struct defs *defs = &writer->model->defs;
	struct frame_list list = { 0 };
	size_t telling = 0, shown = 0, folded = 0;

	frame_list_add(&list, defs, trace);
	vec_each(frame, &list.frames)
		telling += frame_role(defs, *frame) != FRAME_PLUMBING;
	if (list.frames.count)
		put_line(writer, "  %s, innermost first:", title);
	vec_each(frame, &list.frames) {
		enum frame_role role = frame_role(defs, *frame);
		bool is_hidden = telling && role == FRAME_PLUMBING;

		if (!is_hidden && ++shown > FRAMES_INNER && shown + FRAMES_OUTER <= telling)
			is_hidden = (*frame)->kind != FRAME_GAP;
		folded += is_hidden;
		if (!is_hidden)
			put_frame(writer, *frame);
	}
	if (folded)
		put_line(writer, "    (%zu more frames, which --json has)", folded);
	vec_free(&list.frames);
}

static void put_ledger(struct writer *writer, const struct ledger *ledger,
		       const struct usage *usage)
{
	struct ledger_rows rows = { 0 };

	ledger_rows(&rows, writer->model, ledger, usage);
	buf_printf(&writer->line, "  %s", device_name(ledger->device).text);
	if (ledger->capacity != UNKNOWN)
		buf_printf(&writer->line, ", %s", format_bytes(ledger->capacity).text);
	put_line(writer, "%*s %10s %10s", MAX(LABEL_COLUMNS + 4 - (int)writer->line.len, 0), "",
		 "held", "peak");
	vec_each(row, &rows.all) {
		int indent = 2 * (int)strlen(row->branches);

		put_line(writer, "    %*s%-*s %10s %10s", indent, "", LABEL_COLUMNS - indent,
			 row->label, format_bytes(row->bytes).text,
			 row->peak == UNKNOWN ? "" : format_bytes(row->peak).text);
	}
	vec_free(&rows.all);
}

static void put_holder(struct writer *writer, const struct holder *holder)
{
	buf_printf(&writer->line, "    %9s %8s  %-7s  ", format_bytes(holder->amount.bytes).text,
		   format_count(holder->amount.blocks).text, holder_pool(holder).text);
	holder_put_line(&writer->line, writer->model, holder);
	if (holder->key.kind == TALLY_MAPPED_FILE)
		buf_puts(&writer->line, " (mapped)");
	else
		holder_put_calls(&writer->line, writer->model, holder, " > ");
	if (holder->amount.growth * 100 > holder->amount.bytes)
		buf_printf(&writer->line, "  (%s/s)", format_change(holder->amount.growth).text);
	end_line(writer);
}

/* The line of code, or the file's path, or "". */
static const char *holder_detail(const struct model *model, const struct holder *holder)
{
	const char *source =
		frame_source(&model->defs, defs_frame(&model->defs, holder->site.frame));

	if (holder->key.kind == TALLY_MAPPED_FILE)
		return model_string(model, holder->key.stack);
	return source ? source : "";
}

static size_t count_listed(const struct writer *writer, const struct holders *holders, size_t top)
{
	size_t count = top ? MIN(top, holders->all.count) : holders->all.count;
	int64_t total = 0;

	vec_each(holder, &holders->all)
		total += holder->amount.bytes;
	while (top && !writer->lists_small && count > 1 &&
	       holders->all.items[count - 1].amount.bytes < total / SMALL_SHARE)
		count--;
	return count;
}

static void put_holders(struct writer *writer, const struct moment *moment, struct scope scope,
			size_t top)
{
	struct holders holders = { 0 };
	const char *previous = "";
	int64_t rest = 0;
	size_t listed;

	holders_find(&holders, &writer->sites, writer->model, moment, scope);
	listed = count_listed(writer, &holders, top);
	if (listed)
		put_line(writer, "    %9s %8s  %-7s  %s", "LIVE", "BLOCKS", "POOL", "WHERE");
	for (size_t i = 0; i < listed; i++) {
		const char *detail = holder_detail(writer->model, &holders.all.items[i]);

		put_holder(writer, &holders.all.items[i]);
		if (*detail && strcmp(detail, previous) != 0)
			put_line(writer, "%35s%s", "", detail);
		previous = detail;
	}
	for (size_t i = listed; i < holders.all.count; i++)
		rest += holders.all.items[i].amount.bytes;
	if (rest)
		put_line(writer, "    %9s in %zu more", format_bytes(rest).text,
			 holders.all.count - listed);
	vec_free(&holders.all);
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
	put_line(writer, ")");
	buf_puts(&writer->line, "  ");
	prose_request(&writer->line, incident, &ledger);
	end_line(writer);
	buf_puts(&writer->line, "  ");
	prose_failure(&writer->line, incident);
	buf_puts(&writer->line, ". ");
	prose_outcome(&writer->line, incident);
	end_line(writer);
	end_line(writer);

	put_trace(writer, "Python", stack.python);
	if (site_of(&writer->sites, defs, incident->first.stack).by_thread)
		put_trace(writer, "Its thread was started by",
			  defs_stack(defs, stack_started_by(defs, incident->first.stack)).python);
	put_trace(writer, "C", stack.native);
	end_line(writer);
	put_ledger(writer, &ledger, &incident->usage);
	end_line(writer);
	put_line(writer, "  Held at that moment:");
	put_holders(writer, &incident->moment, scope, top);
	ledger_free(&ledger);
}

static void put_caveats(struct writer *writer, const char *prefix)
{
	struct caveats caveats = { 0 };

	caveats_find(&caveats, writer->model);
	vec_each(text, &caveats.all)
		put_line(writer, "%s%s", prefix, *text);
	caveats_free(&caveats);
}

void report_put_incident(struct buf *out, const struct model *model,
			 const struct incident *incident)
{
	struct writer writer = { out, model };

	put_incident(&writer, incident, INCIDENT_HOLDERS);
	if (model->lost_events)
		put_caveats(&writer, "  Note: ");
	writer_free(&writer);
}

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
	end_line(writer);
}

static void list_incident(struct writer *writer, const struct incident *incident)
{
	static const char *const verdicts[] = { "open", "recovered", "failed" };
	const struct defs *defs = &writer->model->defs;

	buf_printf(&writer->line, "  oom:%-4u %8s  %-6s %9s  %-9s  ", incident->number,
		   format_instant(incident->first.time_ns).text,
		   device_name(incident->first.device).text, format_bytes(incident->requested).text,
		   verdicts[incident->verdict]);
	site_put_line(&writer->line, defs, site_of(&writer->sites, defs, incident->first.stack));
	end_line(writer);
}

/* The OOM whose own account has all that the report would say about its device, or NULL. */
static const struct incident *told_in_full(const struct report *report)
{
	return report->pid ? NULL : model_incident(report->model, report->when.number);
}

/* The one that the report is about comes in full, or else the last that failed. */
static void put_incidents(struct writer *writer, const struct report *report)
{
	const struct model *model = writer->model;
	const struct incident *chosen = model_incident(model, report->when.number);
	size_t first = model->incidents.count - MIN(model->incidents.count, INCIDENTS_LISTED);

	if (!chosen)
		chosen = last_failed_incident(model);
	if (chosen && report_includes(report, chosen)) {
		end_line(writer);
		put_incident(writer, chosen, told_in_full(report) ? report->top : INCIDENT_HOLDERS);
	}
	if (model->incidents.count <= !!chosen)
		return;
	end_line(writer);
	put_line(writer, "%s (--at oom:N shows one):", first ? "The latest OOMs" : "Every OOM");
	for (size_t i = first; i < model->incidents.count; i++)
		if (report_includes(report, &model->incidents.items[i]))
			list_incident(writer, &model->incidents.items[i]);
}

static void put_devices(struct writer *writer, const struct report *report)
{
	const struct incident *told = told_in_full(report);
	uint16_t devices[MAX_DEVICES];
	size_t device_count = devices_in_order(report->model, devices);
	char *when;

	if (device_count <= !!told)
		return;
	end_line(writer);
	if (report->pid)
		buf_printf(&writer->line, "Process %u", report->pid);
	else
		buf_puts(&writer->line, told ? "Other memory" : "Memory");
	when = when_describe(report->when);
	put_line(writer, " %s, %s into the run:", when,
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
		end_line(writer);
		put_ledger(writer, &ledger, &usage);
		put_holders(writer, report->moment, scope, report->top);
		ledger_free(&ledger);
	}
}

static void put_swing(struct writer *writer, uint64_t start_ns, uint64_t end_ns, struct swing swing)
{
	buf_printf(&writer->line, "  %9s %9s %10s %10s  ", format_instant(start_ns).text,
		   format_duration(end_ns - start_ns).text, format_bytes(swing.peak).text,
		   format_change(swing.end - swing.start).text);
}

static void put_timeline(struct writer *writer, const struct report *report)
{
	const struct timeline *timeline = &writer->model->timeline;
	enum side side = model_main_side(writer->model);
	size_t steps = report->pid ? 0 : timeline->steps.count;
	struct phases phases = { 0 };

	phases_list(&phases, writer->model, report->pid);
	if (phases.all.count || (steps && timeline->steps.items[0].closed)) {
		end_line(writer);
		put_line(writer, "Spans and steps, with what one process held on %s:",
			 side == SIDE_HOST ? "the host" : "its accelerators");
		put_line(writer, "  %9s %9s %10s %10s", "START", "TOOK", "PEAK", "GROWTH");
	}
	for (size_t i = 0; i < MIN(phases.all.count, PHASES_LISTED); i++) {
		const struct phase *phase = &phases.all.items[i];

		put_swing(writer, phase->start_ns, phase->end_ns, phase->sides[side]);
		buf_printf(&writer->line, "%*s%s%s", 2 * (int)MIN(phase->depth, 8), "",
			   model_string(writer->model, phase->name),
			   phase->unfinished ? " (unfinished)" : "");
		if (writer->model->processes.count > 2)
			buf_printf(&writer->line, "  (pid %u)", phase->pid);
		end_line(writer);
	}
	if (phases.all.count > PHASES_LISTED)
		put_line(writer, "  (%zu more spans, which --json has)",
			 phases.all.count - PHASES_LISTED);
	for (size_t i = 0; i < steps; i++) {
		const struct step *step = &timeline->steps.items[i];

		if (i == STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < steps)
			put_line(writer, "  %9s", "...");
		if (!step->closed || (i >= STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < steps))
			continue;
		put_swing(writer, step->start_ns, step->end_ns, step->sides[side]);
		put_line(writer, "step %u", step->first);
	}
	vec_free(&phases.all);
}

void report_put_text(struct buf *out, const struct report *report)
{
	struct writer writer = { out, report->model, .lists_small = report->lists_small };

	put_job(&writer, !report->is_live);
	buf_puts(&writer.line, "  $");
	vec_each(argument, &report->model->arguments)
		buf_printf(&writer.line, " %s", model_string(report->model, *argument));
	end_line(&writer);
	if (report->shortfall)
		put_line(&writer, "Note: %s", report->shortfall);
	put_caveats(&writer, "Note: ");
	put_incidents(&writer, report);
	put_timeline(&writer, report);
	site_cache_free(&writer.sites);
	writer.sites = (struct site_cache){ 0 };
	writer.model = report_then(report);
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
		buf_printf(&writer->line, "  %s %s", info->title,
			   format_bytes(sources[source].peak_used).text);
		if (info->caches)
			buf_printf(&writer->line, " used, %s reserved",
				   format_bytes(sources[source].peak_reserved).text);
	}
	if (is_host && rss)
		buf_printf(&writer->line, "  RSS %s", format_bytes(rss).text);
	if (text_ends_with(buf_text(&writer->line), "peak"))
		writer->line.len = 0;
	else
		end_line(writer);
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
		put_line(&writer, "  At the peak of %s:", device_name(when.device).text);
		for (size_t i = 0; i < count_listed(&writer, &holders, SUMMARY_HOLDERS); i++)
			put_holder(&writer, &holders.all.items[i]);
	}
	put_caveats(&writer, "  Note: ");
	vec_free(&holders.all);
	moment_free(&moment);
	writer_free(&writer);
}
