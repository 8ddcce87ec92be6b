#include "tui/filter.h"

#include "analysis/frames.h"
#include "model/names.h"
#include "tui/input.h"
#include "util/text.h"

#define MAX_LINE_BYTES 200

enum verdict_so_far {
	UNTESTED,
	MISSES,
	MATCHES
};

void filter_forget(struct filter *filter)
{
	filter->frames.count = filter->stacks.count = 0;
}

void filter_free(struct filter *filter)
{
	buf_free(&filter->text);
	vec_free(&filter->frames);
	vec_free(&filter->stacks);
}

/* Against the frame as it is shown, so that "infer.py:88" and "aten::cat" both work. */
static bool frame_matches(struct filter *filter, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);
	struct buf shown = { 0 };

	if (!id || id >= filter->frames.count)
		return false;
	for (int depth = 0; !filter->frames.items[id] && depth < MAX_INLINE_DEPTH; depth++) {
		/* Directories are left out, or "torch" would match every frame of an environment.
		 */
		frame_put_place(&shown, defs, frame, false);
		buf_puts(&shown, " ");
		frame_put_function(&shown, defs, frame);
		buf_printf(&shown, " %s ", defs_string(defs, frame->qualname));
		frame_put_operator(&shown, defs, frame);
		if (strcasestr(buf_text(&shown), buf_text(&filter->text)))
			filter->frames.items[id] = MATCHES;
		else if (!frame->inlined_into)
			filter->frames.items[id] = MISSES;
		frame = defs_frame(defs, frame->inlined_into);
	}
	buf_free(&shown);
	return filter->frames.items[id] == MATCHES;
}

static bool trace_matches(struct filter *filter, const struct defs *defs, uint32_t id)
{
	struct trace trace = defs_trace(defs, id);

	for (size_t i = 0; i < trace.depth; i++)
		if (frame_matches(filter, defs, trace.frames[i]))
			return true;
	return false;
}

static bool stack_matches(struct filter *filter, const struct defs *defs, uint32_t id)
{
	struct stack stack = defs_stack(defs, id);

	if (filter->renamings != defs->renamings)
		filter_forget(filter);
	filter->renamings = defs->renamings;
	vec_resize(&filter->frames, defs->frames.count);
	vec_resize(&filter->stacks, defs->stacks.count);
	if (id >= filter->stacks.count)
		return false;
	if (!filter->stacks.items[id])
		filter->stacks.items[id] =
			trace_matches(filter, defs, stack.python) ||
					trace_matches(filter, defs, stack.native) ||
					trace_matches(
						filter, defs,
						defs_stack(defs, stack_started_by(defs, id)).python)
				? MATCHES
				: MISSES;
	return filter->stacks.items[id] == MATCHES;
}

bool filter_keeps(struct filter *filter, const struct model *model, const struct tally_key *key)
{
	if (!filter->text.len)
		return true;
	if (key->kind == TALLY_MAPPED_FILE)
		return strcasestr(model_string(model, key->stack), buf_text(&filter->text));
	return stack_matches(filter, &model->defs, key->stack);
}

bool edit_line(struct buf *line, int key)
{
	if (key == PRESS_KILL_LINE) {
		line->len = 0;
	} else if (key == PRESS_BACKSPACE) {
		while (line->len && (line->data[--line->len] & 0xc0) == 0x80)
			continue;
	} else if (key >= PRESS_FIRST_SPECIAL || text_is_control(key)) {
		return false;
	} else if (line->len < MAX_LINE_BYTES) {
		utf8_put(line, key);
	}
	return true;
}
