/* The sections of the text report. Each that has anything to say starts with an empty line. */
#ifndef MEMTOP_EXPORT_TEXT_PARTS_H
#define MEMTOP_EXPORT_TEXT_PARTS_H

#include "export/report.h"
#include "export/writer.h"

void text_incidents(struct writer *writer, const struct report *report);
void text_timeline(struct writer *writer, const struct report *report);

/* The OOM whose own account has all that the report would say about its device, or NULL. */
const struct incident *text_incident_in_full(const struct report *report);

#endif
