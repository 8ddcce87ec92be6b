/* Two steps, operator by operator. */
#include <stdio.h>

#include "analysis/waste_words.h"
#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

static const struct op_pair *pair_of(const struct ui *ui, const struct row *row)
{
	return &ui->ops.steps.pairs.items[row->index];
}

static void copy_sequence(struct sequence *copy, const struct sequence *sequence)
{
	vec_free(&copy->entries);
	*copy = *sequence;
	memset(&copy->entries, 0, sizeof(copy->entries));
	vec_resize(&copy->entries, sequence->entries.count);
	memcpy(copy->entries.items, sequence->entries.items,
	       sequence->entries.count * sizeof(struct op_entry));
}

/* Returns 0, or the step whose operators are not kept. */
static uint32_t compare_steps(struct ui *ui, uint32_t first, uint32_t second)
{
	const struct sequence *after = sequence_of_step(ui->present, second, ANY_RANK, ui->pid);
	const struct sequence *before =
		after ? sequence_of_step(ui->present, first, after->rank, after->pid) : NULL;

	if (!before)
		return after ? first : second;
	copy_sequence(&ui->ops.sequences[DIFF_BEFORE], before);
	copy_sequence(&ui->ops.sequences[DIFF_AFTER], after);
	for (int side = 0; side < DIFF_SIDES; side++)
		ui->ops.steps.sides[side] =
			(struct step_side){ ui->present, &ui->ops.sequences[side] };
	step_diff_find(&ui->ops.steps);
	return 0;
}

/* The steps have ended, so they are aligned once. The page's subject is the folds of that time. */
static void update(struct ui *ui, struct page *page)
{
	struct step_diff *diff = &ui->ops.steps;

	/* A keyframe or a pause may have replaced the model. */
	for (int side = 0; side < DIFF_SIDES; side++)
		diff->sides[side].model = ui->present;
	if (page->subject != ui->present->folds &&
	    compare_steps(ui, ui->ops.sequences[DIFF_BEFORE].step,
			  ui->ops.sequences[DIFF_AFTER].step))
		diff->pairs.count = 0;
	page->subject = ui->present->folds;
	vec_each(pair, &diff->pairs) {
		struct tally_key key = { .stack = pair_entry(diff, pair)->stack };
		size_t index = pair - diff->pairs.items;

		if ((ui->ops.shows_all_pairs || pair_differs(pair)) &&
		    (filter_keeps(&ui->filter, ui->model, &key) ||
		     strcasestr(op_name(ui->model, pair_entry(diff, pair)->name),
				buf_text(&ui->filter.text))))
			*vec_add(&page->rows) = (struct row){ { index + 1 }, .index = index };
	}
	if (page->sorted_by)
		sort_rows(ui, page, 0);
}

static void draw_legend(const struct ui *ui, struct canvas *canvas, struct rect box)
{
	struct pen pen = pen_at(canvas, rect_inset(box, 1, 0), 0);

	pen_put(&pen, INK_USED, " ██");
	pen_put(&pen, INK_DIM, " both hold ");
	pen_put(&pen, INK_WARNING, "░░");
	pen_printf(&pen, INK_DIM, " more in step %u ", ui->ops.sequences[DIFF_AFTER].step);
	pen_put(&pen, INK_ACCENT, canvas->is_ascii ? "--" : "╌╌");
	pen_put(&pen, INK_DIM, " less ");
	pen = pen_at(canvas, rect_inset(box, 1, 0), box.height - 1);
	pen_printf(&pen, INK_DIM, " %s operators, in order ",
		   format_count((int64_t)ui->ops.steps.pairs.count).text);
}

/* Each column has the highest level that each step reaches in its operators. */
static void draw_levels(const struct ui *ui, struct canvas *canvas, struct rect box)
{
	const struct step_diff *diff = &ui->ops.steps;
	struct rect rect = canvas_box(canvas, box, INK_FAINT, false);
	int64_t top = MAX(MAX(diff->sides[0].peak, diff->sides[1].peak), 1);
	size_t selected = ui_row(ui) ? ui_row(ui)->index : SIZE_MAX;

	draw_legend(ui, canvas, box);
	draw_bar_axis(canvas, &rect, top);
	for (int x = 0; x < rect.width; x++) {
		size_t from = diff->pairs.count * x / rect.width;
		size_t to = MAX(diff->pairs.count * (x + 1) / rect.width, from + 1);
		struct rect place = { rect.x + x, rect.y, 1, rect.height };
		int64_t highest[DIFF_SIDES] = { 0 };
		bool is_more;

		for (size_t i = from; i < to; i++)
			for (int side = 0; side < DIFF_SIDES; side++)
				highest[side] = MAX(highest[side],
						    pair_peak(diff, &diff->pairs.items[i], side));
		is_more = pair_change(highest) > 0;
		draw_bar(canvas, place,
			 (struct step_bar){ highest[!is_more], highest[is_more], top, INK_USED,
					    is_more ? INK_WARNING : INK_ACCENT,
					    is_more	       ? U'░'
					    : canvas->is_ascii ? '-'
							       : U'╌' });
		if (selected >= from && selected < to)
			canvas_paper(canvas, place, PAPER_SELECTED);
	}
}

