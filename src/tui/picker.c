/* Which of several running jobs? */
#include "tui/list.h"
#include "tui/loop.h"
#include "tui/screen.h"

struct picker {
	const char *headings;
	char *const *lines;
	struct list list;
	bool has_picked;
};

static void draw(void *context, struct canvas *canvas)
{
	struct picker *picker = context;
	struct screen_layout layout = layout_screen(canvas->width, canvas->height, false);
	struct pen pen = pen_at(canvas, layout.header, 0);

	canvas_paper(canvas, layout.header, PAPER_BAR);
	pen_put(&pen, INK_ACCENT | BOLD, " memtop");
	pen_printf(&pen, INK_TEXT | BOLD, "  %zu jobs are running. Which one?", picker->list.count);
	pen = pen_at(canvas, rect_take_top(&layout.body, layout.body.height > 1), 0);
	pen_printf(&pen, INK_DIM | BOLD, " %s", picker->headings);
	list_fit(&picker->list, picker->list.count, layout.body.height);
	for (size_t index = picker->list.top; LIST_SHOWS(&picker->list, index); index++) {
		pen = list_row(&picker->list, canvas, layout.body, index);
		pen_put(&pen, INK_TEXT, picker->lines[index]);
	}
	list_scrollbar(&picker->list, canvas, layout.body);
	canvas_paper(canvas, layout.footer, PAPER_BAR);
	pen = pen_at(canvas, layout.footer, 0);
	pen_put(&pen, INK_ACCENT | BOLD, " enter");
	pen_put(&pen, INK_DIM, " attach ");
	pen_put(&pen, INK_ACCENT | BOLD, " q");
	pen_put(&pen, INK_DIM, " quit");
}

static bool handle(void *context, struct input input, const struct canvas *canvas)
{
	const struct hotspot *hotspot =
		input.key == CLICK ? canvas_hotspot_at(canvas, input.x, input.y) : NULL;
	struct picker *picker = context;

	picker->has_picked = input.key == PRESS_ENTER || hotspot;
	list_move(&picker->list, hotspot ? hotspot->key : input.key, hotspot ? hotspot->value : 0);
	return !picker->has_picked && input.key != 'q' && input.key != PRESS_ESCAPE &&
	       input.key != PRESS_INTERRUPT;
}

int picker_run(const char *headings, char *const *lines, size_t count, int *picked)
{
	struct picker picker = { headings, lines, { count } };
	int ending = loop_run(&(struct program){ &picker, draw, handle });

	*picked = picker.has_picked ? (int)picker.list.cursor : -1;
	return ending;
}
