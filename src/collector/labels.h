/* The labels that each thread of one process is inside. */
#ifndef MEMTOP_COLLECTOR_LABELS_H
#define MEMTOP_COLLECTOR_LABELS_H

#include "collector/journal.h"

#define MAX_LABEL_DEPTH 8

struct labelled_thread {
	uint32_t tid;
	uint32_t depth;
	uint32_t paths[MAX_LABEL_DEPTH]; /* strings: the labels down to each depth */
};

/* All zero is empty. */
struct labels {
	VEC(struct labelled_thread) threads; /* only those that are inside one */
};

/* The thread is now `depth` labels deep. name is a string: the innermost, if it is new. */
void labels_enter(struct labels *labels, struct journal *journal, uint32_t tid, uint64_t depth,
		  uint32_t name);
void labels_leave(struct labels *labels, uint32_t tid, uint64_t depth);

/* Each gives a string for a stack's `labels`. */
uint32_t labels_of(const struct labels *labels, uint32_t tid);
uint32_t labels_join(struct journal *journal, uint32_t outer, uint32_t inner);

void labels_keep(const struct labels *labels, struct reach *reach);

#endif
