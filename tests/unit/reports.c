#include "reports.h"

#include "export/report.h"

char *reports_of(const struct model *model)
{
	static const enum when_kind kinds[] = { WHEN_NOW, WHEN_PEAK, WHEN_OOM, WHEN_EXIT };
	struct moment moment = { 0 };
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
	moment_free(&moment);
	return buf_text(&out);
}