static void draw_sides(const struct ui *ui, struct canvas *canvas, struct rect *rect)
{
	const struct step_diff *diff = &ui->ops.steps;

	for (int i = 0; i < DIFF_SIDES && rect->height > 6; i++) {
		const struct step_side *side = &diff->sides[i];
		const char *caveat = sequence_caveat(ui->model, side->sequence);
		struct pen pen = pen_at(canvas, rect_inset(rect_take_top(rect, 1), 1, 0), 0);
		struct buf name = { 0 };

		sequence_put_name(&name, side->sequence);
		pen_printf(&pen, INK_TEXT | BOLD, "%-8s ", buf_text(&name));
		pen_printf(&pen, INK_DIM, "%s operators, %s %s; peak ",
			   format_count((int64_t)side->sequence->entries.count).text,
			   format_count((int64_t)side->unpaired).text,
			   i == DIFF_BEFORE ? "gone (-)" : "new (+)");
		pen_put(&pen, INK_TEXT, format_bytes(side->peak).text);
		pen_printf(&pen, INK_DIM, " in #%u %s", side->peak_at + 1,
			   op_name(ui->model, side->sequence->entries.items[side->peak_at].name));
		if (caveat)
			pen_printf(&pen, INK_WARNING, "  ! %s", caveat);
		buf_free(&name);
	}
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct step_diff *diff = &ui->ops.steps;
	char summary[64];

	snprintf(summary, sizeof(summary), "memory differs at %s",
		 diff->differing ? format_count((int64_t)diff->differing).text : "none");
	draw_trail(ui, page, canvas, rect_take_top(&rect, 1), diff->pairs.count ? summary : "");
	if (!diff->pairs.count) {
		draw_explanation(canvas, rect,
				 "These steps' operators are no longer kept. 'memtop diff' finds "
				 "them in the recording.");
		return;
	}
	draw_sides(ui, canvas, &rect);
	if (rect.height >= 14)
		draw_levels(ui, canvas, rect_take_top(&rect, CLAMP(rect.height * 2 / 5, 6, 14)));
	if (ui_row(ui))
		draw_table(ui, page, canvas, rect);
	else
		draw_explanation(canvas, rect,
				 ui->filter.text.len
					 ? why_no_stacks(ui)
					 : "Every operator allocates and frees the same in both. "
					   "e lists them.");
}

static const struct op_pair *shown(const struct cell_of *of)
{
	return pair_of(of->ui, of->row);
}

static int64_t order_value(const struct cell_of *of)
{
	return -(int64_t)of->row->index;
}

static void draw_number(const struct cell_of *of, struct pen *pen)
{
	put_number(pen, shown(of)->at[pair_side(shown(of))] + 1);
}

static int64_t allocated_value(const struct cell_of *of)
{
	return llabs(pair_change(shown(of)->allocated));
}

static void draw_allocated(const struct cell_of *of, struct pen *pen)
{
	put_difference(pen, pair_change(shown(of)->allocated), "");
}

static int64_t freed_value(const struct cell_of *of)
{
	return llabs(pair_change(shown(of)->freed));
}

static void draw_freed(const struct cell_of *of, struct pen *pen)
{
	if (freed_value(of))
		pen_put_right(pen, INK_TEXT, format_change(pair_change(shown(of)->freed)).text);
	else
		pen_put_right(pen, INK_FAINT, "·");
}

static int64_t level_value(const struct cell_of *of)
{
	return pair_change(shown(of)->level);
}

static void draw_level(const struct cell_of *of, struct pen *pen)
{
	put_difference(pen, level_value(of), "");
}

static void draw_operator(const struct cell_of *of, struct pen *pen)
{
	const struct op_pair *pair = shown(of);
	const struct op_entry *entry = pair_entry(&of->ui->ops.steps, pair);
	struct pen mark = pen_take(pen, 2);

	if (pair->at[DIFF_BEFORE] == UNPAIRED)
		pen_put(&mark, INK_WARNING | BOLD, "+");
	if (pair->at[DIFF_AFTER] == UNPAIRED)
		pen_put(&mark, INK_GOOD | BOLD, "-");
	put_operator_at(of->ui, pen, op_name(of->ui->model, entry->name), entry->stack);
}

static void open_pair(struct ui *ui, int key)
{
	const struct op_entry *entry = pair_entry(&ui->ops.steps, pair_of(ui, ui_row(ui)));

	(void)key;
	open_frames(ui, entry->stack, op_name(ui->model, entry->name));
}

static void toggle_all(struct ui *ui, int key)
{
	(void)key;
	if (ui_row(ui))
		ui_page(ui)->selected = ui_row(ui)->holder.identity;
	ui->ops.shows_all_pairs = !ui->ops.shows_all_pairs;
	ui->is_stale = true;
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER }, "enter", "frames", "open the operator's stack", open_pair, ui_has_row },
	{ { 'e' }, "e", "every one", "list every operator, or only those that differ", toggle_all },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "#", 7, 0, false, draw_number, order_value, .rises = true },
	&(const struct column){ "ALLOCATES", 10, 0, false, draw_allocated, allocated_value },
	&(const struct column){ "FREES", 10, 56, false, draw_freed, freed_value },
	&(const struct column){ "THEN HOLDS", 11, 66, false, draw_level, level_value },
	&(const struct column){ "  OPERATOR", 0, 0, true, draw_operator },
	NULL,
};

static const struct view step_diff_view = {
	"Operators", update, draw, columns, { bindings, table_bindings }, true
};

void open_step_diff(struct ui *ui, uint32_t first, uint32_t second)
{
	uint32_t missing = first ? compare_steps(ui, first, second) : 0;
	struct page *page;
	char crumb[64];

	if (!first) {
		ui_say(ui, "Step %u is the first. Pick a later one.", second);
		return;
	}
	if (missing) {
		ui_say(ui, "Step %u's operators were not watched, or only 'memtop diff' has them.",
		       missing);
		return;
	}
	snprintf(crumb, sizeof(crumb), "step %u against step %u", second, first);
	page = ui_open(ui, &step_diff_view, crumb);
	page->scope.device = ANY_DEVICE;
	page->subject = ui->present->folds;
}
