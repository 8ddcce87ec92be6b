/* What a chart says of time: the cursor, OOMs, and lanes of marks, steps and ranges. */
#include <stdio.h>

#include "tui/field.h"
#include "tui/input.h"

#define ROWS_PER_LANE 5

/* Those that matter most get a lane of their own first. */
static const struct {
	enum landmark_group group;
	const char *title;
} lane_order[] = { { GROUP_MARKS, "mark" }, { GROUP_STEPS, "step" }, { GROUP_RANGES, "range" } };

int x_of_time(const struct field *field, uint64_t time_ns)
{
	int64_t since_ns = (int64_t)time_ns - field->start_ns;
	int64_t cell = since_ns / (int64_t)field->step_ns / field->across;

	return since_ns < 0 || cell >= field->rect.width ? -1 : field->rect.x + (int)cell;
}

/* What lies outside goes to just beyond the nearer edge. */
static int x_toward(const struct field *field, uint64_t time_ns)
{
	if ((int64_t)time_ns < field->start_ns)
		return field->rect.x - 1;
	return x_of_time(field, time_ns) < 0 ? field->rect.x + field->rect.width
					     : x_of_time(field, time_ns);
}

static bool is_inside(const struct field *field, int x)
{
	return rect_contains(field->rect, x, field->rect.y);
}

int lanes_wanted(const struct chart *chart, int height)
{
	int count = 0;

	for (size_t i = 0; chart->landmarks && i < ARRAY_LEN(lane_order); i++)
		count += chart->landmarks->counts[lane_order[i].group] > 0;
	return MIN(count, height / (chart->wants_all_lanes ? 2 : ROWS_PER_LANE));
}

/* Whole if it fits before `end`, else cut while something can still be read of it. */
static int put_label(const struct field *field, const struct chart *chart,
		     const struct landmark *landmark, struct pen pen)
{
	struct buf name = { 0 };

	pen.end = MIN(pen.end, field->rect.x + field->rect.width);
	landmark_put_name(&name, chart->model, landmark);
	if (pen_room(&pen) >= MIN(text_width(field->canvas, buf_text(&name)), 4))
		pen_put(&pen, landmark_look(landmark).ink & ~BOLD, buf_text(&name));
	buf_free(&name);
	return pen.x;
}

/* The outermost ones, of one thread: those of several would run into each other. */
static void draw_ranges(const struct field *field, const struct chart *chart, int y)
{
	const struct landmark *chosen = NULL;
	int free_from = field->rect.x - 1;

	vec_each(range, &chart->landmarks->all) {
		int from = x_toward(field, range->start_ns), to = x_toward(field, range->end_ns);
		unsigned ink = landmark_look(range).ink;

		if (range->group != GROUP_RANGES || range->depth ||
		    to < MAX(free_from, field->rect.x) ||
		    !landmark_concerns(range, (int)chart->device))
			continue;
		chosen = chosen ? chosen : range;
		if (range->pid != chosen->pid || range->tid != chosen->tid)
			continue;
		from = MAX(from, free_from);
		for (int x = from; x <= to; x++)
			if (is_inside(field, x))
				canvas_set(field->canvas, x, y,
					   to - from < 2 ? U'·'
					   : x == from	 ? U'├'
							 : U'─',
					   ink);
		put_label(field, chart, range, (struct pen){ field->canvas, from + 1, y, to + 1 });
		free_from = to + 1;
	}
}

/* Every step's start, or every second, fifth, tenth... as there is room for their numbers. */
static void draw_steps(const struct field *field, const struct chart *chart, int y)
{
	uint32_t first = 0, last = 0;
	uint64_t stride = 1;
	int free_from = field->rect.x, width, first_x = 0, last_x = 0;
	char text[16];

	vec_each(step, &chart->landmarks->all) {
		if (step->group != GROUP_STEPS || x_of_time(field, step->start_ns) < 0)
			continue;
		last_x = x_of_time(field, step->start_ns);
		first_x = first ? first_x : last_x;
		first = first ? first : step->number;
		last = step->number;
	}
	width = snprintf(text, sizeof(text), "%u", last) + 2;
	for (int i = 0; (last - first) / stride * width > (unsigned)MAX(last_x - first_x, 0); i++)
		stride = i % 3 == 1 ? stride / 2 * 5 : stride * 2;
	vec_each(step, &chart->landmarks->all) {
		struct pen pen = { field->canvas, x_of_time(field, step->start_ns), y,
				   field->rect.x + field->rect.width };

		if (step->group != GROUP_STEPS || pen.x < free_from ||
		    (step->number != first && step->last / stride == (step->number - 1) / stride))
			continue;
		pen_put(&pen, INK_FAINT, "│");
		if (snprintf(text, sizeof(text), "%u", step->number) <= pen_room(&pen))
			pen_put(&pen, INK_DIM, text);
		free_from = pen.x;
	}
}

static void draw_pauses(const struct field *field, const struct chart *chart, int y)
{
	for (int i = 0; i < field->rect.width; i++) {
		int64_t at_ns = field->start_ns + (int64_t)field->step_ns * field->across * i;

		if (at_ns >= 0 && (uint64_t)at_ns <= field->end_ns &&
		    is_paused_at(chart->model, at_ns))
			canvas_set(field->canvas, field->rect.x + i, y, U'╌', INK_WARNING);
	}
}

