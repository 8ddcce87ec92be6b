#include "store/frame_names.h"

/* Ids may have been given out afresh in between, so only content is compared and copied. */
struct loan {
	struct defs *to;
	const struct defs *from;
	struct table strings; /* struct lent, by the lender's id */
};

struct lent {
	uint64_t key;
	uint32_t id;
};

static uint32_t lend_string(struct loan *loan, uint32_t id)
{
	const char *text = defs_string(loan->from, id);
	struct lent *lent;

	if (!*text)
		return 0;
	if (strcmp(text, defs_string(loan->to, id)) == 0)
		return id;
	lent = table_add(&loan->strings, id, NULL);
	if (!lent->id) {
		lent->id = MAX(loan->to->strings.count, 1);
		defs_set_string(loan->to, lent->id, text, strlen(text));
	}
	return lent->id;
}

static void lend_frame(struct loan *loan, uint32_t id)
{
	struct frame frame = *defs_frame(loan->from, id);

	for (int depth = 1;; depth++) {
		uint32_t outer = depth <= MAX_INLINE_DEPTH ? frame.inlined_into : 0;

		frame.file = lend_string(loan, frame.file);
		frame.function = lend_string(loan, frame.function);
		frame.qualname = lend_string(loan, frame.qualname);
		frame.module = lend_string(loan, frame.module);
		frame.inlined_into = outer ? MAX(loan->to->frames.count, id + 1) : 0;
		defs_set_frame(loan->to, id, &frame);
		if (!outer)
			return;
		id = frame.inlined_into;
		frame = *defs_frame(loan->from, outer);
	}
}

static bool is_same_text(const struct loan *loan, uint32_t own, uint32_t lenders)
{
	return strcmp(defs_string(loan->to, own), defs_string(loan->from, lenders)) == 0;
}

void frame_names_borrow(struct model *model, const struct model *later)
{
	struct loan loan = { &model->defs, &later->defs, TABLE_OF(struct lent) };
	size_t count = MIN(loan.to->frames.count, loan.from->frames.count);

	for (uint32_t id = 1; id < count; id++) {
		const struct frame *own = defs_frame(loan.to, id),
				   *named = defs_frame(loan.from, id);

		if (own->kind == FRAME_NATIVE && named->kind == FRAME_NATIVE && !own->function &&
		    (named->function || named->file) && own->offset == named->offset &&
		    is_same_text(&loan, own->module, named->module))
			lend_frame(&loan, id);
	}
	for (const struct source_line *line = NULL; (line = table_next(&loan.from->lines, line));) {
		uint32_t file = lend_string(&loan, line->place >> 32), number = line->place;

		if (!defs_line(loan.to, file, number))
			defs_set_line(loan.to, file, number, lend_string(&loan, line->text));
	}
	table_clear(&loan.strings);
}
