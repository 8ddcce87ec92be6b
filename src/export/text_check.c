#include "export/text_check.h"

#include "export/text_leaks.h"
#include "model/heap.h"
#include "model/names.h"

#define DETAILS_LISTED 3

/* Each check begins its first line with this, and returns the same. */
static bool put_verdict(struct writer *writer, bool passes, const char *condition)
{
	buf_printf(&writer->line, "%-4s  %-9s  ", passes ? "ok" : "FAIL", condition);
	return passes;
}

static void put_indent(struct writer *writer)
{
	buf_printf(&writer->line, "%17s", "");
}

/* What was not seen cannot be vouched for. */
static bool check_recording(struct writer *writer, const char *shortfall)
{
	const struct model *model = writer->model;

	if (shortfall) {
		put_verdict(writer, false, "recording");
		writer_line(writer, "%s", shortfall);
		put_indent(writer);
		writer_line(writer, "Check a whole one: 'memtop run -o FILE' writes it.");
	}
	if (model->lost_events) {
		put_verdict(writer, false, "recording");
		writer_line(writer, "%s events were lost, so the figures are approximate.",
			    format_count(model->lost_events).text);
	}
	if (!model->events) {
		put_verdict(writer, false, "recording");
		writer_line(writer, "No allocation was seen. 'memtop doctor' can tell why.");
	}
	return !shortfall && !model->lost_events && model->events;
}

/* UNKNOWN for a share of a capacity that is not known. */
static int64_t limit_bytes(const struct model *model, const struct moment *peak, unsigned device,
			   struct peak_limit limit)
{
	struct ledger ledger;

	if (!limit.is_percent)
		return (int64_t)MIN(limit.amount, 0x1p62);
	ledger_compute(&ledger, model, peak, (struct scope){ (int)device });
	ledger_free(&ledger);
	return ledger.capacity <= 0
		       ? UNKNOWN
		       : (int64_t)MIN((double)ledger.capacity * limit.amount / 100, 0x1p62);
}

static void put_largest(struct writer *writer, const struct moment *peak, unsigned device)
{
	struct holders holders = { 0 };

	holders_find(&holders, &writer->sites, writer->model, peak, (struct scope){ (int)device });
	for (size_t i = 0; i < writer_count_listed(writer, &holders, DETAILS_LISTED); i++) {
		buf_printf(&writer->line, "%13s", "");
		writer_holder(writer, &holders.all.items[i]);
	}
	vec_free(&holders.all);
}

static bool check_device(struct writer *writer, const struct device *device,
			 struct peak_limit wanted)
{
	struct moment peak = { 0 };
	int64_t limit;
	bool passes;

	moment_take_peak(&peak, writer->model, device);
	limit = limit_bytes(writer->model, &peak, device->usage.device, wanted);
	passes = put_verdict(writer, device->peak <= limit, "max-peak");
	buf_printf(&writer->line, "%s peaked at %s%s", device_name(device->usage.device).text,
		   device_is_estimated(writer->model, device->usage.device) ? "an estimated " : "",
		   format_bytes(device->peak).text);
	if (passes) {
		writer_line(writer, ", within %s.", format_bytes(limit).text);
	} else if (limit == UNKNOWN) {
		writer_line(writer, ", but its capacity then is not known. Give a size instead.");
	} else {
		writer_line(writer, ", %s over %s. The largest holders then:",
			    format_bytes(device->peak - limit).text, format_bytes(limit).text);
		put_largest(writer, &peak, device->usage.device);
	}
	moment_free(&peak);
	return passes;
}

