#include "export/export.h"

#include "analysis/prose.h"

#define DRAIN_BYTES (256 * KIB)

static void flush(struct export_job *job)
{
	if (!job->err)
		job->err = write_all(job->fd, job->out.data, job->out.len);
	job->out.len = 0;
}

bool export_drain(struct export_job *job)
{
	if (job->out.len >= DRAIN_BYTES)
		flush(job);
	return !job->err;
}

void export_note(struct export_job *job, const struct export_machine *machine, const char *format,
		 ...)
{
	struct buf text = { 0 };
	va_list args;

	if (machine && machine->node)
		buf_printf(&text, "%s: ", machine->node);
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	*vec_add(&job->notes.all) = buf_text(&text);
}

char *export_write(struct export_job *job, const struct export_format *format)
{
	struct caveats caveats = { 0 };
	char *why;

	vec_each(machine, &job->machines) {
		if (machine->report.shortfall)
			export_note(job, machine, "%s", machine->report.shortfall);
		caveats_find(&caveats, machine->report.model);
		vec_each(text, &caveats.all)
			export_note(job, machine, "%s", *text);
	}
	caveats_free(&caveats);
	why = format->write(job);
	if (!why)
		flush(job);
	return why;
}

void export_free(struct export_job *job)
{
	vec_each(note, &job->notes.all)
		free(*note);
	vec_free(&job->notes.all);
	vec_free(&job->machines);
	buf_free(&job->out);
}

uint32_t export_main_pid(const struct export_machine *machine, unsigned device,
			 bool (*counts)(unsigned device, unsigned source))
{
	const struct report *report = &machine->report;
	const struct model *model = report->then ? report->then : report->model;
	const struct incident *oom =
		report->when.kind == WHEN_OOM ? model_incident(model, report->when.number) : NULL;
	uint32_t main_pid = 0;
	int64_t most = 0;

	vec_each(usage, &model->usages) {
		uint32_t pid = model_process(model, usage->process)->info.pid;
		int64_t peak = 0;

		if (usage->device != device || !pid || (report->pid && pid != report->pid))
			continue;
		for (int source = 0; source < SOURCE_COUNT; source++)
			peak += counts(device, source) ? usage->sources[source].peak_used : 0;
		if (peak && oom && oom->first.device == device &&
		    oom->first.process == usage->process)
			return pid;
		if (peak > most) {
			most = peak;
			main_pid = pid;
		}
	}
	return main_pid;
}

uint64_t export_unix_ns(const struct export_machine *machine, uint64_t time_ns)
{
	return machine->report.model->job.started_unix_ns + time_ns;
}
