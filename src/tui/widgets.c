#include "tui/widgets.h"

#include <stdio.h>

#include "analysis/frames.h"
#include "model/names.h"
#include "tui/views.h"

#define SEPARATOR " › "
#define FLEETING_NS (500 * MILLISECOND)

void put_bytes(struct pen *pen, unsigned ink, int64_t bytes)
{
	struct figure figure = format_bytes(bytes);
	char *unit = strchr(figure.text, ' '), padded[8];

	/* Bare bytes are padded, so that the digits of every row end in one column. */
	snprintf(padded, sizeof(padded), "%-4s", unit ? unit : "");
	if (unit)
		*unit = '\0';
	if ((int)strlen(figure.text) + 4 > pen_room(pen))
		return;
	pen_put_right(pen, INK_DIM, padded);
	pen_put_right(pen, bytes && bytes != UNKNOWN ? ink : INK_DIM, figure.text);
}

void put_bar(struct pen *pen, unsigned ink, int64_t part, int64_t whole)
{
	int width = pen_room(pen), halves = 0;

	if (part > 0 && whole > 0)
		halves = (int)CLAMP((double)part / (double)whole * width * 2 + 0.5, 1, width * 2);
	for (int i = 0; i < width; i++, halves -= 2)
		if (halves > 0)
			canvas_set(pen->canvas, pen->x + i, pen->y,
				   halves > 1 || pen->canvas->is_ascii ? U'━' : U'╸', ink);
	pen->x = pen->end;
}

static const char *name_of_marker(uint32_t frame)
{
	if (frame == OTHER_STACKS)
		return "(other)";
	if (frame == THREAD_START)
		return "(a new thread)";
	return frame == NO_FRAMES ? "(no frames)" : frame ? NULL : "(frames cut here)";
}

void frame_put_label(struct buf *out, const struct defs *defs, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);

	if (name_of_marker(id)) {
		buf_puts(out, name_of_marker(id));
		return;
	}
	frame_put_qualified(out, defs, frame);
	if (frame->kind == FRAME_PYTHON) {
		buf_puts(out, " ");
		frame_put_place(out, defs, frame, false);
	}
}

void put_frame(struct ui *ui, struct pen *pen, uint32_t id)
{
	const struct defs *defs = &ui->model->defs;
	const struct frame *frame = defs_frame(defs, id);
	unsigned role = role_of(&ui->sites->roles, defs, id), bold = role == FRAME_USER ? BOLD : 0;
	struct buf function = { 0 }, place = { 0 };

	/* The user knows their own classes, and a library is all `forward` without them. */
	(bold ? frame_put_function : frame_put_qualified)(&function, defs, frame);
	frame_put_place(&place, defs, frame, false);
	if (name_of_marker(id)) {
		pen_put(pen, INK_WARNING, name_of_marker(id));
	} else if (frame->kind == FRAME_PYTHON) {
		pen_printf(pen, bold ? INK_ACCENT | BOLD : INK_DIM, "%s ", buf_text(&place));
		pen_put(pen,
			bold			 ? INK_TEXT | BOLD
			: role == FRAME_PLUMBING ? INK_DIM
						 : INK_PYTHON,
			buf_text(&function));
	} else {
		pen_put(pen, role == FRAME_PLUMBING ? INK_DIM : INK_NATIVE | bold,
			buf_text(&function));
		if (frame->function && pen_room(pen) > 8)
			pen_printf(pen, INK_DIM, " %s", buf_text(&place));
	}
	buf_free(&function);
	buf_free(&place);
}

static bool was_ever_paused(const struct ui *ui)
{
	vec_each(mark, &ui->present->timeline.marks)
		if (mark->kind == MARK_PAUSE)
			return true;
	return ui->present->timeline.paused;
}

