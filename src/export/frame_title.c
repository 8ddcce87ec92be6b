#include "export/frame_title.h"

#include "analysis/call_tree.h"

void frame_put_title(struct buf *out, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);

	if (id == THREAD_START)
		buf_puts(out, "(a new thread)");
	else if (id == NO_FRAMES || id == OTHER_STACKS)
		buf_puts(out, id == NO_FRAMES ? "(no frames)" : "(other)");
	else
		frame_put_qualified(out, defs, frame);
	if (frame->kind != FRAME_PYTHON)
		return;
	buf_puts(out, " (");
	frame_put_place(out, defs, frame, false);
	buf_puts(out, ")");
}
