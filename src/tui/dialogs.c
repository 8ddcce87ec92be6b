/* The help, and the question on quitting. */
#include <signal.h>

#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define HELP_WIDTH 78
#define LABEL_WIDTH 8

/* Lines are laid out from a negative row when the help is scrolled. */
struct sheet {
	struct canvas *canvas;
	struct rect rect;
	int row;
};

static struct pen next_line(struct sheet *sheet)
{
	return pen_at(sheet->canvas, sheet->rect, sheet->row++);
}

static void put_title(struct sheet *sheet, const char *title)
{
	struct pen pen = next_line(sheet);

	pen_put(&pen, INK_TEXT | BOLD, title);
}

static void put_bindings(struct sheet *sheet, const struct binding *table)
{
	for (const struct binding *binding = table; binding && binding->act; binding++) {
		struct pen pen, label;

		if (!binding->help)
			continue;
		pen = next_line(sheet);
		label = pen_take(&pen, LABEL_WIDTH);
		pen_printf(&label, INK_ACCENT | BOLD, " %s", binding->label);
		pen_put(&pen, INK_TEXT, binding->help);
	}
}

static void put_view(struct sheet *sheet, const struct view *view)
{
	put_title(sheet, view->title);
	for (size_t i = 0; i < ARRAY_LEN(view->bindings); i++)
		put_bindings(sheet, view->bindings[i]);
	sheet->row++;
}

static void put_paragraph(struct sheet *sheet, unsigned ink, const char *text)
{
	struct rect rest = sheet->rect;
	int rows = canvas_paragraph(sheet->canvas, (struct rect){ .width = rest.width }, ink, text);

	rect_take_top(&rest, sheet->row);
	if (sheet->row >= 0)
		canvas_paragraph(sheet->canvas, rest, ink, text);
	sheet->row += rows + 1;
}

static void put_words(struct sheet *sheet)
{
	static const struct {
		const char *word;
		enum ink ink;
		const char *meaning;
	} words[] = {
		{ "used", INK_USED, "in a pool's live blocks" },
		{ "reserved", INK_RESERVED, "held by a pool, used or cached" },
		{ "driver", INK_DRIVER, "held from the driver by this job, pools included" },
		{ "PTA", INK_USED, "PyTorch's pool on Ascend, from torch_npu" },
		{ "HAL", INK_DRIVER, "Ascend's driver; APP, HCCL and GE are among its modules" },
		{ "context", INK_DRIVER,
		  "what CUDA takes to serve a process, beyond its allocations" },
		{ "unexplained", INK_UNEXPLAINED,
		  "in use on the device, but by no call of this job" },
		{ "site", INK_ACCENT, "the innermost line of your own code in a stack" },
		{ "~", INK_TEXT, "an estimate, from a sample of the heap" },
		{ "growth", INK_WARNING, "how fast the low-water mark is rising, over 6 s" },
		{ "LEAK?", INK_WARNING, "a site whose low-water mark keeps rising; see 5" },
		{ "pinned", INK_WARNING, "in the Map: free, but in a segment that a block keeps" },
		{ "▼", INK_ALERT, "an OOM that no retry cured" },
		{ "○", INK_WARNING, "an OOM that a retry cured" },
		{ "◇ ◆", INK_ACCENT, "a mark; a snapshot, whose figures are always kept" },
		{ "‖╌╌▸", INK_WARNING, "paused: bytes are counted, but no stack is captured" },
		{ "???", INK_DIM, "under a curve: the device did not answer" },
		{ "┌ ┐", INK_DIM, "the runtime starts and ends, as in aclInit" },
	};

	put_title(sheet, "Words");
	for (size_t i = 0; i < ARRAY_LEN(words); i++) {
		struct pen pen = next_line(sheet), word = pen_take(&pen, 14);

		pen_printf(&word, words[i].ink, " %s", words[i].word);
		pen_put(&pen, INK_TEXT, words[i].meaning);
	}
	sheet->row++;
}

/* The keys of the present view come first, and those of every other after. */
static void put_help(const struct ui *ui, struct sheet *sheet)
{
	static const struct view *const views[] = {
		&overview_view,	 &sites_view,	&tree_view,  &flame_view,     &stacks_view,
		&frames_view,	 &blocks_view,	&pools_view, &map_view,	      &segment_view,
		&steps_view,	 &spans_view,	&leaks_view, &waste_view,     &lives_view,
		&operators_view, &ooms_view,	&oom_panel,  &processes_view, &matrix_view,
		&log_view,	 &timeline_view
	};

	if (ui_shortfall(ui))
		put_paragraph(sheet, INK_WARNING, ui_shortfall(ui));
	vec_each(caveat, &ui->caveats.all)
		put_paragraph(sheet, INK_WARNING, *caveat);
	put_view(sheet, ui_page(ui)->view);
	put_title(sheet, "Everywhere");
	put_bindings(sheet, time_bindings);
	put_bindings(sheet, global_bindings);
	put_bindings(sheet, focus_bindings);
	if (ui->whereabouts.has_peers)
		put_bindings(sheet, node_bindings);
	sheet->row++;
	put_words(sheet);
	for (size_t i = 0; i < ARRAY_LEN(views); i++)
		if (views[i] != ui_page(ui)->view)
			put_view(sheet, views[i]);
}