void put_holder(struct ui *ui, struct pen *pen, const struct holder *holder)
{
	const struct defs *defs = &ui->model->defs;
	const char *source = frame_source(defs, defs_frame(defs, holder->site.frame));
	struct buf text = { 0 };

	if (holder->site.frame) {
		put_frame(ui, pen, holder->site.frame);
	} else {
		holder_put_line(&text, ui->model, holder);
		pen_put(pen, INK_TEXT | BOLD, buf_text(&text));
	}
	if (holder->key.kind == TALLY_BLOCKS && !holder->key.stack && was_ever_paused(ui))
		pen_put(pen, INK_WARNING, " allocated while paused");
	/* The innermost library function says most. The outer one goes first, and then the
	 * operator. */
	for (int dropped = 0; dropped < 3; dropped++) {
		struct holder part = *holder;

		part.site.call = dropped > 0 && part.site.inner ? 0 : part.site.call;
		part.site.aten_op =
			dropped > 1 && (part.site.inner || part.site.call) ? 0 : part.site.aten_op;
		text.len = 0;
		holder_put_calls(&text, ui->model, &part, SEPARATOR);
		if (text_width(pen->canvas, buf_text(&text)) <= pen_room(pen))
			break;
	}
	if (pen_room(pen) > 6)
		pen_put(pen, INK_DIM, buf_text(&text));
	if (source && pen_room(pen) > 30)
		pen_printf(pen, INK_FAINT, "   %s", source);
	buf_free(&text);
}

unsigned ink_of_part(enum ledger_part part)
{
	static const unsigned inks[] = { INK_USED, INK_RESERVED, INK_DRIVER, INK_UNEXPLAINED,
					 INK_DIM };

	return inks[part];
}

unsigned ink_of_key(const struct tally_key *key)
{
	if (key->kind != TALLY_BLOCKS)
		return INK_DIM;
	return key->source == SOURCE_DRIVER   ? INK_DRIVER
	       : key->source == SOURCE_PINNED ? INK_RESERVED
					      : INK_USED;
}

/* Of "pta_workspace", the end says more. */
void put_pool(struct pen *pen, const struct holder *holder)
{
	struct figure name = holder_pool(holder);
	const char *end = strchr(name.text, '_');

	pen_put(pen, ink_of_key(&holder->key),
		end && source_is_pool(holder->key.source) && (int)strlen(name.text) > pen_room(pen)
			? end + 1
			: name.text);
}

void put_ledger_label(struct pen *pen, const struct ledger_row *row)
{
	for (const char *branch = row->branches; *branch; branch++)
		pen_put(pen, INK_FAINT,
			*branch == '|'	 ? "│ "
			: *branch == '+' ? "├ "
			: *branch == '`' ? "└ "
					 : "  ");
	pen_put(pen,
		(row->part == LEDGER_OTHER ? INK_TEXT : ink_of_part(row->part)) |
			(*row->branches ? 0 : BOLD),
		row->label);
}

bool ledger_row_is_smoothed(const struct ui *ui, const struct ledger_row *row)
{
	return row->is_fleeting && (ui->when.kind == WHEN_NOW || ui->cursor.is_adrift) &&
	       !ui_shares_device(ui, row->scope.device);
}

int64_t ledger_row_bytes(const struct ui *ui, const struct ledger_row *row)
{
	const struct device *device = model_device(ui->model, row->scope.device);
	uint64_t now_ns = ui->moment.time_ns;

	if (!device || !ledger_row_is_smoothed(ui, row))
		return row->bytes;
	return curve_between(device_curve(device, row->series), now_ns - MIN(now_ns, FLEETING_NS),
			     now_ns + 1)
		.high;
}

/* Rows at the top of the tree add up to the capacity, so they are the last to go. */
static bool outranks(const struct ledger_row *a, const struct ledger_row *b)
{
	if (!*a->branches != !*b->branches)
		return !*a->branches;
	if (a->is_fleeting != b->is_fleeting)
		return b->is_fleeting;
	return llabs(a->bytes) != llabs(b->bytes) ? llabs(a->bytes) > llabs(b->bytes) : a < b;
}

