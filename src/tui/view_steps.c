/* The peak of each step and what it left behind, and two steps compared. */
#include <stdio.h>

#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define AXIS_WIDTH 6
#define MOST_BAR_WIDTH 4
#define FORM_MARKS_WIDTH 7 /* the ellipsis, the pointer and the count of leaks */

static const struct view *const forms[] = { &steps_view,    &spans_view,     &leaks_view,
					    &outlived_view, &unfreed_view,   &waste_view,
					    &lives_view,    &operators_view, &kernels_view };

/* Waste is always there, to say what --ops is for. */
static bool has_form(const struct ui *ui, const struct view *form)
{
	const struct operators *operators = ui->present->operators;

	if (form == ui_page(ui)->view)
		return true;
	if (form == &kernels_view)
		return operators && operators->kernels.count;
	return (form != &lives_view && form != &operators_view) || ui_has_ops(ui);
}

/* If not all fit, the line starts late enough for the page's form, and the one after, to show. */
static size_t first_form(const struct ui *ui, const struct page *page, int room)
{
	size_t first = 0;

	while (first + 1 < ARRAY_LEN(forms) && forms[first] != page->view)
		first++;
	if (first + 1 < ARRAY_LEN(forms) && has_form(ui, forms[first + 1]))
		room -= (int)strlen(forms[first + 1]->title) + 2;
	room -= (int)strlen(forms[first]->title) + FORM_MARKS_WIDTH;
	while (first && (room -= (int)strlen(forms[first - 1]->title) + 2) >= 0)
		first--;
	return first;
}

void draw_forms(struct ui *ui, const struct page *page, struct canvas *canvas, struct rect *rect,
		const char *summary)
{
	struct pen pen = pen_at(canvas, rect_inset(rect_take_top(rect, 1), 1, 0), 0);
	size_t first;

	put_filter_mark(ui, &pen);
	if (*summary && pen_room(&pen) > text_width(canvas, summary) + 14 &&
	    pen_put_right(&pen, INK_DIM, summary))
		pen.end--;
	first = first_form(ui, page, pen_room(&pen));
	pen_put(&pen, INK_DIM, first && rect->width >= 60 ? "… " : "");
	for (size_t i = first; i < ARRAY_LEN(forms); i++) {
		struct rect place = { pen.x, pen.y, 0, 1 };
		bool has_leaks = forms[i] == &leaks_view && ui->suspects.leaks.all.count;

		if (!has_form(ui, forms[i]) || (forms[i] != page->view && rect->width < 60))
			continue;
		pen_printf(&pen,
			   forms[i] == page->view ? INK_ACCENT | BOLD
			   : has_leaks		  ? INK_WARNING
						  : INK_DIM,
			   "%s%s", forms[i] == page->view ? "▸" : "", forms[i]->title);
		if (has_leaks)
			pen_printf(&pen, INK_WARNING | BOLD, " (%zu)",
				   ui->suspects.leaks.all.count);
		place.width = pen.x - place.x;
		canvas_hotspot(canvas, place, CLICK_FORM, i);
		pen_take(&pen, 2);
	}
}

static void next_form(struct ui *ui, int key)
{
	size_t at = 0;

	while (forms[at] != ui_page(ui)->view)
		at++;
	do
		at = (key == CLICK_FORM ? ui->clicked
					: at + (key == 'V' ? ARRAY_LEN(forms) - 1 : 1)) %
		     ARRAY_LEN(forms);
	while (key != CLICK_FORM && !has_form(ui, forms[at]));
	ui_reform(ui, forms[at]);
}

const struct binding steps_tab_bindings[] = {
	{ { 'v', 'V', CLICK_FORM },
	  "v",
	  "view",
	  "take turns: steps, spans, leaks, outlived, never freed, waste and more",
	  next_form },
	{ { 0 } },
};

static const struct landmark *step_of(const struct ui *ui, const struct row *row)
{
	return &ui->landmarks.all.items[row->index];
}

static void update(struct ui *ui, struct page *page)
{
	vec_each(step, &ui->landmarks.all) {
		if (step->group != GROUP_STEPS)
			continue;
		*vec_add(&page->rows) =
			(struct row){ { step->number }, .index = step - ui->landmarks.all.items };
		page->total.bytes = MAX(page->total.bytes, step->peak);
	}
	sort_rows(ui, page, 0);
	/* Until the user picks a row, the list follows the time cursor, and so the job. */
	for (size_t i = 0; i < page->rows.count && !page->selected && !page->sorted_by; i++)
		if (step_of(ui, &page->rows.items[i])->end_ns <= ui_cursor_ns(ui) &&
		    !step_of(ui, &page->rows.items[i])->is_open)
			page->list.cursor = i;
}