static struct rect open_box(struct canvas *canvas, struct rect rect, const char *title)
{
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	struct rect inside;

	canvas_clear(canvas, rect);
	inside = canvas_box(canvas, rect, INK_ACCENT, false);
	pen_printf(&pen, INK_TEXT | BOLD, " %s ", title);
	return inside;
}

static void draw_help(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct rect inside = open_box(canvas, rect_centre(rect, HELP_WIDTH, rect.height), "Keys");
	struct sheet sheet = { canvas, rect_inset(inside, 1, 0), -(int)ui->help.cursor };
	int lines;

	(void)page;
	put_help(ui, &sheet);
	lines = sheet.row + (int)ui->help.cursor - 1;
	/* The cursor is the top line. */
	ui->help.count = MAX(lines - inside.height, 0) + 1;
	ui->help.height = inside.height;
	list_scrollbar(&(struct list){ lines, .top = MIN(ui->help.cursor, ui->help.count - 1) },
		       canvas, inside);
}

static void scroll_help(struct ui *ui, int key)
{
	list_move(&ui->help, key, 0);
}

static void go_to_view(struct ui *ui, int key)
{
	act_close_dialog(ui, key);
	act_switch_tab(ui, key);
}

static const struct binding help_bindings[] = {
	{ { MOVE_KEYS }, "↑↓", "scroll", NULL, scroll_help },
	{ { PRESS_ESCAPE, '?', 'q', PRESS_ENTER, PRESS_F1, PRESS_BACKSPACE, PRESS_INTERRUPT },
	  "esc",
	  "close",
	  NULL,
	  act_close_dialog },
	{ { TAB_KEYS }, "1-9", "view", NULL, go_to_view },
	{ { 0 } },
};

const struct view help_dialog = { "Keys", NULL, draw_help, NULL, { help_bindings } };

static void detach(struct ui *ui, int key)
{
	(void)key;
	ui->wishes.leave = true;
}

static void ask_to_confirm(struct ui *ui, int key)
{
	ui->proposed_signal = key == 'k' ? SIGKILL : SIGTERM;
	ui->dialog = &stop_dialog;
}

static void stop(struct ui *ui, int key)
{
	(void)key;
	ui->wishes.signal = ui->proposed_signal;
	ui->was_told_to_stop = true;
	ui->dialog = NULL;
	ui_say(ui, "Waiting for the job to end. q offers to kill it.");
}

static bool was_told_to_stop(const struct ui *ui)
{
	return ui->was_told_to_stop;
}

static const struct binding quit_bindings[] = {
	{ { PRESS_ENTER, 'd', 'q', PRESS_INTERRUPT },
	  "enter",
	  "detach",
	  "detach: the job goes on, and 'memtop' comes back to it",
	  detach },
	{ { 's' }, "s", "stop", "stop the job, with SIGTERM", ask_to_confirm },
	{ { 'k' }, "k", "kill", "kill the job, with SIGKILL", ask_to_confirm, was_told_to_stop },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, "esc", "stay", "stay", act_close_dialog },
	{ { 0 } },
};

/* Elsewhere `s` sorts, so a slip must not be enough to end a job. */
static const struct binding stop_bindings[] = {
	{ { PRESS_ESCAPE, 'n', PRESS_ENTER, PRESS_BACKSPACE },
	  "esc",
	  "no",
	  "no, let it run",
	  act_close_dialog },
	{ { 'y' }, "y", "yes", "yes, end the job", stop },
	{ { 0 } },
};

static const char *question(const struct ui *ui)
{
	if (ui->dialog == &stop_dialog)
		return ui->proposed_signal == SIGKILL ? "Send it SIGKILL?" : "Send it SIGTERM?";
	return ui->source->exited ? "Some of the job is still running" : "The job is still running";
}

/* The first answer is the one that Enter gives. */
static void draw_question(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct binding *answers = ui->dialog->bindings[0];
	struct rect inside;
	int row = 0;

	(void)page;
	for (const struct binding *answer = answers; answer->act; answer++)
		row += binding_applies(ui, answer);
	inside = open_box(canvas, rect_centre(rect, 68, row + 4), question(ui));
	inside = rect_inset(inside, 1, inside.height > row + 1);
	row = 0;
	for (const struct binding *answer = answers; answer->act; answer++) {
		struct pen pen = pen_at(canvas, inside, row), label = pen_take(&pen, LABEL_WIDTH);

		if (!binding_applies(ui, answer))
			continue;
		canvas_hotspot(canvas, rect_row(inside, row++), answer->keys[0], 0);
		pen_printf(&label, INK_ACCENT | BOLD, " %s", answer->label);
		pen_put(&pen, INK_TEXT | (answer == answers ? BOLD : 0), answer->help);
	}
}

const struct view quit_dialog = { "Quit", NULL, draw_question, NULL, { quit_bindings } };
const struct view stop_dialog = { "Stop", NULL, draw_question, NULL, { stop_bindings } };
