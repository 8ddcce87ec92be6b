/* Keeps the stacks in which some frame has the typed text in its function or its file. */
#ifndef MEMTOP_TUI_FILTER_H
#define MEMTOP_TUI_FILTER_H

#include "model/model.h"
#include "util/buf.h"

/* All zero keeps everything. */
struct filter {
	struct buf text;
	VEC(uint8_t) frames, stacks; /* verdicts so far */
	struct buf shown;	     /* frames as they are searched, each with a terminator... */
	VEC(size_t) shown_at;	     /* ...and where, plus one */
	const struct model *model;   /* that all those are of */
	uint64_t renamings;
};

void filter_retype(struct filter *filter); /* the text is another */
void filter_forget(struct filter *filter); /* the model is */
bool filter_keeps(struct filter *filter, const struct model *model, const struct tally_key *key);
void filter_free(struct filter *filter);

/* Applies a key to a line that is being typed. False if it is no key for that. */
bool edit_line(struct buf *line, int key);

#endif