void draw_ledger(const struct ui *ui, struct canvas *canvas, struct rect rect,
		 const struct ledger_rows *rows, bool is_frozen)
{
	int y = 0;

	vec_each(row, &rows->all) {
		struct pen pen = pen_at(canvas, rect, y), label, figure;
		int rank = 0;

		vec_each(other, &rows->all)
			rank += outranks(other, row);
		if (rank >= rect.height)
			continue;
		label = pen_take(
			&pen, rect.width - BYTES_WIDTH -
				      (rect.width >= LEDGER_WIDTH_FOR_PEAKS ? BYTES_WIDTH + 1 : 0));
		figure = pen_take(&pen, BYTES_WIDTH);
		put_ledger_label(&label, row);
		put_bytes(&figure, INK_TEXT | (*row->branches ? 0 : BOLD),
			  is_frozen ? row->bytes : ledger_row_bytes(ui, row));
		if (row->peak != UNKNOWN)
			put_bytes(&pen, INK_DIM, row->peak);
		y++;
	}
}

void put_filter_mark(struct ui *ui, struct pen *pen)
{
	char *mark = xasprintf("  filter: %s", buf_text(&ui->filter.text));

	if (ui->filter.text.len && !pen_put_right(pen, INK_WARNING | BOLD, mark))
		pen_put_right(pen, INK_WARNING | BOLD, "  filtered");
	free(mark);
}

void draw_trail(struct ui *ui, const struct page *page, struct canvas *canvas, struct rect rect,
		const char *summary)
{
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	struct buf path = { 0 };

	put_filter_mark(ui, &pen);
	if (pen_room(&pen) - text_width(canvas, summary) > (ui->trail.count ? 30 : 18))
		pen_put_right(&pen, INK_DIM, summary);
	pen.end -= pen_room(&pen) > 0;
	buf_puts(&path, page->scope.device == ANY_DEVICE ? "all devices"
							 : device_name(page->scope.device).text);
	if (!ui->trail.count && (page->scope.by & SCOPE_SOURCE))
		buf_printf(&path, SEPARATOR "%s", source_info(page->scope.source)->id);
	vec_each(opened, &ui->trail)
		if (*opened->crumb)
			buf_printf(&path, SEPARATOR "%s", opened->crumb);
	pen_printf(&pen, INK_TEXT | BOLD, "%s  ", page->view->title);
	pen_put_tail(&pen, INK_ACCENT, buf_text(&path));
	buf_free(&path);
}

void draw_total(struct ui *ui, const struct page *page, struct canvas *canvas, struct rect rect)
{
	char *summary = xasprintf("%s in %s block%s", format_bytes(page->total.bytes).text,
				  format_count(page->total.blocks).text,
				  page->total.blocks == 1 ? "" : "s");
	bool is_nested = scope_is_nested(page->scope);

	draw_trail(ui, page, canvas, rect,
		   is_nested && !page->total.blocks ? "no kernel is running" : summary);
	free(summary);
}

void put_labels(const struct ui *ui, struct pen *pen, uint32_t stack)
{
	const char *labels = model_string(ui->model, defs_stack(&ui->model->defs, stack).labels);
	struct buf text = { 0 };

	for (const char *at = labels; *at; at++)
		if (*at == LABEL_SEPARATOR)
			buf_puts(&text, SEPARATOR);
		else
			buf_add(&text, at, 1);
	if (text.len)
		pen_printf(pen, INK_UNEXPLAINED | BOLD, "[%s] ", buf_text(&text));
	buf_free(&text);
}

void put_length(struct pen *pen, int64_t ns)
{
	pen_put_right(pen, INK_DIM, ns < (int64_t)MILLISECOND ? "<1 ms" : format_duration(ns).text);
}

void draw_left_out(const struct page *page, struct canvas *canvas, struct rect *rect,
		   const char *advice)
{
	struct pen note =
		pen_at(canvas, rect_inset(rect_take_bottom(rect, page->left_out > 0), 1, 0), 0);

	pen_printf(&note, INK_DIM, "%s more are left out. %s",
		   format_count((int64_t)page->left_out).text, advice);
}

