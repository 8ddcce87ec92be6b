/* The findings about a job on several nodes, with the worst rank first. */
#ifndef MEMTOP_EXPORT_REPORT_NODES_H
#define MEMTOP_EXPORT_REPORT_NODES_H

#include "analysis/league.h"
#include "export/report.h"

struct node_report {
	const char *name, *source;
	const char *trouble; /* why it has no model, or else no moment; or NULL */
	uint64_t offset_ns;  /* of its start */
	struct report report;
	struct digest digest; /* without a moment, of where it rests */
};

struct nodes_report {
	VEC(struct node_report) nodes;
	bool shares_clock;
	size_t top; /* how many ranks and stacks, or 0 for all */

	/* Set by nodes_report_order(). */
	struct league league; /* of the nodes that have a moment */
	VEC(size_t) order;    /* of the nodes, by their worst ranks */
};

void nodes_report_order(struct nodes_report *report);
void nodes_report_free(struct nodes_report *report);

/* What the whole must be read with: the nodes that are left out, and their clocks. */
void nodes_report_each_note(const struct nodes_report *report,
			    void (*take)(void *context, const char *note), void *context);

/* Each appends text that is safe for a terminal. One node at least must have a moment. */
void nodes_put_text(struct buf *out, const struct nodes_report *report);
void nodes_put_json(struct buf *out, const struct nodes_report *report);

#endif
