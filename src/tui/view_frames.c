/* One stack: Python and C frames in call order, and the source around the selected one. */
#include "analysis/frames.h"
#include "tui/views.h"
#include "tui/widgets.h"

static void update(struct ui *ui, struct page *page)
{
	struct call_path path = { 0 };
	uint32_t site;

	page->stack_id =
		prints_find_stack(ui->prints, &ui->model->defs, page->frames, page->stack_id);
	site = site_of(ui->sites, &ui->model->defs, page->stack_id).frame;
	if (page->stack)
		page_find_shares(ui, page);
	call_path_find(&path, &ui->sites->roles, &ui->model->defs, page->stack_id, ui->style);
	vec_each(frame, &path.frames) {
		struct row *row = vec_add(&page->rows);

		row->frame = *frame;
		/* Recursion repeats a frame, so its occurrence is part of what it is. */
		row->holder.identity = (uint64_t)*frame << 32 | 1;
		for (const uint32_t *before = path.frames.items; before < frame; before++)
			row->holder.identity += *before == *frame;
		if (!page->selected && *frame == site)
			page->list.cursor = page->rows.count - 1;
	}
	page->folded = path.folded;
	page->is_apart = path.is_apart;
	vec_free(&path.frames);
}

void put_stack_line(struct ui *ui, struct pen *pen, uint32_t id)
{
	const struct frame *frame = defs_frame(&ui->model->defs, id);
	const char *source = frame_source(&ui->model->defs, frame);

	pen_put(pen, frame->kind == FRAME_PYTHON ? INK_PYTHON : INK_NATIVE,
		frame->kind == FRAME_PYTHON   ? "py  "
		: frame->kind == FRAME_NATIVE ? "C   "
					      : "    ");
	put_frame(ui, pen, id);
	if (frame->inlined_into)
		pen_put(pen, INK_FAINT, " inlined");
	if (source && pen_room(pen) > 20)
		pen_printf(pen, INK_FAINT, "   %s", source);
}

static const char *why_empty(const struct ui *ui, const struct page *page)
{
	if (page->stack_id)
		return "This stack has no frame of that kind. c shows the other kinds, and f what "
		       "is folded.";
	if (page->frames == PRINT_OF_NO_FRAMES || page->frames == PRINT_OF_OTHER)
		return why_no_frames(ui, page->frames == PRINT_OF_OTHER);
	return "This stack holds nothing at this moment, and its frames are not kept.";
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct buf text = { 0 };
	struct pen heading;

	if (page->stack)
		draw_total(ui, page, canvas, rect_take_top(&rect, 1));
	else
		draw_trail(ui, page, canvas, rect_take_top(&rect, 1), "");
	if (!page->rows.count) {
		draw_explanation(canvas, rect, why_empty(ui, page));
		return;
	}
	draw_source(ui, canvas,
		    rect_take_bottom(&rect, rect.height >= 26	? 9
					    : rect.height >= 14 ? 7
								: 0),
		    ui_row(ui)->frame);
	heading = pen_at(canvas, rect_inset(rect_take_top(&rect, rect.height > 2), 1, 0), 0);
	if (page->stack && ui->shares.all.count &&
	    owner_of(&ui->prints->owners, ui->model, &ui->shares.all.items[0].key))
		buf_printf(&text, "owner: %.40s%s",
			   owner_of(&ui->prints->owners, ui->model, &ui->shares.all.items[0].key),
			   page->folded ? "; " : "");
	if (page->folded)
		buf_printf(&text, "%zu folded", page->folded);
	pen_put_right(&heading, INK_DIM, buf_text(&text));
	put_labels(ui, &heading, page->stack_id);
	pen_put(&heading, INK_DIM | BOLD,
		page->is_apart
			? "OUTERMOST FIRST; PYTHON AND C DID NOT LINE UP, SO THEY STAND APART"
			: "OUTERMOST FIRST");
	list_fit(&page->list, page->rows.count, rect.height);
	for (size_t index = page->list.top; LIST_SHOWS(&page->list, index); index++) {
		struct pen pen = list_row(&page->list, canvas, rect, index);

		put_stack_line(ui, &pen, page->rows.items[index].frame);
	}
	list_scrollbar(&page->list, canvas, rect);
	buf_free(&text);
}

/* The stack of a request that failed has no blocks. */
static bool has_blocks(const struct ui *ui)
{
	return ui_page(ui)->stack;
}

static void open_blocks(struct ui *ui, int key)
{
	(void)key;
	ui_open(ui, &blocks_view, "");
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "blocks",
	  "list the stack's live blocks",
	  open_blocks,
	  has_blocks },
	{ { 0 } },
};

const struct view frames_view = {
	"Stack", update, draw, NULL, { bindings, style_bindings, list_bindings }
};
