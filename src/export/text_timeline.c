/* Spans and steps in the text report. */
#include "export/text_parts.h"

#define PHASES_LISTED 12
#define STEPS_AT_EACH_END 3

static void put_swing(struct writer *writer, uint64_t start_ns, uint64_t end_ns, struct swing swing)
{
	buf_printf(&writer->line, "  %9s %9s %10s %10s  ", format_instant(start_ns).text,
		   format_duration(end_ns - start_ns).text, format_bytes(swing.peak).text,
		   format_change(swing.end - swing.start).text);
}

void text_timeline(struct writer *writer, const struct report *report)
{
	const struct timeline *timeline = &writer->model->timeline;
	enum side side = model_main_side(writer->model);
	size_t steps = report->pid ? 0 : timeline->steps.count;
	struct phases phases = { 0 };

	phases_list(&phases, writer->model, report->pid);
	if (phases.all.count || (steps && timeline->steps.items[0].closed)) {
		writer_end_line(writer);
		writer_line(writer, "Spans and steps, with what one process held on %s:",
			    side == SIDE_HOST ? "the host" : "its accelerators");
		writer_line(writer, "  %9s %9s %10s %10s", "START", "TOOK", "PEAK", "GROWTH");
	}
	for (size_t i = 0; i < MIN(phases.all.count, PHASES_LISTED); i++) {
		const struct phase *phase = &phases.all.items[i];

		put_swing(writer, phase->start_ns, phase->end_ns, phase->sides[side]);
		buf_printf(&writer->line, "%*s%s%s", 2 * (int)MIN(phase->depth, 8), "",
			   model_string(writer->model, phase->name),
			   phase->unfinished ? " (unfinished)" : "");
		if (writer->model->processes.count > 2)
			buf_printf(&writer->line, "  (pid %u)", phase->pid);
		writer_end_line(writer);
	}
	if (phases.all.count > PHASES_LISTED)
		writer_line(writer, "  (%zu more spans, which --json has)",
			    phases.all.count - PHASES_LISTED);
	for (size_t i = 0; i < steps; i++) {
		const struct step *step = &timeline->steps.items[i];

		if (i == STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < steps)
			writer_line(writer, "  %9s", "...");
		if (!step->closed || (i >= STEPS_AT_EACH_END && i + STEPS_AT_EACH_END < steps))
			continue;
		put_swing(writer, step->start_ns, step->end_ns, step->sides[side]);
		writer_line(writer, "step %u", step->first);
	}
	vec_free(&phases.all);
}
