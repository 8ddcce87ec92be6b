/* What happened when: marks, ranges, steps, pauses, snapshots, peaks and OOMs, in one list. */
#include "model/names.h"
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define MAX_INDENT 8

static const char *const group_names[GROUP_COUNT] = { "ranges", "steps", "marks", "peaks", "OOMs" };

static const struct landmark *landmark_of(const struct ui *ui, const struct row *row)
{
	return &ui->landmarks.all.items[row->index];
}

static uint64_t identify(const struct landmark *landmark)
{
	/* A peak moves, and is still that device's. */
	uint64_t parts[] = { landmark->group == GROUP_PEAKS ? 0 : landmark->start_ns,
			     (uint64_t)landmark->pid << 32 | landmark->tid,
			     (uint64_t)landmark->number << 32 | landmark->name,
			     (uint64_t)landmark->depth << 32 | landmark->device << 8 |
				     landmark->group };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

static bool is_listed(struct ui *ui, const struct landmark *landmark, struct buf *name)
{
	if (ui->landmark_group && ui->landmark_group - 1 != (int)landmark->group)
		return false;
	if (!landmark_concerns(landmark, ui_page(ui)->scope.device))
		return false;
	if (!ui->filter.text.len)
		return true;
	name->len = 0;
	buf_printf(name, "%s ", landmark_look(landmark).kind);
	landmark_put_name(name, ui->present, landmark);
	return strcasestr(buf_text(name), buf_text(&ui->filter.text));
}

static void update(struct ui *ui, struct page *page)
{
	struct buf name = { 0 };
	uint64_t nearest_ns = 0;

	page->scope.device = ui->all_devices ? ANY_DEVICE : ui->device;
	vec_each(landmark, &ui->landmarks.all)
		if (is_listed(ui, landmark, &name))
			/* Of two that start together, the longer holds the other and comes first.
			 */
			*vec_add(&page->rows) = (struct row){
				{ identify(landmark),
				  .amount.bytes =
					  (int64_t)(landmark->end_ns - landmark->start_ns) },
				.index = landmark - ui->landmarks.all.items,
			};
	buf_free(&name);
	sort_rows(ui, page, 0);
	/* Until the user picks a row, the list follows the time cursor, and so the job. */
	for (size_t i = 0; i < page->rows.count && !page->selected && !page->sorted_by; i++) {
		const struct landmark *landmark = landmark_of(ui, &page->rows.items[i]);

		if (landmark->end_ns >= nearest_ns && landmark->end_ns <= ui_cursor_ns(ui)) {
			nearest_ns = landmark->end_ns;
			page->list.cursor = i;
		}
	}
}

static void put_summary(struct buf *out, const struct ui *ui, const struct page *page)
{
	const struct timeline *timeline = &ui->present->timeline;
	int64_t dropped = timeline->marks_dropped;

	vec_each(sum, &timeline->sums)
		dropped += sum->count;
	buf_printf(out, "%s %s", format_count((int64_t)page->rows.count).text,
		   ui->landmark_group ? group_names[ui->landmark_group - 1] : "listed");
	if (dropped && !ui->pid)
		buf_printf(out, "; %s older marks and ranges are not", format_count(dropped).text);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct buf summary = { 0 };

	if (ui_device_index(ui) >= 0 && rect.height >= 16) {
		struct chart chart = ui_chart(ui, ui->device);

		chart.wants_all_lanes = true;
		if (ui_row(ui)) {
			chart.picked_from_ns = landmark_of(ui, ui_row(ui))->start_ns;
			chart.picked_to_ns = landmark_of(ui, ui_row(ui))->end_ns + 1;
		}
		chart_draw(canvas, rect_take_top(&rect, MAX(rect.height * 2 / 5, 9)), &chart);
	}
	put_summary(&summary, ui, page);
	draw_trail(ui, page, canvas, rect_take_top(&rect, 1), buf_text(&summary));
	buf_free(&summary);
	if (page->rows.count)
		draw_table(ui, page, canvas, rect);
	else
		draw_explanation(
			canvas, rect,
			ui->filter.text.len
				? "Nothing here has that in its name. Escape clears the filter."
				: "Nothing is marked yet. The job's mstx or NVTX marks, ranges and "
				  "steps "
				  "are listed here, with its peaks and OOMs and what 'memtop ctl' "
				  "does.");
}

static const struct landmark *shown(const struct cell_of *of)
{
	return landmark_of(of->ui, of->row);
}

static int64_t start_value(const struct cell_of *of)
{
	return -(int64_t)shown(of)->start_ns;
}

static void draw_start(const struct cell_of *of, struct pen *pen)
{
	bool is_there = shown(of)->is_kept || shown(of)->end_ns >= of->ui->cursor.earliest_ns;

	pen_put_right(pen, is_there ? INK_TEXT : INK_FAINT,
		      ui_format_time(of->ui, shown(of)->start_ns).text);
}

static int64_t length_value(const struct cell_of *of)
{
	return (int64_t)(shown(of)->end_ns - shown(of)->start_ns);
}

static void draw_length(const struct cell_of *of, struct pen *pen)
{
	if (shown(of)->is_open)
		pen_put_right(pen, INK_GOOD, "open");
	else if (shown(of)->group <= GROUP_STEPS)
		put_length(pen, length_value(of));
}

const struct column lasted_column = { "LASTED", 8, 50, false, draw_length, length_value };

/* The list has no room to say that a step's figures are not the process's own. */
static bool is_of_others(const struct cell_of *of)
{
	return shown(of)->group == GROUP_STEPS && of->ui->pid &&
	       of->ui->landmarks.steps_are_shared && of->page->view == &timeline_view;
}

static int64_t peak_value(const struct cell_of *of)
{
	return shown(of)->group == GROUP_OOMS || is_of_others(of) ? UNKNOWN : shown(of)->peak;
}

static void draw_peak(const struct cell_of *of, struct pen *pen)
{
	if (peak_value(of) != UNKNOWN)
		put_bytes(pen, INK_TEXT, peak_value(of));
}

static int64_t left_value(const struct cell_of *of)
{
	return is_of_others(of) ? UNKNOWN : shown(of)->growth;
}

static void draw_left(const struct cell_of *of, struct pen *pen)
{
	if (left_value(of) != UNKNOWN)
		put_difference(pen, left_value(of), "");
}

const struct column peak_column = { "PEAK", BYTES_WIDTH, 40, false, draw_peak, peak_value };
const struct column left_column = { "LEFT", 10, 66, false, draw_left, left_value };

static void draw_whose(const struct cell_of *of, struct pen *pen)
{
	const struct process *process = newest_with_pid(of->ui->present, shown(of)->pid);

	if (shown(of)->group == GROUP_STEPS && of->ui->landmarks.steps_are_shared)
		pen_put(pen, INK_DIM, "highest");
	else if (process && process->info.rank >= 0)
		pen_printf(pen, INK_DIM, "rank %d", process->info.rank);
	else if (shown(of)->pid)
		pen_printf(pen, INK_DIM, "%u", shown(of)->pid);
}

static bool has_several(const struct cell_of *of)
{
	return !of->ui->pid && of->ui->present->processes.count > 2;
}

static void what_text(const struct cell_of *of, struct buf *out)
{
	landmark_put_name(out, of->ui->present, shown(of));
}

static void draw_what(const struct cell_of *of, struct pen *pen)
{
	const struct landmark *landmark = shown(of);
	struct landmark_look look = landmark_look(landmark);
	struct buf name = { 0 };

	if (pen_room(pen) > 0)
		canvas_set(pen->canvas, pen->x, pen->y, look.glyph, look.ink);
	pen_take(pen, 2 + (int)MIN(landmark->depth, MAX_INDENT));
	what_text(of, &name);
	pen_put(pen, INK_TEXT | (landmark == ui_landmark(of->ui) ? BOLD : 0), buf_text(&name));
	if (landmark->group == GROUP_OOMS && landmark->peak == UNKNOWN)
		pen_put(pen, INK_DIM, "  killed by the kernel");
	else if (landmark->group == GROUP_OOMS)
		pen_printf(pen, INK_DIM, "  %s, %s%s on %s",
			   landmark->kind == VERDICT_FAILED	 ? "failed"
			   : landmark->kind == VERDICT_RECOVERED ? "recovered"
								 : "retrying",
			   landmark->is_at_least ? "at least " : "",
			   format_bytes(landmark->peak).text, device_name(landmark->device).text);
	else if (landmark->group == GROUP_MARKS && landmark->kind == MARK_SNAPSHOT &&
		 landmark->name)
		pen_put(pen, INK_DIM, "  snapshot");
	else if (landmark->group == GROUP_MARKS && landmark->kind == MARK_PAUSE)
		pen_put(pen, INK_DIM, "  no stacks from here; bytes still count");
	buf_free(&name);
}

static void go(struct ui *ui, int key)
{
	const struct landmark *landmark = landmark_of(ui, ui_row(ui));

	if (key == PRESS_ENTER || landmark_is_moment(landmark))
		go_to_landmark(ui, landmark);
	else
		free(ui_go_to(ui, (struct when){ WHEN_TIME, .time_ns = landmark->start_ns }));
	ui_page(ui)->selected = ui_row(ui)->holder.identity;
	ui_switch(ui, TAB_OVERVIEW);
	ui->came_from = TAB_TIMELINE;
}

static void next_group(struct ui *ui, int key)
{
	(void)key;
	do
		ui->landmark_group = (ui->landmark_group + GROUP_COUNT) % (GROUP_COUNT + 1);
	while (ui->landmark_group && !ui->landmarks.counts[ui->landmark_group - 1]);
	ui_page(ui)->selected = 0;
	ui->is_stale = true;
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "go there",
	  "show the job as it was then; for a range or step, at its end",
	  go,
	  ui_has_row },
	{ { 'i' }, "i", NULL, "the same, at its start", go, ui_has_row },
	{ { 'o' }, "o", "kind", "keep the list, and [ and ], to one kind", next_group },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "TIME", 11, 0, false, draw_start, start_value, .rises = true },
	&lasted_column,
	&peak_column,
	&left_column,
	&(const struct column){ "PROCESS", 8, 70, true, draw_whose, .applies = has_several },
	&(const struct column){ "WHAT", 0, 0, true, draw_what, .text = what_text },
	NULL,
};

const struct view timeline_view = {
	"Timeline", update, draw, columns, { bindings, table_bindings, chart_bindings }, true
};
