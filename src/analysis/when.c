#include "analysis/when.h"

#include <stdio.h>
#include <strings.h>

#include "model/names.h"

#define MAX_LISTED_MARKS 5
#define JUST_BEFORE_NS UINT64_C(1000)

/* What follows "word:", "" after the bare word, or NULL. */
static const char *after_word(const char *text, const char *word)
{
	size_t len = strlen(word);

	if (strncasecmp(text, word, len) != 0 ||
	    (text[len] && (text[len] != ':' || !text[len + 1])))
		return NULL;
	return text + len + !!text[len];
}

bool when_parse(const char *text, struct when *when)
{
	const char *rest;
	uint16_t device;
	long number = 0;

	*when = (struct when){ .device = -1 };
	if (strcasecmp(text, "now") == 0)
		return true;
	if (strcasecmp(text, "exit") == 0) {
		when->kind = WHEN_EXIT;
		return true;
	}
	if ((rest = after_word(text, "peak"))) {
		when->kind = WHEN_PEAK;
		if (*rest && device_parse(rest, &device))
			when->device = device;
		when->is_any_kind = device_is_bare_number(rest);
		return !*rest || when->device >= 0;
	}
	if ((rest = after_word(text, "oom"))) {
		when->kind = WHEN_OOM;
		if (*rest && !parse_integer(rest, 1, INT32_MAX, &number))
			return false;
		when->number = number;
		return true;
	}
	if ((rest = after_word(text, "step"))) {
		when->kind = WHEN_STEP;
		if (!parse_integer(rest, 0, INT32_MAX, &number))
			return false;
		when->number = number;
		return true;
	}
	if ((rest = after_word(text, "mark")) || (rest = after_word(text, "snapshot"))) {
		when->kind = WHEN_MARK;
		return *rest && snprintf(when->name, sizeof(when->name), "%s", rest) <
					(int)sizeof(when->name);
	}
	when->kind = WHEN_TIME;
	return parse_duration(text, &when->time_ns);
}

const struct incident *last_failed_incident(const struct model *model)
{
	for (size_t i = model->incidents.count; i-- > 0;)
		if (model->incidents.items[i].verdict == VERDICT_FAILED)
			return &model->incidents.items[i];
	return NULL;
}

struct when when_at_rest(const struct model *model)
{
	/* A recording that stops short may end before the verdict. */
	for (size_t i = model->incidents.count; i-- > 0;)
		if (model->incidents.items[i].verdict != VERDICT_RECOVERED)
			return (struct when){ WHEN_OOM,
					      .number = model->incidents.items[i].number };
	return (struct when){ WHEN_PEAK, .device = -1 };
}

static const struct device *fullest_device(const struct model *model)
{
	const struct device *fullest = NULL;

	vec_each(device, &model->devices)
		if (device->usage.device != DEVICE_HOST &&
		    device->peak > (fullest ? fullest->peak : 0))
			fullest = device;
	return fullest ? fullest : model_device(model, DEVICE_HOST);
}

static char *resolve_peak(struct when *when, const struct model *model, struct moment *moment)
{
	const struct device *device;

	if (when->is_any_kind && when->device >= 0)
		when->device = (int)model_device_numbered(model, when->device);
	device = when->device < 0 ? fullest_device(model) : model_device(model, when->device);
	if (!device && when->device >= 0)
		return xasprintf("the job never used %s. Plain 'peak' takes the fullest device.",
				 device_name(when->device).text);
	when->device = device ? device->usage.device : DEVICE_HOST;
	if (device)
		moment_take_peak(moment, model, device);
	else
		moment_take_now(moment, model);
	return NULL;
}

static char *resolve_oom(struct when *when, const struct model *model, struct moment *moment)
{
	const struct incident *incident, *last;

	if (!model->incidents.count)
		return xstrdup("the job had no OOM. Try 'peak'.");
	last = &model->incidents.items[model->incidents.count - 1];
	if (!when->number)
		when->number = when_at_rest(model).number;
	if (!when->number)
		when->number = last->number;
	incident = model_incident(model, when->number);
	if (when->number > last->number)
		return xasprintf("there is no OOM %u: the last is oom:%u.", when->number,
				 last->number);
	if (!incident)
		return xasprintf("OOM %u is no longer kept. The earliest that is: oom:%u.",
				 when->number, model->incidents.items[0].number);
	moment_copy(moment, &incident->moment);
	return NULL;
}

/* A step that ends with its process is looked at just before, or nothing would be left. */
static uint64_t last_instant_of(const struct step *step, const struct model *model)
{
	vec_each(process, &model->processes)
		if (process->ended && process->ended_ns == step->end_ns)
			return step->end_ns - MIN(step->end_ns - step->start_ns, JUST_BEFORE_NS);
	return step->end_ns;
}

