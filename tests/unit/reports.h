#ifndef MEMTOP_TESTS_REPORTS_H
#define MEMTOP_TESTS_REPORTS_H

#include "model/model.h"

/*
 * The text and JSON reports for now, the peak, the last OOM and the exit, and the metrics. The
 * caller frees it.
 */
char *reports_of(const struct model *model);

void check_same_reports(const struct model *got, const struct model *expected);

/* Frees the model, and gives the one that its keyframe makes. */
struct model *reloaded(struct model *model);

#endif
