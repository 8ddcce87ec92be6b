#ifndef MEMTOP_TESTS_REPORTS_H
#define MEMTOP_TESTS_REPORTS_H

#include "model/model.h"

/* The text and JSON reports for now, the peak, the last OOM and the exit. The caller frees it. */
char *reports_of(const struct model *model);

#endif
