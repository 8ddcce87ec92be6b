/* What the text and the JSON report both say about leaks and leftovers. */
#ifndef MEMTOP_EXPORT_REPORT_LEAKS_H
#define MEMTOP_EXPORT_REPORT_LEAKS_H

#include "analysis/leak_leftovers.h"
#include "analysis/leaks.h"
#include "export/report.h"

struct report_leaks {
	const struct model *model; /* whose ids all of this has */
	struct site_cache sites;
	struct leaks leaks;
	int64_t full_in_ns[MAX_DEVICES]; /* by the model's index of the device */
	bool knows_outlived;		 /* there are steps, and the instant's blocks are at hand */
	struct holders outlived, never_freed;
	struct table spans; /* struct step_span, of the outlived */
};

void report_leaks_find(struct report_leaks *found, const struct report *report);
void report_leaks_free(struct report_leaks *found);

static inline int64_t report_full_in_ns(const struct report_leaks *found, unsigned device)
{
	return found->full_in_ns[model_device(found->model, device) - found->model->devices.items];
}

#endif
