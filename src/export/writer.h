/* Writes the text report line by line, so that nothing of the job's can act on a terminal. */
#ifndef MEMTOP_EXPORT_WRITER_H
#define MEMTOP_EXPORT_WRITER_H

#include "analysis/owners.h"
#include "analysis/prose.h"

struct writer {
	struct buf *out;
	const struct model *model;
	struct buf line; /* raw, until it is ended */
	struct site_cache sites;
	struct owner_cache owners;
	bool lists_small;
};

void writer_end_line(struct writer *writer);
void writer_free(struct writer *writer);

/* Adds to the line, and ends it. */
void writer_line(struct writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);

void writer_trace(struct writer *writer, const char *title, uint32_t trace);
void writer_ledger(struct writer *writer, const struct ledger *ledger, const struct usage *usage);
void writer_caveats(struct writer *writer, const char *prefix);

/* top is 0 for all. */
void writer_holders(struct writer *writer, const struct moment *moment, struct scope scope,
		    size_t top);
void writer_holder(struct writer *writer, const struct holder *holder);
size_t writer_count_listed(const struct writer *writer, const struct holders *holders, size_t top);

#endif
