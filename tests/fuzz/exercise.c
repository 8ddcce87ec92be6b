#include "exercise.h"

#include <jansson.h>
#include <stdio.h>

#include "analysis/digest.h"
#include "export/metrics.h"
#include "export/report.h"
#include "store/footprint.h"
#include "store/keyframe.h"
#include "store/records.h"
#include "util/text.h"

#define RECORDS_BETWEEN_WEIGHINGS 64

void exercise_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "%s:%d: it does not hold that %s\n", file, line, condition);
	abort();
}

void exercise_records(struct model *model, const void *bytes, size_t len)
{
	static struct record_reader reader;
	struct record record;

	records_open(&reader, bytes, len);
	for (size_t count = 1; records_remain(&reader); count++) {
		if (!records_get(&reader, &record) || (count % RECORDS_BETWEEN_WEIGHINGS == 0 &&
						       footprint_bytes(model) > FUZZ_MEMORY_BYTES))
			return;
		model_apply(model, &record);
	}
}

/* Frees the text. */
static void check_text(struct buf *text)
{
	for (const char *at = buf_text(text); *at;) {
		uint32_t character = utf8_next(&at);

		REQUIRE(character == '\n' || !text_is_control(character));
	}
	buf_free(text);
}

static void check_reports(const struct report *report)
{
	struct buf text = { 0 };
	json_t *parsed;

	report_put_text(&text, report);
	check_text(&text);
	report_put_json(&text, report);
	parsed = json_loadb(text.data, text.len, 0, NULL);
	REQUIRE(parsed);
	json_decref(parsed);
	check_text(&text);
}

static void report_at(struct report report, struct when when)
{
	struct moment moment = { 0 };
	char *why = when_resolve(&when, report.model, &moment);

	if (!why && when.must_seek)
		moment_take_now(&moment, report.then ? report.then : report.model);
	else
		report.then = NULL;
	report.when = when;
	report.moment = &moment;
	if (!why)
		check_reports(&report);
	free(why);
	moment_free(&moment);
}

/* What a node or a collector tells others of the present. */
static void tell_others(const struct model *model)
{
	static struct digest digest;
	struct metrics metrics = { 0 };
	struct buf out = { 0 };

	metrics_put(&out, &metrics, model);
	metrics_free(&metrics);
	check_text(&out);
	digest_take_now(&digest, model);
	codec_digest(&(struct codec){ &out }, &digest);
	digest_free(&digest);
	buf_free(&out);
}

void exercise_reports(const struct model *model, const struct model *then)
{
	static const enum when_kind kinds[] = { WHEN_PEAK, WHEN_OOM, WHEN_EXIT, WHEN_STEP,
						WHEN_MARK };
	const struct timeline *timeline = &model->timeline;
	struct report report = { .model = model, .then = then, .top = 3 };
	/* One of them for each input, which is three times as many inputs as with all. */
	struct when when = { kinds[(uint64_t)model->events % ARRAY_LEN(kinds)], .device = -1 };
	struct buf summary = { 0 };

	report_at(report, (struct when){ then ? WHEN_TIME : WHEN_NOW,
					 .time_ns = then ? then->time_ns : 0 });
	if (when.kind == WHEN_STEP && timeline->steps.count)
		when.number = timeline->steps.items[0].last;
	if (timeline->marks.count)
		snprintf(when.name, sizeof(when.name), "%s",
			 mark_text(model, timeline->marks.items));
	if (model->processes.count > 1 && model->events % 2)
		report.pid = model->processes.items[1].info.pid;
	report_at(report, when);
	report_put_summary(&summary, model);
	check_text(&summary);
	tell_others(model);
}

void exercise_keyframe(struct model *model)
{
	struct buf saved = { 0 };
	struct model *loaded;

	keyframe_save(model, &saved);
	loaded = keyframe_load(saved.data, saved.len);
	REQUIRE(loaded && loaded->tallies.all.count == model->tallies.all.count);
	for (size_t id = 0; id < model->tallies.all.count; id++)
		REQUIRE(loaded->tallies.all.items[id].value.bytes ==
			model->tallies.all.items[id].value.bytes);
	model_free(loaded);
	buf_free(&saved);
}
