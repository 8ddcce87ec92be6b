#include "reports.h"

#include "export/metrics.h"
#include "export/report.h"
#include "store/keyframe.h"
#include "unit.h"

char *reports_of(const struct model *model)
{
	static const enum when_kind kinds[] = { WHEN_NOW, WHEN_PEAK, WHEN_OOM, WHEN_EXIT };
	struct moment moment = { 0 };
	struct metrics metrics = { 0 };
	struct buf out = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		struct report report = { .model = model, .moment = &moment };
		char *why;

		report.when = (struct when){ .kind = kinds[i], .device = -1 };
		why = when_resolve(&report.when, model, &moment);
		if (!why) {
			report_put_text(&out, &report);
			report_put_json(&out, &report);
		}
		free(why);
	}
	report_put_summary(&out, model);
	metrics_put(&out, &metrics, model);
	metrics_free(&metrics);
	moment_free(&moment);
	return buf_text(&out);
}

void check_same_reports(const struct model *got, const struct model *expected)
{
	char *its = reports_of(got), *wanted = reports_of(expected);

	assert_string_equal(its, wanted);
	free(its);
	free(wanted);
}

struct model *reloaded(struct model *model)
{
	struct buf keyframe = { 0 };

	keyframe_save(model, &keyframe);
	model_free(model);
	model = keyframe_load(keyframe.data, keyframe.len);
	assert_non_null(model);
	buf_free(&keyframe);
	return model;
}