static char *resolve_step(struct when *when, const struct model *model)
{
	const struct timeline *timeline = &model->timeline;
	const struct step *step = timeline_step(timeline, when->number);

	if (!timeline->steps.count)
		return xstrdup(
			"the job has marked no step. Call memtop.step() at the start of each.");
	if (!step)
		return xasprintf("there is no step %u: they run from step:%u to step:%u.",
				 when->number, timeline->steps.items[0].first,
				 timeline->steps.items[timeline->steps.count - 1].last);
	if (when->number != step->last) {
		when->search_ns = step->end_ns;
		return xasprintf("steps %u to %u have been summed up, and the recording no longer "
				 "has the end of step %u.",
				 step->first, step->last, when->number);
	}
	if (step->open && step->first == step->last)
		return xasprintf("step %u has not ended. Try 'now', or the step before.",
				 when->number);
	when->time_ns = last_instant_of(step, model);
	when->must_seek = true;
	return NULL;
}

static const struct mark *last_mark_called(const struct model *model, const char *name)
{
	for (size_t i = model->timeline.marks.count; i-- > 0;)
		if (strcmp(mark_text(model, &model->timeline.marks.items[i]), name) == 0)
			return &model->timeline.marks.items[i];
	return NULL;
}

static char *refuse_mark(const struct when *when, const struct model *model)
{
	const struct timeline *timeline = &model->timeline;
	struct buf text = { 0 };
	int listed = 0;

	if (!timeline->marks.count)
		return xstrdup("the job has no marks. Make one with memtop.mark(NAME), or with: "
			       "memtop ctl JOB snapshot NAME");
	buf_printf(&text, "there is no mark '%s'%s. The latest are", when->name,
		   timeline->marks_dropped ? " among those still kept" : "");
	for (size_t i = timeline->marks.count; i-- > 0 && listed < MAX_LISTED_MARKS;) {
		const char *name = mark_text(model, &timeline->marks.items[i]);

		if (last_mark_called(model, name) == &timeline->marks.items[i])
			buf_printf(&text, "%s '%.60s'", listed++ ? "," : "", name);
	}
	buf_puts(&text, ".");
	return buf_text(&text);
}

static char *resolve_mark(struct when *when, const struct model *model, struct moment *moment)
{
	const struct timeline *timeline = &model->timeline;
	const struct mark *mark;

	/* The newest quarter is always all there. */
	if (timeline->marks_dropped && timeline->marks.count > MAX_MARKS / 4)
		when->search_ns =
			timeline->marks.items[timeline->marks.count - MAX_MARKS / 4].time_ns;
	mark = last_mark_called(model, when->name);
	if (!mark)
		return refuse_mark(when, model);
	when->search_ns = 0;
	when->time_ns = mark->time_ns;
	when->must_seek = !mark->has_moment;
	if (mark->has_moment)
		moment_copy(moment, &mark->moment);
	return NULL;
}

static char *resolve_time(struct when *when, const struct model *model)
{
	if (when->time_ns > model->time_ns)
		return xasprintf("that time has not been reached: the last instant is %s.",
				 format_instant(model->time_ns).text);
	when->must_seek = true;
	return NULL;
}

char *when_resolve(struct when *when, const struct model *model, struct moment *moment)
{
	char *why = NULL;

	when->must_seek = false;
	when->search_ns = 0;
	if (when->kind == WHEN_PEAK)
		why = resolve_peak(when, model, moment);
	else if (when->kind == WHEN_OOM)
		why = resolve_oom(when, model, moment);
	else if (when->kind == WHEN_STEP)
		why = resolve_step(when, model);
	else if (when->kind == WHEN_MARK)
		why = resolve_mark(when, model, moment);
	else if (when->kind == WHEN_TIME)
		why = resolve_time(when, model);
	else if (when->kind == WHEN_EXIT)
		moment_take_exit(moment, model);
	else
		moment_take_now(moment, model);
	if (!why && !when->must_seek)
		when->time_ns = moment->time_ns;
	return why;
}

bool when_is_reached(const struct model *model, const void *argument)
{
	const struct timeline *timeline = &model->timeline;
	const struct when *when = argument;

	if (when->kind == WHEN_STEP) {
		const struct step *step = timeline_step(timeline, when->number);

		return step && !step->open && step->end_ns == when->time_ns;
	}
	if (when->kind == WHEN_MARK && timeline->marks.count) {
		const struct mark *mark = &timeline->marks.items[timeline->marks.count - 1];

		return mark->time_ns == when->time_ns &&
		       strcmp(mark_text(model, mark), when->name) == 0;
	}
	return false;
}

char *when_describe(struct when when)
{
	switch (when.kind) {
	case WHEN_PEAK:
		return xasprintf("at the peak of %s", device_name(when.device).text);
	case WHEN_OOM:
		return xasprintf("at OOM %u", when.number);
	case WHEN_EXIT:
		return xstrdup("at exit");
	case WHEN_STEP:
		return xasprintf("at the end of step %u", when.number);
	case WHEN_MARK:
		return xasprintf("at the mark '%s'", when.name);
	case WHEN_TIME:
		return xstrdup("at that time");
	default:
		return xstrdup("now");
	}
}
