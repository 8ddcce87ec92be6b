/* The report's steps, spans and marks. Each covers the whole run. */
#ifndef MEMTOP_EXPORT_JSON_TIMELINE_H
#define MEMTOP_EXPORT_JSON_TIMELINE_H

#include "export/json_value.h"
#include "export/report.h"

void json_set_timeline(json_t *root, const struct report *report);

#endif
