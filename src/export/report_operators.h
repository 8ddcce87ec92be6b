/* What --ops adds to the reports, and memory by operator, which needs no --ops. */
#ifndef MEMTOP_EXPORT_REPORT_OPERATORS_H
#define MEMTOP_EXPORT_REPORT_OPERATORS_H

#include "analysis/waste.h"
#include "export/json_value.h"
#include "export/report.h"
#include "export/writer.h"

/* Minor findings are left out unless --top asks for a number. */
static inline bool report_lists_waste(const struct report *report, const struct waste *waste)
{
	return !waste->is_minor || report->lists_small;
}

/* Waste, operators and kernels. Nothing for a job without --ops. */
void text_operators(struct writer *writer, const struct report *report);

/* A line for the end of `memtop run`, if any site would lower a peak. */
void text_waste_summary(struct writer *writer);

/* As writer_holders(), by operator. */
void text_operator_holders(struct writer *writer, const struct moment *moment, struct scope scope,
			   size_t top);

/* Sets "waste", "waste_totals", "operators", "kernels" and "by_operator". */
void json_set_operators(json_t *root, const struct report *report);

#endif
