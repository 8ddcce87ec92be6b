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

void filter_retype(struct filter *filter)
{
	filter->frames.count = filter->stacks.count = 0;
}

void filter_forget(struct filter *filter)
{
	filter_retype(filter);
	filter->shown.len = filter->shown_at.count = 0;
}

void filter_free(struct filter *filter)
{
	buf_free(&filter->text);
	buf_free(&filter->shown);
	vec_free(&filter->shown_at);
	vec_free(&filter->frames);
	vec_free(&filter->stacks);
}

/* As it is shown, so that "infer.py:88" and "aten::cat" both work. */
static const char *text_of_frame(struct filter *filter, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);
	struct buf *shown = &filter->shown;

	if (filter->shown_at.items[id])
		return shown->data + filter->shown_at.items[id] - 1;
	filter->shown_at.items[id] = shown->len + 1;
	for (int depth = 0; depth < MAX_INLINE_DEPTH; depth++) {
		/* Directories are left out, or "torch" would match every frame of an environment.
		 */
		frame_put_place(shown, defs, frame, false);
		buf_puts(shown, " ");
		frame_put_function(shown, defs, frame);
		buf_puts(shown, " ");
		buf_puts(shown, defs_string(defs, frame->qualname));
		buf_puts(shown, " ");
		frame_put_operator(shown, defs, frame);
		if (!frame->inlined_into)
			break;
		frame = defs_frame(defs, frame->inlined_into);
	}
	buf_add(shown, "", 1);
	return shown->data + filter->shown_at.items[id] - 1;
}

static bool trace_matches(struct filter *filter, const struct defs *defs, uint32_t trace_id)
{
	struct trace trace = defs_trace(defs, trace_id);
	uint8_t *verdicts = filter->frames.items;
	size_t count = filter->frames.count;

	for (size_t i = 0; i < trace.depth; i++) {
		uint32_t id = trace.frames[i];

		if (id >= count || verdicts[id] == MISSES || !id)
			continue;
		if (!verdicts[id])
			verdicts[id] =
				strcasestr(text_of_frame(filter, defs, id), buf_text(&filter->text))
					? MATCHES
					: MISSES;
		if (verdicts[id] == MATCHES)
			return true;
	}
	return false;
}

static bool stack_matches(struct filter *filter, const struct defs *defs, uint32_t id)
{
	struct stack stack = defs_stack(defs, id);

	if (filter->renamings != defs->renamings)
		filter_forget(filter);
	filter->renamings = defs->renamings;
	vec_resize(&filter->frames, defs->frames.count);
	vec_resize(&filter->shown_at, defs->frames.count);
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
