/* What the views of --ops show. They are copies, since the model may move on before a redraw. */
#ifndef MEMTOP_TUI_OP_REVIEW_H
#define MEMTOP_TUI_OP_REVIEW_H

#include "analysis/diff_steps.h"
#include "analysis/op_lists.h"
#include "analysis/waste.h"

/* One line of a block's life. It may be of the present's model or the cursor's, so it is text. */
struct life_line {
	uint64_t time_ns;
	const char *verb; /* NULL for a line that stands for uses that are left out */
	char *name, *tensor, *place, *source;
	uint64_t frames; /* the print of its stack, or 0 */
};

/* All zero is empty. */
struct op_review {
	struct wastes wastes;
	struct op_lists lists;
	VEC(struct life) lives; /* without their touches */
	VEC(struct life_line) lines;
	struct buf life_title, life_verdict;
	bool life_is_waste;
	struct step_diff steps;
	struct sequence sequences[DIFF_SIDES];
	bool shows_all_pairs;
};

void op_review_clear_lines(struct op_review *review);
void op_review_free(struct op_review *review);

#endif
