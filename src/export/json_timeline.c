#include "export/json_timeline.h"

static const char *const side_names[SIDE_COUNT] = { "accelerators", "host" };

static json_t *json_id(uint32_t id)
{
	return id ? json_integer(id) : json_null();
}

static void set_sides(json_t *object, const struct swing *sides)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		JSON_SET(object, side_names[side],
			 sides ? json_pack("{sI sI sI sI}", "start", (json_int_t)sides[side].start,
					   "peak", (json_int_t)sides[side].peak, "end",
					   (json_int_t)sides[side].end, "growth",
					   (json_int_t)(sides[side].end - sides[side].start))
			       : json_null());
}

static json_t *json_step(const struct step *step)
{
	json_t *object = json_object();

	JSON_SET(object, "step", json_integer(step->first));
	JSON_SET(object, "last_step", json_integer(step->last));
	JSON_SET(object, "start_s", json_seconds(step->start_ns));
	JSON_SET(object, "end_s", step->open ? json_null() : json_seconds(step->end_ns));
	set_sides(object, step->closed ? step->sides : NULL);
	return object;
}

static json_t *json_phase(const struct model *model, const struct phase *phase)
{
	json_t *object = json_object();

	JSON_SET(object, "name", json_name(model, phase->name));
	JSON_SET(object, "pid", json_id(phase->pid));
	JSON_SET(object, "tid", json_id(phase->tid));
	JSON_SET(object, "depth", json_integer(phase->depth));
	JSON_SET(object, "start_s", json_seconds(phase->start_ns));
	JSON_SET(object, "end_s", json_seconds(phase->end_ns));
	JSON_SET(object, "duration_s", json_seconds(phase->end_ns - phase->start_ns));
	JSON_SET(object, "finished", json_boolean(!phase->unfinished));
	set_sides(object, phase->sides);
	return object;
}

static json_t *json_sum(const struct model *model, const struct phase_sum *sum)
{
	json_t *object = json_object();

	JSON_SET(object, "name", json_name(model, sum->name));
	JSON_SET(object, "count", json_integer(sum->count));
	JSON_SET(object, "duration_s", json_seconds(sum->total_ns));
	for (int side = 0; side < SIDE_COUNT; side++)
		JSON_SET(object, side_names[side],
			 json_pack("{sI sI}", "peak", (json_int_t)sum->peak[side], "growth",
				   (json_int_t)sum->growth[side]));
	return object;
}

static json_t *json_mark(const struct model *model, const struct mark *mark)
{
	json_t *object = json_object();

	JSON_SET(object, "time_s", json_seconds(mark->time_ns));
	JSON_SET(object, "kind", json_string(mark_kind_name(mark->kind)));
	JSON_SET(object, "name", json_name(model, mark->name));
	JSON_SET(object, "pid", json_id(mark->pid));
	JSON_SET(object, "tid", json_id(mark->tid));
	return object;
}

void json_set_timeline(json_t *root, const struct report *report)
{
	const struct model *model = report->model;
	json_t *steps = json_array(), *spans = json_array(), *sums = json_array();
	json_t *marks = json_array();
	struct phases phases = { 0 };

	vec_each(step, &model->timeline.steps)
		json_array_append_new(steps, json_step(step));
	phases_list(&phases, model, report->pid);
	vec_each(phase, &phases.all)
		json_array_append_new(spans, json_phase(model, phase));
	vec_free(&phases.all);
	vec_each(sum, &model->timeline.sums)
		json_array_append_new(sums, json_sum(model, sum));
	vec_each(mark, &model->timeline.marks)
		if (!report->pid || !mark->pid || mark->pid == report->pid)
			json_array_append_new(marks, json_mark(model, mark));
	JSON_SET(root, "steps", steps);
	JSON_SET(root, "spans", spans);
	JSON_SET(root, "earlier_spans", sums);
	JSON_SET(root, "marks", marks);
	JSON_SET(root, "marks_dropped", json_integer(model->timeline.marks_dropped));
}