void draw_bar(struct canvas *canvas, struct rect rect, struct step_bar bar)
{
	int solid = (int)((double)bar.held / (double)bar.top * rect.height * 8 + 0.5);
	int reach = (int)((double)bar.peak / (double)bar.top * rect.height + 0.5);

	for (int y = 0; y < rect.height; y++, solid -= 8) {
		struct rect row = rect_row(rect, rect.height - 1 - y);

		if (solid > 0 && (solid >= 3 || y >= reach))
			canvas_fill(canvas, row,
				    canvas->is_ascii ? '#' : U'▁' + (uint32_t)MIN(solid, 8) - 1,
				    bar.ink);
		else if (y < reach)
			canvas_fill(canvas, row, bar.light, bar.light_ink);
	}
}

void draw_bar_axis(struct canvas *canvas, struct rect *rect, int64_t top)
{
	struct rect axis = rect_take_left(rect, AXIS_WIDTH);
	struct pen pen = pen_at(canvas, axis, 0);

	pen_put_right(&pen, INK_FAINT, "┤");
	pen_put_right(&pen, INK_DIM, format_bytes_short(top).text);
	pen = pen_at(canvas, axis, axis.height - 1);
	pen_put_right(&pen, INK_FAINT, "┤");
	pen_put_right(&pen, INK_DIM, "0");
}

static void draw_bar_legend(struct canvas *canvas, struct rect box, const struct landmark *first,
			    const struct landmark *last)
{
	struct pen pen = pen_at(canvas, rect_inset(box, 1, 0), box.height - 1);
	char text[40];

	pen_take(&pen, AXIS_WIDTH - 1);
	snprintf(text, sizeof(text), " steps %u to %u ", first->number, last->last);
	pen_put(&pen, INK_DIM, text);
	pen = pen_at(canvas, rect_inset(box, 1, 0), 0);
	pen_put(&pen, INK_USED, " ░░");
	pen_put(&pen, INK_DIM, " peak ");
	pen_put(&pen, INK_USED, "██");
	pen_put(&pen, INK_DIM, " held at its end ");
}

/* With more steps than columns, each column has the highest of its steps. */
static void draw_bars(const struct ui *ui, const struct page *page, struct canvas *canvas,
		      struct rect box)
{
	struct rect rect = canvas_box(canvas, box, INK_FAINT, false);
	const struct landmark *steps = ui->landmarks.all.items + ui->landmarks.counts[GROUP_RANGES];
	const struct landmark *selected = step_of(ui, ui_row(ui));
	size_t count = ui->landmarks.counts[GROUP_STEPS], at = 0;
	int room = MAX(rect.width - AXIS_WIDTH, 0);
	uint64_t numbers = (uint64_t)steps[count - 1].last - steps[0].number + 1;
	int bars = (int)CLAMP(numbers, 1, (uint64_t)MAX(room, 1)),
	    width = CLAMP(room / bars, 1, MOST_BAR_WIDTH);

	draw_bar_axis(canvas, &rect, MAX(page->total.bytes, 1));
	draw_bar_legend(canvas, box, &steps[0], &steps[count - 1]);
	for (int i = 0; i < bars; i++) {
		uint64_t from = steps[0].number + numbers * i / bars,
			 to = steps[0].number + numbers * (i + 1) / bars;
		/* Bars with no gap between them may differ in width, and so fill the box. */
		struct rect place = rect_take_left(
			&rect, width > 2 ? width : room * (i + 1) / bars - room * i / bars);
		bool is_selected = selected->number < to && selected->last >= from;
		unsigned ink = is_selected ? INK_ACCENT : INK_USED;
		int64_t held = 0, peak = 0;

		while (at + 1 < count && steps[at].last < from)
			at++;
		for (size_t next = at; next < count && steps[next].number < to; next++) {
			held = MAX(held, steps[next].held);
			peak = MAX(peak, steps[next].peak);
		}
		place.width -= width > 2;
		draw_bar(
			canvas, place,
			(struct step_bar){ held, peak, MAX(page->total.bytes, 1), ink, ink, U'░' });
		if (is_selected)
			canvas_paper(canvas, place, PAPER_SELECTED);
	}
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct pen pen;

