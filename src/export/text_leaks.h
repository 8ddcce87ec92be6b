/* Leaks and leftovers in the text report, and in the summary of a run. */
#ifndef MEMTOP_EXPORT_TEXT_LEAKS_H
#define MEMTOP_EXPORT_TEXT_LEAKS_H

#include "analysis/leaks.h"
#include "export/report.h"
#include "export/writer.h"

void text_leaks(struct writer *writer, const struct report *report);
void text_leaks_summary(struct writer *writer);

/* "+1.00 MiB/step on npu:0 at train.py:12 main > aten::cat (98.0 MiB in 98 steps)" */
void leak_put_sentence(struct buf *out, const struct model *model, const struct leak *leak);

#endif
