#include "model/reach.h"

#include "model/operators.h"

/* True the first time. */
static bool need(struct reach *reach, enum def_kind kind, uint32_t id)
{
	if (!id || id >= reach->needed[kind].count || reach->needed[kind].items[id])
		return false;
	return reach->needed[kind].items[id] = true;
}

static void need_frame(struct reach *reach, uint32_t id)
{
	for (; need(reach, DEF_FRAME, id); id = defs_frame(reach->defs, id)->inlined_into) {
		const struct frame *frame = defs_frame(reach->defs, id);

		need(reach, DEF_STRING, frame->file);
		need(reach, DEF_STRING, frame->function);
		need(reach, DEF_STRING, frame->qualname);
		need(reach, DEF_STRING, frame->module);
	}
}

static void need_trace(struct reach *reach, uint32_t id)
{
	struct trace trace = defs_trace(reach->defs, need(reach, DEF_TRACE, id) ? id : 0);

	for (size_t i = 0; i < trace.depth; i++)
		need_frame(reach, trace.frames[i]);
}

static void need_stack(struct reach *reach, uint32_t id)
{
	for (; need(reach, DEF_STACK, id); id = defs_stack(reach->defs, id).origin) {
		need_trace(reach, defs_stack(reach->defs, id).python);
		need_trace(reach, defs_stack(reach->defs, id).native);
		need(reach, DEF_STRING, defs_stack(reach->defs, id).labels);
	}
}

void reach_add(struct reach *reach, enum def_kind kind, uint32_t id)
{
	if (kind == DEF_STRING)
		need(reach, kind, id);
	else if (kind == DEF_FRAME)
		need_frame(reach, id);
	else if (kind == DEF_TRACE)
		need_trace(reach, id);
	else
		need_stack(reach, id);
}

/* A stranger's command is part of its value, and so may differ from moment to moment. */
static void need_value(struct reach *reach, const struct tally *tally, struct tally_value value)
{
	if (tally->key.kind == TALLY_STRANGER)
		need(reach, DEF_STRING, (uint32_t)value.part);
}

static void need_moment(struct reach *reach, const struct model *model, const struct moment *moment)
{
	vec_each(holding, &moment->holdings)
		need_value(reach, &model->tallies.all.items[holding->tally], holding->value);
}

static void need_figures(struct reach *reach, const struct model *model)
{
	vec_each(tally, &model->tallies.all) {
		if (tally->key.kind == TALLY_BLOCKS)
			need_stack(reach, tally->key.stack);
		if (tally->key.kind == TALLY_MAPPED_FILE)
			need(reach, DEF_STRING, tally->key.stack);
		need_value(reach, tally, tally->value);
	}
	vec_each(device, &model->devices)
		for (size_t i = 0; i < MIN(device->at_peak.values.count, model->tallies.all.count);
		     i++)
			need_value(reach, &model->tallies.all.items[i],
				   device->at_peak.values.items[i]);
	vec_each(incident, &model->incidents) {
		need_stack(reach, incident->first.stack);
		need_moment(reach, model, &incident->moment);
	}
}

static void need_timeline(struct reach *reach, const struct model *model)
{
	vec_each(mark, &model->timeline.marks) {
		need(reach, DEF_STRING, mark->name);
		need_moment(reach, model, &mark->moment);
	}
	vec_each(phase, &model->timeline.phases)
		need(reach, DEF_STRING, phase->name);
	vec_each(sum, &model->timeline.sums)
		need(reach, DEF_STRING, sum->name);
}

static void need_job(struct reach *reach, const struct model *model)
{
	const struct job_info *job = &model->job;
	uint32_t strings[] = { job->name, job->node, job->label, job->log_path,
			       job->recording_path };

	for (size_t i = 0; i < ARRAY_LEN(strings); i++)
		need(reach, DEF_STRING, strings[i]);
	vec_each(argument, &model->arguments)
		need(reach, DEF_STRING, *argument);
	vec_each(notice, &model->notices)
		need(reach, DEF_STRING, *notice);
	vec_each(process, &model->processes) {
		need(reach, DEF_STRING, process->info.command);
		need(reach, DEF_STRING, process->info.python_version);
		vec_each(request, &process->requests)
			need_trace(reach, request->python);
		vec_each(phase, &process->progress.open)
			need(reach, DEF_STRING, phase->name);
	}
}

void reach_begin(struct reach *reach, const struct model *model)
{
	*reach = (struct reach){ &model->defs };
	for (int kind = 0; kind < DEF_KIND_COUNT; kind++)
		vec_resize(&reach->needed[kind], defs_count(&model->defs, kind));
	need_job(reach, model);
	need_figures(reach, model);
	need_timeline(reach, model);
	operators_reach(model->operators, reach);
}

void reach_finish(struct reach *reach)
{
	const struct table *lines = &reach->defs->lines;
	size_t count;

	/* A line's text can also be some file's name, whose own lines then stay. */
	do {
		count = 0;
		for (const struct source_line *line = NULL; (line = table_next(lines, line));)
			if (line->place >> 32 < reach->needed[DEF_STRING].count &&
			    reach->needed[DEF_STRING].items[line->place >> 32])
				count += need(reach, DEF_STRING, line->text);
	} while (count);
}

void reach_free(struct reach *reach)
{
	for (int kind = 0; kind < DEF_KIND_COUNT; kind++)
		vec_free(&reach->needed[kind]);
}
