/* The job's own output. */
#include "tui/views.h"
#include "tui/widgets.h"
#include "util/text.h"

#define SIDEWAYS_COLUMNS 16

static size_t last_top(const struct ui *ui)
{
	size_t count = log_count(&ui->log), height = MAX(ui->tabs[TAB_LOG].list.height, 1);

	return ui->log.dropped + (count > height ? count - height : 0);
}

static void scroll_to(struct ui *ui, int64_t top)
{
	ui->log.top = CLAMP(top, (int64_t)ui->log.dropped, (int64_t)last_top(ui));
	ui->log.is_scrolled = ui->log.top < last_top(ui);
}

/* From the line after `from`, or before it, and round the ends. */
static void find_match(struct ui *ui, size_t from, bool backwards)
{
	struct log *log = &ui->log;
	size_t count = log_count(log), height = ui->tabs[TAB_LOG].list.height;

	log->match = 0;
	for (size_t i = 1; i <= count && !log->match; i++) {
		size_t at = (from + (backwards ? count - i : i)) % count;

		if (strcasestr(log->lines.items[at], buf_text(&log->search)))
			log->match = log->dropped + at + 1;
	}
	if (log->match && (log->match <= log->top || log->match > log->top + height))
		scroll_to(ui, (int64_t)log->match - 1 - (int64_t)height / 2);
	log->is_scrolled |= log->match > 0;
	log->shows_match = log->match;
}

/* A new search starts at the bottom of the window and goes up, since the newest is wanted most. */
static void update(struct ui *ui, struct page *page)
{
	struct log *log = &ui->log;
	size_t bottom = MAX(log->top, log->dropped) - log->dropped + page->list.height;

	if (log->search.len && !log->match && ui->typing)
		find_match(ui, MIN(bottom, log_count(log)), true);
}

static void put_line(struct pen *pen, const char *text, const char *search, int left,
		     bool is_current)
{
	const char *match;

	for (; left > 0 && *text; left--)
		utf8_next(&text);
	while (*search && pen_room(pen) > 0 && (match = strcasestr(text, search))) {
		char *before = xstrndup(text, match - text),
		     *found = xstrndup(match, strlen(search));
		int start;

		pen_put(pen, INK_TEXT, before);
		start = pen->x;
		pen_put(pen, INK_TEXT | BOLD, found);
		canvas_paper(pen->canvas, (struct rect){ start, pen->y, pen->x - start, 1 },
			     is_current ? PAPER_WARNING : PAPER_ACTIVE);
		text = match + strlen(search);
		free(before);
		free(found);
	}
	pen_put(pen, INK_TEXT, text);
}

static void bring_match_into_sight(struct log *log, const struct canvas *canvas, int width)
{
	const char *line = log->lines.items[log->match - 1 - log->dropped];
	const char *match = strcasestr(line, buf_text(&log->search));
	char *before = xstrndup(line, match ? match - line + log->search.len : 0);

	log->left = 0;
	if (text_width(canvas, before) > width - 4)
		for (const char *at = before; text_width(canvas, at) > width * 2 / 3; log->left++)
			utf8_next(&at);
	free(before);
}

static void draw_heading(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	struct log *log = &ui->log;
	struct buf text = { 0 };

	if (log->search.len)
		buf_printf(&text, "  %s: %s", log->match ? "search" : "not found",
			   buf_text(&log->search));
	pen_put_right(&pen, INK_WARNING | BOLD, buf_text(&text));
	pen_put_right(&pen, INK_DIM,
		      log->is_scrolled	? "  scrolled"
		      : ui_job_runs(ui) ? "  following"
					: "");
	pen_put(&pen, INK_TEXT | BOLD, "Log  ");
	pen_put_tail(&pen, INK_ACCENT, model_string(ui->model, ui->model->job.log_path));
	buf_free(&text);
}