static bool check_peak(struct writer *writer, struct peak_limit limit)
{
	bool wants_host = model_main_side(writer->model) == SIDE_HOST, passes = true, found = false;
	uint16_t ids[MAX_DEVICES];
	size_t count = devices_in_order(writer->model, ids);

	if (limit.is_any_kind)
		limit.device = (int)model_device_numbered(writer->model, limit.device);
	for (size_t i = 0; i < count; i++) {
		if (limit.device == ANY_DEVICE ? (ids[i] == DEVICE_HOST) != wants_host
					       : ids[i] != limit.device)
			continue;
		found = true;
		passes &= check_device(writer, model_device(writer->model, ids[i]), limit);
	}
	if (!found) {
		put_verdict(writer, false, "max-peak");
		buf_printf(&writer->line, "Nothing is known of %s.",
			   limit.device == ANY_DEVICE ? "any device"
						      : device_name(limit.device).text);
		for (size_t i = 0; i < count; i++)
			buf_printf(&writer->line, "%s %s%s", i ? "," : " The job used",
				   device_name(ids[i]).text, i + 1 == count ? "." : "");
		writer_end_line(writer);
	}
	return passes && found;
}

static bool check_leaks(struct writer *writer)
{
	struct leaks leaks = { 0 };
	bool passes;

	leaks_find_in_run(&leaks, &writer->sites, writer->model, (struct scope){ ANY_DEVICE });
	passes = put_verdict(writer, !leaks.all.count && !leaks.withheld, "no-leaks");
	if (!passes && !leaks.all.count)
		writer_line(writer, "A process that lost events cannot be judged.");
	else if (passes && leaks_could_show(writer->model))
		writer_line(writer, "No site's low-water mark is rising steadily.%s",
			    model_samples_heap(writer->model)
				    ? " The heap is sampled: small blocks show from about 8 MiB."
				    : "");
	else if (passes)
		writer_line(writer, "None found, but the run is too short for one to show: that "
				    "takes 8 steps, or with none marked a few seconds.");
	for (size_t i = 0; i < MIN(leaks.all.count, DETAILS_LISTED); i++) {
		if (i)
			put_indent(writer);
		leak_put_sentence(&writer->line, writer->model, &leaks.all.items[i]);
		writer_end_line(writer);
	}
	if (leaks.all.count > DETAILS_LISTED) {
		put_indent(writer);
		writer_line(writer, "and %zu more, which 'memtop report' lists",
			    leaks.all.count - DETAILS_LISTED);
	}
	leaks_free(&leaks);
	return passes;
}

static bool check_ooms(struct writer *writer)
{
	const struct model *model = writer->model;
	const struct incident *last = last_failed_incident(model);
	uint32_t failed = model->verdicts[VERDICT_FAILED], open = model->verdicts[VERDICT_OPEN],
		 cured = model->verdicts[VERDICT_RECOVERED];
	bool passes = put_verdict(writer, !failed && !open, "no-oom");

	if (failed)
		buf_printf(&writer->line, "%u OOM%s that no retry cured.", failed,
			   failed == 1 ? "" : "s");
	else if (open)
		buf_puts(&writer->line, "A request has failed, and no retry has cured it yet.");
	else if (cured)
		buf_printf(&writer->line, "No OOM, but for %u that a retry cured.", cured);
	else
		buf_puts(&writer->line, "No OOM.");
	if (last) {
		buf_printf(&writer->line, " %s on %s after %s, at ",
			   failed == 1 ? "It was" : "The last was",
			   device_name(last->first.device).text,
			   format_instant(last->first.time_ns).text);
		site_put_line(&writer->line, &model->defs,
			      site_of(&writer->sites, &model->defs, last->first.stack));
		writer_end_line(writer);
		put_indent(writer);
		buf_puts(&writer->line, "'memtop report' gives the cause.");
	}
	writer_end_line(writer);
	return passes;
}

bool check_put_text(struct buf *out, const struct conditions *conditions, const struct model *model,
		    const char *shortfall)
{
	struct writer writer = { out, model };
	bool passes = check_recording(&writer, shortfall);

	vec_each(limit, &conditions->peaks)
		passes &= check_peak(&writer, *limit);
	if (conditions->no_leaks)
		passes &= check_leaks(&writer);
	if (conditions->no_oom)
		passes &= check_ooms(&writer);
	if (!model->ended && !shortfall)
		writer_line(&writer, "The job is still running: this covers its first %s.",
			    format_duration(model->time_ns).text);
	writer_free(&writer);
	return passes;
}