void draw_explanation(struct canvas *canvas, struct rect rect, const char *text)
{
	struct rect place =
		rect_centre(rect_inset(rect, 1, 0), MIN(text_width(canvas, text), 64), 0);

	place = rect_centre(rect, place.width, canvas_paragraph(canvas, place, INK_DIM, text));
	canvas_paragraph(canvas, place, INK_DIM, text);
}

const char *why_no_stacks(const struct ui *ui)
{
	if (ui->filter.text.len)
		return "No stack here has that in a function or a file name. Escape clears the "
		       "filter.";
	if (ui->pid && ui->present->events)
		return "This process holds nothing here at this moment. Tab goes to another "
		       "device, "
		       "and a shows all processes.";
	if (ui->present->events)
		return "Nothing is held here at this moment. p goes to the peak, and Tab to "
		       "another device.";
	if (ui_job_runs(ui))
		return "No allocation yet. memtop sees the Ascend and CUDA drivers and their "
		       "pools, and "
		       "PyTorch's CPU tensors.";
	return "The job made no allocation that memtop sees: none from an Ascend or CUDA driver, "
	       "and no "
	       "PyTorch CPU tensor.";
}

const char *why_no_frames(const struct ui *ui, bool is_other)
{
	if (is_other)
		return "This stands for stacks that had long held nothing. Their counts are kept, "
		       "but not their frames.";
	if (was_ever_paused(ui))
		return "These blocks were allocated while capture was paused, so they are counted "
		       "but have no stack. 'memtop ctl JOB resume' ends a pause.";
	return "These blocks have no stack: they were allocated with --stacks none, or outside the "
	       "steps of --steps.";
}

void draw_source(struct ui *ui, struct canvas *canvas, struct rect rect, uint32_t id)
{
	const struct defs *defs = &ui->model->defs;
	const struct frame *frame = defs_frame(defs, id);
	struct rect inside = canvas_box(canvas, rect, INK_FAINT, false);
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	int64_t first = MAX((int64_t)frame->line - inside.height / 2, 1);
	struct buf place = { 0 };

	buf_puts(&place, " ");
	frame_put_place(&place, defs, frame, true);
	buf_puts(&place, " ");
	if (frame->kind != FRAME_GAP)
		pen_put_tail(&pen, INK_TEXT | BOLD, buf_text(&place));
	buf_free(&place);
	inside = rect_inset(inside, 1, 0);
	if (!defs_line(defs, frame->file, frame->line)) {
		if (frame->kind == FRAME_NATIVE && frame->function)
			canvas_paragraph(canvas, inside, INK_DIM,
					 defs_string(defs, frame->function));
		else if (frame->kind != FRAME_GAP)
			draw_explanation(canvas, inside,
					 "Source is kept for your own files, if they have not "
					 "changed since the job began.");
		return;
	}
	for (int y = 0; y < inside.height; y++) {
		const char *text = defs_line(defs, frame->file, first + y);
		bool is_it = first + y == frame->line;

		pen = pen_at(canvas, inside, y);
		if (text)
			pen_printf(&pen, is_it ? INK_ACCENT | BOLD : INK_FAINT, "%s%5d  ",
				   is_it ? "▸" : " ", (int)(first + y));
		if (text)
			pen_put(&pen, is_it ? INK_TEXT | BOLD : INK_DIM, text);
	}
}

void draw_source_below(struct ui *ui, struct canvas *canvas, struct rect *rect, size_t list_rows,
		       uint32_t frame)
{
	enum {
		SOURCE_ROWS = 9,
		AMPLE_LIST_ROWS = 24
	};

	if (rect->height >= (int)MIN(list_rows, AMPLE_LIST_ROWS) + SOURCE_ROWS)
		draw_source(ui, canvas, rect_take_bottom(rect, SOURCE_ROWS), frame);
}