/* What a job dies of is in its last line, and that is often far wider than the screen. */
static void draw_last_words(const struct ui *ui, struct canvas *canvas, struct rect *rect)
{
	size_t count = log_count(&ui->log);
	const char *line = count ? ui->log.lines.items[count - 1] : "";
	struct rect box, measure = { .width = rect->width - 4 };
	struct pen title;

	if (ui_job_runs(ui) || !ui->present->exit.code || rect->height < 8 ||
	    text_width(canvas, line) <= rect->width - 2)
		return;
	box = rect_take_bottom(
		rect, MIN(canvas_paragraph(canvas, measure, INK_TEXT, line) + 2, rect->height / 2));
	canvas_paragraph(canvas, rect_inset(canvas_box(canvas, box, INK_FAINT, false), 1, 0),
			 INK_TEXT, line);
	title = pen_at(canvas, rect_inset(box, 1, 0), 0);
	pen_put(&title, INK_TEXT | BOLD, " The last line ");
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct log *log = &ui->log;

	draw_heading(ui, canvas, rect_take_top(&rect, 1));
	draw_last_words(ui, canvas, &rect);
	page->list.height = rect.height;
	if (!log_count(log)) {
		draw_explanation(canvas, rect,
				 !ui->model->job.log_path
					 ? "The job's output went to the terminal that started it. "
					   "'memtop -- CMD' keeps the output, and shows it here."
				 : ui->feed == FEED_RECORDING
					 ? "The job's output is not in the recording, and its log "
					   "file is empty or gone."
					 : "The job has written nothing.");
		return;
	}
	if (log->shows_match && log->match > log->dropped)
		bring_match_into_sight(log, canvas, rect.width);
	log->shows_match = false;
	log->top = log->is_scrolled ? CLAMP(log->top, log->dropped, last_top(ui)) : last_top(ui);
	page->list = (struct list){ log_count(log), .top = log->top - log->dropped,
				    .height = rect.height };
	for (size_t index = page->list.top; LIST_SHOWS(&page->list, index); index++) {
		struct pen pen = pen_at(canvas, rect, (int)(index - page->list.top));
		bool is_current = log->search.len && log->match == log->dropped + index + 1;

		pen_put(&pen, INK_ACCENT | BOLD, is_current ? "▸" : " ");
		pen.end -= pen_room(&pen) > 0;
		put_line(&pen, log->lines.items[index], buf_text(&log->search), log->left,
			 is_current);
	}
	list_scrollbar(&page->list, canvas, rect);
}

/* A list whose cursor is the top line does the arithmetic. */
static void scroll(struct ui *ui, int key)
{
	struct list tops = { last_top(ui) + 1, ui->log.top, .height = ui_page(ui)->list.height };

	list_move(&tops, key == 'G' ? PRESS_END : key == 'g' ? PRESS_HOME : key, 0);
	scroll_to(ui, (int64_t)tops.cursor);
}

static void scroll_sideways(struct ui *ui, int key)
{
	ui->log.left = MAX(ui->log.left + (key == PRESS_LEFT || key == 'h' ? -SIDEWAYS_COLUMNS
									   : SIDEWAYS_COLUMNS),
			   0);
}

static bool is_searching(const struct ui *ui)
{
	return ui->log.search.len;
}

static void next_match(struct ui *ui, int key)
{
	struct log *log = &ui->log;

	find_match(ui, log->match > log->dropped ? log->match - 1 - log->dropped : 0, key == 'n');
}

static const struct binding bindings[] = {
	{ { MOVE_KEYS, 'g', 'G' },
	  "↑↓",
	  "scroll",
	  "scroll; at the end it follows the output",
	  scroll },
	{ { PRESS_LEFT, PRESS_RIGHT, 'h', 'l' },
	  "←→",
	  "sideways",
	  "scroll sideways",
	  scroll_sideways },
	{ { '/' }, "/", "search", "search, from the newest line up", act_filter },
	{ { 'n', 'N' },
	  "n",
	  "older match",
	  "go to the match before; N goes to the one after",
	  next_match,
	  is_searching },
	{ { 0 } },
};

const struct view log_view = { "Log", update, draw, NULL, { bindings }, .spans_run = true };