	draw_forms(ui, page, canvas, &rect, ui->landmarks.side == SIDE_HOST ? "host" : "");
	draw_suspects(ui, canvas, &rect);
	if (!ui_row(ui)) {
		draw_explanation(
			canvas, rect,
			"The job has marked no step. Call memtop.step() at the start of "
			"each, or begin an mstx or NVTX range named \"step start\". Leaks are "
			"found without them too: v.");
		return;
	}
	if (rect.height >= 12) {
		struct rect box = rect_take_top(&rect, CLAMP(rect.height * 2 / 5, 6, 14));

		draw_bars(ui, page, canvas, box);
		pen = pen_at(canvas, rect_inset(box, 1, 0), 0);
	} else {
		pen = pen_at(canvas, rect_take_top(&rect, ui->landmarks.steps_are_shared), 0);
	}
	if (ui->landmarks.steps_are_shared)
		pen_put_right(&pen, ui->pid ? INK_WARNING | BOLD : INK_DIM,
			      " the highest of all processes ");
	draw_table(ui, page, canvas, rect);
}

static const struct landmark *shown(const struct cell_of *of)
{
	return step_of(of->ui, of->row);
}

static int64_t number_value(const struct cell_of *of)
{
	return -(int64_t)shown(of)->number;
}

static void draw_number(const struct cell_of *of, struct pen *pen)
{
	char text[32];

	snprintf(text, sizeof(text), shown(of)->last > shown(of)->number ? "%u-%u" : "%u",
		 shown(of)->number, shown(of)->last);
	if (shown(of)->last == of->ui->picked_step)
		pen_put(pen, INK_WARNING | BOLD, "●");
	if (!pen_put_right(pen, INK_TEXT | BOLD, text))
		pen_printf(pen, INK_TEXT | BOLD, "%u+", shown(of)->number);
}

static void draw_start(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_DIM, ui_format_time(of->ui, shown(of)->start_ns).text);
}

static int64_t held_value(const struct cell_of *of)
{
	return shown(of)->held;
}

static void draw_held(const struct cell_of *of, struct pen *pen)
{
	if (held_value(of) != UNKNOWN)
		put_bytes(pen, INK_TEXT, held_value(of));
}

static void draw_share(const struct cell_of *of, struct pen *pen)
{
	put_bar(pen, INK_USED, shown(of)->peak, of->page->total.bytes);
}

static bool has_ended_step(const struct ui *ui)
{
	return ui_row(ui) && !step_of(ui, ui_row(ui))->is_open;
}

static void open_step(struct ui *ui, int key)
{
	struct landmark step = *step_of(ui, ui_row(ui));
	struct buf crumb = { 0 };

	if (key == 'g') {
		ui_page(ui)->selected = step.number;
		go_to_landmark(ui, &step);
		ui_switch(ui, TAB_OVERVIEW);
		ui->came_from = TAB_STEPS;
		return;
	}
	landmark_put_name(&crumb, ui->present, &step);
	ui_open(ui, &step_sites_view, buf_text(&crumb))->step = step.last;
	buf_free(&crumb);
}

static void compare(struct ui *ui, int key)
{
	uint32_t number = step_of(ui, ui_row(ui))->last, other = ui->picked_step;
	uint32_t first = other == number ? step_of(ui, ui_row(ui))->number - 1 : MIN(other, number);

	ui_page(ui)->selected = ui_row(ui)->holder.identity;
	ui->picked_step = other ? 0 : number;
	if (!other)
		ui_say(ui, "Press %c on the step to compare it with, or here for the one before.",
		       key);
	else
		(key == 'c' ? ui_compare_steps : open_step_diff)(ui, first, MAX(other, number));
}

static bool has_operators(const struct ui *ui)
{
	return has_ended_step(ui) && ui_has_ops(ui);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "what it left",
	  "list the sites of its blocks that outlived it",
	  open_step,
	  has_ended_step },
	{ { 'c' },
	  "c",
	  "compare",
	  "pick two steps, and see what changed between their ends",
	  compare,
	  has_ended_step },
	{ { 'o' },
	  "o",
	  "operators",
	  "pick two steps, and see at which operators their memory differs",
	  compare,
	  has_operators },
	{ { 'g' },
	  "g",
	  NULL,
	  "show the job as it was at the step's end",
	  open_step,
	  has_ended_step },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "STEP", 11, 0, false, draw_number, number_value, .rises = true },
	&(const struct column){ "BEGAN", 11, 76, false, draw_start },
	&lasted_column,
	&peak_column,
	&(const struct column){ "AT ITS END", 11, 56, false, draw_held, held_value },
	&left_column,
	&(const struct column){ "", 0, 70, true, draw_share },
	NULL,
};

const struct view steps_view = { "Steps",
				 update,
				 draw,
				 columns,
				 { bindings, steps_tab_bindings, sort_bindings, list_bindings },
				 true };
