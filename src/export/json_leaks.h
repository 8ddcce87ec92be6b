/* The leaks and leftovers of the JSON report. */
#ifndef MEMTOP_EXPORT_JSON_LEAKS_H
#define MEMTOP_EXPORT_JSON_LEAKS_H

#include "export/json_value.h"
#include "export/report.h"

/* Sets "leaks", "outlived" and "never_freed". */
void json_set_leaks(json_t *root, const struct report *report);

/* A new object with "node", "device", "source", and for the driver "module". */
json_t *json_holder_place(const struct model *model, const struct holder *holder);

#endif