/* Every rank says aclInit, and that must not hide the user's own mark. */
static bool outranks(const struct landmark *mark, const struct landmark *other)
{
	return !other || mark->kind < MARK_INIT || other->kind >= MARK_INIT;
}

static void draw_marks(const struct field *field, const struct chart *chart, int y, bool has_lane)
{
	const struct landmark **columns =
		xcalloc(field->rect.width, sizeof(const struct landmark *));
	int end = field->rect.x + field->rect.width;

	vec_each(mark, &chart->landmarks->all) {
		int at = x_of_time(field, mark->end_ns) - field->rect.x;

		if (mark->group == GROUP_MARKS && at >= 0 &&
		    landmark_concerns(mark, (int)chart->device) && outranks(mark, columns[at]) &&
		    (has_lane || mark->kind < MARK_INIT))
			columns[at] = mark;
	}
	if (has_lane)
		draw_pauses(field, chart, y);
	for (int at = field->rect.width; at-- > 0;) {
		int x = field->rect.x + at;

		if (!columns[at])
			continue;
		canvas_set(field->canvas, x, y, landmark_look(columns[at]).glyph,
			   landmark_look(columns[at]).ink);
		if (has_lane)
			put_label(field, chart, columns[at],
				  (struct pen){ field->canvas, x + 1, y, end });
		end = x;
	}
	free((void *)columns);
}

static void draw_lanes(const struct field *field, const struct chart *chart, struct rect lanes)
{
	if (!lanes.height)
		draw_marks(field, chart, field->rect.y, false);
	for (size_t i = 0; i < ARRAY_LEN(lane_order) && lanes.height; i++) {
		enum landmark_group group = lane_order[i].group;
		struct pen title = { field->canvas, lanes.x, lanes.y, field->rect.x - 1 };

		if (!chart->landmarks->counts[group])
			continue;
		pen_put_right(&title, INK_FAINT, lane_order[i].title);
		if (group == GROUP_MARKS)
			draw_marks(field, chart, lanes.y, true);
		else
			(group == GROUP_STEPS ? draw_steps : draw_ranges)(field, chart, lanes.y);
		rect_take_top(&lanes, 1);
	}
}

static void draw_upright(const struct field *field, int x, unsigned ink)
{
	for (int y = field->rect.y; y < field->rect.y + field->rect.height; y++) {
		const struct cell *cell = canvas_cell(field->canvas, x, y);

		if (cell && (cell->character == ' ' || cell->ink == INK_FAINT))
			canvas_set(field->canvas, x, y, U'┊', ink);
	}
}

/* At the top, where they hide no curve. Failed ones come last, to win a shared column. */
static void draw_ooms(const struct field *field, const struct chart *chart)
{
	for (int failed = 0; failed < 2; failed++) {
		vec_each(oom, &chart->landmarks->all) {
			int x = oom->group == GROUP_OOMS ? x_of_time(field, oom->end_ns) : -1;

			if (x < 0 || oom->device != chart->device ||
			    (oom->kind == VERDICT_FAILED) != failed)
				continue;
			draw_upright(field, x, landmark_look(oom).ink & ~BOLD);
			canvas_set(field->canvas, x, field->rect.y, landmark_look(oom).glyph,
				   landmark_look(oom).ink);
		}
	}
}

/* It cuts through the curves, or it would be lost on a device that is full. */
static void draw_cursor(const struct field *field, int x)
{
	for (int y = field->rect.y; x >= 0 && y < field->rect.y + field->rect.height; y++) {
		const struct cell *cell = canvas_cell(field->canvas, x, y);

		if (cell && (y > field->rect.y || !(cell->ink & BOLD)))
			canvas_set(field->canvas, x, y, U'┃', INK_ACCENT | BOLD);
	}
}

void draw_timeline(const struct field *field, const struct chart *chart, struct rect lanes)
{
	int64_t cell_ns = (int64_t)field->step_ns * field->across;

	if (chart->landmarks) {
		draw_lanes(field, chart, lanes);
		draw_ooms(field, chart);
	}
	if (chart->picked_to_ns > chart->picked_from_ns) {
		int from = MAX(x_toward(field, chart->picked_from_ns), field->rect.x);
		int to = MIN(x_toward(field, chart->picked_to_ns - 1) + 1,
			     field->rect.x + field->rect.width);

		canvas_paper(field->canvas,
			     (struct rect){ from, field->rect.y, to - from,
					    field->rect.height + lanes.height },
			     PAPER_SELECTED);
	}
	if (chart->has_cursor)
		draw_cursor(field, x_of_time(field, chart->cursor_ns));
	for (int i = 0; i < field->rect.width; i++)
		canvas_hotspot(field->canvas,
			       (struct rect){ field->rect.x + i, field->rect.y, 1,
					      field->rect.height + lanes.height },
			       CLICK_TIME, MAX(field->start_ns + i * cell_ns + cell_ns / 2, 0));
}
