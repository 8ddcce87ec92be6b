#include "analysis/when.h"

#include <strings.h>

#include "model/names.h"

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
		return !*rest || when->device >= 0;
	}
	if ((rest = after_word(text, "oom"))) {
		when->kind = WHEN_OOM;
		if (*rest && !parse_integer(rest, 1, INT32_MAX, &number))
			return false;
		when->number = number;
		return true;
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
	const struct device *device =
		when->device < 0 ? fullest_device(model) : model_device(model, when->device);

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

char *when_resolve(struct when *when, const struct model *model, struct moment *moment)
{
	if (when->kind == WHEN_PEAK)
		return resolve_peak(when, model, moment);
	if (when->kind == WHEN_OOM)
		return resolve_oom(when, model, moment);
	if (when->kind == WHEN_EXIT)
		moment_take_exit(moment, model);
	else
		moment_take_now(moment, model);
	return NULL;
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
	case WHEN_TIME:
		return xstrdup("at that time");
	default:
		return xstrdup("now");
	}
}
