#include "tui/op_review.h"

void op_review_clear_lines(struct op_review *review)
{
	vec_each(line, &review->lines) {
		free(line->name);
		free(line->tensor);
		free(line->place);
		free(line->source);
	}
	review->lines.count = review->life_title.len = review->life_verdict.len = 0;
}

void op_review_free(struct op_review *review)
{
	op_review_clear_lines(review);
	wastes_free(&review->wastes);
	op_lists_free(&review->lists);
	vec_free(&review->lives);
	vec_free(&review->lines);
	buf_free(&review->life_title);
	buf_free(&review->life_verdict);
	step_diff_free(&review->steps);
	for (int side = 0; side < DIFF_SIDES; side++)
		vec_free(&review->sequences[side].entries);
}
