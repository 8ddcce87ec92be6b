/* Blocks whose lives are known, the freed ones too: all, or a site's, an operator's or a stack's.
 */
#include "analysis/waste_words.h"
#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define MAX_ROWS 5000

uint64_t print_of_operator(const struct model *model, uint32_t name)
{
	const char *text = model_string(model, name);

	return hash_bytes(text, strlen(text)) | 1;
}

static bool is_listed(struct ui *ui, const struct page *page, const struct life *life)
{
	struct tally_key key = { .stack = life->birth.stack,
				 .device = life->device,
				 .source = life->source };

	if (page->view == &site_lives_view && life->site != page->subject)
		return false;
	if (page->view == &operator_lives_view &&
	    print_of_operator(ui->model, life->birth.name) != page->subject)
		return false;
	if (page->view == &stack_lives_view &&
	    print_of_stack(ui->prints, &ui->model->defs, &key) != page->stack)
		return false;
	if (ui->pid && life->pid != ui->pid)
		return false;
	return filter_keeps(&ui->filter, ui->model, &key) ||
	       strcasestr(model_string(ui->model, life->birth.name), buf_text(&ui->filter.text)) ||
	       strcasestr(model_string(ui->model, life->birth.tensor), buf_text(&ui->filter.text));
}

static void gather(const struct life *life, void *context)
{
	struct ui *ui = context;
	struct page *page = ui_page(ui);
	struct life *copy;

	if (!is_listed(ui, page, life))
		return;
	/* Of equal rows, the newest comes first. */
	*vec_add(&page->rows) = (struct row){
		{ ~life->serial, { .stack = life->birth.stack, .device = life->device } },
		.index = ui->ops.lives.count,
	};
	*(copy = vec_add(&ui->ops.lives)) = *life;
	memset(&copy->touches, 0, sizeof(copy->touches));
	page->total.blocks += !life->death.time_ns;
}

static void update(struct ui *ui, struct page *page)
{
	if (page->view != &stack_lives_view)
		page->scope.device = ANY_DEVICE;
	ui->ops.lives.count = 0;
	if (ui->model->operators)
		operators_each_life(ui->model->operators, gather, ui);
	sort_rows(ui, page, 0);
	page->left_out = page->rows.count - MIN(page->rows.count, MAX_ROWS);
	page->rows.count -= page->left_out;
}

static const char *why_empty(const struct ui *ui)
{
	if (ui->filter.text.len)
		return "No block here has that in its stack, its operator, its dtype or its shape. "
		       "Escape clears the filter.";
	if (ui->model->operators && ui->model->operators->freed_dropped)
		return "None of these blocks is kept as of now. Left and Right go to an instant "
		       "that has those of its time.";
	return "No such block has been seen while operators were watched.";
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	int64_t gone = (int64_t)ui->ops.lives.count - page->total.blocks;
	char *summary = xasprintf("%s%s live, %s freed", ui->is_resting ? "whole run: " : "",
				  format_count(page->total.blocks).text, format_count(gone).text);
	bool has_dropped = ui->model->operators && ui->model->operators->freed_dropped;
	struct pen note;

	if (ui->trail.count)
		draw_trail(ui, page, canvas, rect_take_top(&rect, 1), summary);
	else
		draw_forms(ui, page, canvas, &rect, summary);
	free(summary);
	if (!ui_row(ui)) {
		draw_explanation(canvas, rect, why_empty(ui));
		return;
	}
	draw_left_out(page, canvas, &rect, "Filter, or sort another way, to see them.");
	note = pen_at(canvas,
		      rect_inset(rect_take_bottom(&rect, has_dropped && rect.height > 6), 1, 0), 0);
	pen_put(&note, INK_DIM,
		"The latest and largest freed blocks are kept. Left goes to older ones.");
	draw_table(ui, page, canvas, rect);
}

static const struct life *life_of(const struct ui *ui, const struct row *row)
{
	return &ui->ops.lives.items[row->index];
}

static const struct life *shown(const struct cell_of *of)
{
	return life_of(of->ui, of->row);
}

static int64_t size_value(const struct cell_of *of)
{
	return shown(of)->size;
}

static void draw_size(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD, size_value(of));
}

static int64_t born_value(const struct cell_of *of)
{
	return (int64_t)shown(of)->birth.time_ns;
}

static void draw_born(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_DIM, format_instant(born_value(of)).text);
}

static int64_t lived_value(const struct cell_of *of)
{
	uint64_t end_ns = shown(of)->death.time_ns;

	return (int64_t)(end_ns ? end_ns : of->ui->model->time_ns) - born_value(of);
}

static void draw_lived(const struct cell_of *of, struct pen *pen)
{
	if (shown(of)->death.time_ns)
		pen_put_right(pen, INK_TEXT, format_span(lived_value(of)).text);
	else
		pen_put_right(pen, INK_USED, "live");
}

static int64_t uses_value(const struct cell_of *of)
{
	return (int64_t)shown(of)->touch_count;
}

static void draw_uses(const struct cell_of *of, struct pen *pen)
{
	put_number(pen, uses_value(of));
}

static int64_t waste_value(const struct cell_of *of)
{
	return shown(of)->verdicts;
}

static void draw_waste(const struct cell_of *of, struct pen *pen)
{
	if (!life_lacks_events(of->ui->model, shown(of)))
		pen_put(pen, INK_WARNING, waste_kinds_name(shown(of)->verdicts).text);
}

static void tensor_text(const struct cell_of *of, struct buf *out)
{
	buf_puts(out, model_string(of->ui->model, shown(of)->birth.tensor));
}

static void draw_tensor(const struct cell_of *of, struct pen *pen)
{
	pen_put(pen, INK_TEXT, model_string(of->ui->model, shown(of)->birth.tensor));
}

static void draw_maker(const struct cell_of *of, struct pen *pen)
{
	put_call_site(of->ui, pen, shown(of)->birth.stack, shown(of)->birth.name);
}

static void open_row(struct ui *ui, int key)
{
	const struct life *life = life_of(ui, ui_row(ui));

	(void)key;
	open_life(ui, life->pid, &(struct block){ life->addr, life->size, life->birth.time_ns });
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "life",
	  "show which operators made and used the block, and where it was freed",
	  open_row,
	  ui_has_row },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "SIZE", BYTES_WIDTH, 0, false, draw_size, size_value },
	&(const struct column){ "MADE", 8, 100, false, draw_born, born_value },
	&(const struct column){ "LIVED", 8, 0, false, draw_lived, lived_value },
	&(const struct column){ "USES", 6, 110, false, draw_uses, uses_value },
	&(const struct column){ "WASTE", 10, 60, true, draw_waste, waste_value },
	&(const struct column){ "TENSOR", 20, 66, true, draw_tensor, .text = tensor_text },
	&(const struct column){ "MADE BY", 0, 0, true, draw_maker },
	NULL,
};

#define LIVES_VIEW(...)                                                                     \
	{                                                                                   \
		"Lives", update, draw, columns, { __VA_ARGS__ }, .blocks_at = ui_cursor_ns, \
								 .rests_on_run = true       \
	}

const struct view lives_view = LIVES_VIEW(bindings, steps_tab_bindings, table_bindings);
const struct view site_lives_view = LIVES_VIEW(bindings, table_bindings);
const struct view operator_lives_view = LIVES_VIEW(bindings, table_bindings);
const struct view stack_lives_view = LIVES_VIEW(bindings, table_bindings);
