/* One block's life: made by which operator, used by which, freed where. */
#include <inttypes.h>

#include "analysis/waste_words.h"
#include "model/names.h"
#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

struct teller {
	struct op_review *review;
	const struct model *model;
	struct prints *prints;
};

static void add_line(const struct teller *teller, const char *verb, const struct touch *touch)
{
	const struct defs *defs = &teller->model->defs;
	struct site site = site_of(&teller->prints->site_cache, defs, touch->stack);
	const char *source = frame_source(defs, defs_frame(defs, site.frame));
	struct buf place = { 0 };

	if (site.frame)
		site_put_line(&place, defs, site);
	site_put_calls(&place, defs, (struct site){ .inner = site.inner ? site.inner : site.call },
		       " › ");
	*vec_add(&teller->review->lines) = (struct life_line){
		touch->time_ns,
		verb,
		xstrdup(defs_string(defs, touch->name)),
		xstrdup(defs_string(defs, touch->tensor)),
		buf_text(&place),
		xstrdup(source ? source : ""),
		touch->stack ? print_of_frames(teller->prints, defs, touch->stack) : 0,
	};
}

static void tell(const struct teller *teller, const struct life *life)
{
	struct op_review *review = teller->review;
	int64_t skipped = (int64_t)(life->touch_count - life->touches.count);
	struct touch birth = life->birth;

	buf_printf(&review->life_title, "%s at 0x%" PRIx64 " on %s (%s), pid %u",
		   format_bytes(life->size).text, life->addr, device_name(life->device).text,
		   source_info(life->source)->id, life->pid);
	if (life->step)
		buf_printf(&review->life_title, ", from step %u", life->step);
	life_put_verdict(&review->life_verdict, teller->model, life);
	review->life_is_waste = life->verdicts;
	birth.tensor = 0;
	add_line(teller, "allocates", &birth);
	vec_each(touch, &life->touches) {
		if (skipped && touch == life->touches.items + FIRST_TOUCHES_KEPT)
			vec_add(&review->lines)->name =
				xasprintf("%s more", format_count(skipped).text);
		add_line(teller, access_verb(touch->flags), touch);
	}
	if (life->death.time_ns)
		add_line(teller, life->is_freed ? "frees" : "never frees", &life->death);
}

/* The present knows how it went on. A block that it has dropped is still in the cursor's model. */
static void update(struct ui *ui, struct page *page)
{
	struct teller teller = { &ui->ops, ui->present, &ui->present_prints };
	const struct life *life = life_of_block(teller.model, page->subject, &page->slice);

	if (!life && ui->cursor.found.model) {
		teller = (struct teller){ &ui->ops, ui->cursor.found.model, &ui->past_prints };
		life = life_of_block(teller.model, page->subject, &page->slice);
	}
	/* What is being read stays, though the model has since dropped the block. */
	if (life) {
		op_review_clear_lines(&ui->ops);
		tell(&teller, life);
	}
	if (life && teller.model != ui->present && !life->death.time_ns)
		buf_printf(&ui->ops.life_verdict, " This is as of %s: Right shows how it went on.",
			   ui_format_time(ui, teller.model->time_ns).text);
	for (uint32_t i = 0; i < ui->ops.lines.count; i++)
		*vec_add(&page->rows) = (struct row){ { i + 1 }, .index = i };
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct life_line *line = ui_row(ui) ? &ui->ops.lines.items[ui_row(ui)->index] : NULL;
	struct pen pen;

	draw_trail(ui, page, canvas, rect_take_top(&rect, 1), "");
	if (!line) {
		draw_explanation(
			canvas, rect,
			!ui_has_ops(ui) ? "To see which operators make and use a block, start the "
					  "job with --ops."
					: "No life is kept of this block. Only those that can hold "
					  "a tensor have one, while operators are watched.");
		return;
	}
	pen = pen_at(canvas, rect_inset(rect_take_top(&rect, rect.height > 4), 1, 0), 0);
	pen_put(&pen, INK_TEXT | BOLD, buf_text(&ui->ops.life_title));
	canvas_paragraph(canvas, rect_inset(rect_take_top(&rect, rect.height > 8 ? 2 : 0), 1, 0),
			 ui->ops.life_is_waste ? INK_WARNING : INK_DIM,
			 buf_text(&ui->ops.life_verdict));
	pen = pen_at(canvas, rect_inset(rect_take_bottom(&rect, rect.height > 6), 1, 0), 0);
	if (line->verb && *line->place)
		pen_printf(&pen, INK_DIM, "%s   ", line->place);
	if (line->verb)
		pen_put(&pen, INK_TEXT, line->source);
	draw_table(ui, page, canvas, rect);
}

static const struct life_line *shown(const struct cell_of *of)
{
	return &of->ui->ops.lines.items[of->row->index];
}

static void draw_time(const struct cell_of *of, struct pen *pen)
{
	uint64_t born_ns = of->ui->ops.lines.items[0].time_ns;

	if (!shown(of)->verb)
		return;
	if (!of->row->index) {
		pen_put_right(pen, INK_TEXT, format_instant(born_ns).text);
		return;
	}
	pen_put_right(pen, INK_DIM, format_span(MAX(shown(of)->time_ns, born_ns) - born_ns).text);
	pen_put_right(pen, INK_DIM, "+");
}

static void draw_operator(const struct cell_of *of, struct pen *pen)
{
	if (!shown(of)->verb)
		pen_printf(pen, INK_DIM, "… %s", shown(of)->name);
	else if (*shown(of)->name)
		pen_put(pen, INK_NATIVE, shown(of)->name);
	else
		pen_put(pen, INK_DIM, "the program");
}

static void draw_verb(const struct cell_of *of, struct pen *pen)
{
	const struct life_line *line = shown(of);

	if (line->verb)
		pen_put(pen, *line->tensor ? INK_TEXT : INK_ACCENT | BOLD, line->verb);
}

static void draw_tensor(const struct cell_of *of, struct pen *pen)
{
	if (shown(of)->verb)
		pen_put(pen, INK_TEXT, shown(of)->tensor);
}

static void draw_place(const struct cell_of *of, struct pen *pen)
{
	if (!shown(of)->verb)
		return;
	pen_put(pen, INK_PYTHON, shown(of)->place);
	if (pen_room(pen) > 30)
		pen_printf(pen, INK_FAINT, "   %s", shown(of)->source);
}

static bool has_frames(const struct ui *ui)
{
	return ui_row(ui) && ui->ops.lines.items[ui_row(ui)->index].frames;
}

static void open_line(struct ui *ui, int key)
{
	const struct life_line *line = &ui->ops.lines.items[ui_row(ui)->index];
	struct page *page = ui_open(ui, &frames_view, line->verb);

	(void)key;
	page->frames = line->frames;
	page->stack = 0;
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER }, "enter", "frames", "open the line's stack", open_line, has_frames },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "WHEN", 9, 0, false, draw_time },
	&(const struct column){ "WHO", 19, 0, true, draw_operator },
	&(const struct column){ "DOES", 11, 0, true, draw_verb },
	&(const struct column){ "AS", 21, 70, true, draw_tensor },
	&(const struct column){ "WHERE", 0, 0, true, draw_place },
	NULL,
};

static const struct view life_view = { "Life", update, draw, columns, { bindings, list_bindings },
				       true };

void open_life(struct ui *ui, uint32_t pid, const struct block *block)
{
	struct block wanted = *block;
	struct page *page = ui_open(ui, &life_view, "");

	page->subject = pid;
	page->slice = wanted;
	op_review_clear_lines(&ui->ops);
}
