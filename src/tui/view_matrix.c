/* Processes against devices, with a figure where they meet. */
#include <stdio.h>

#include "model/names.h"
#include "tui/members.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define MIN_CELL_WIDTH 4
#define MAX_CELL_WIDTH 10

struct matrix {
	uint16_t devices[MAX_DEVICES];
	int count, first, shown; /* devices: all, and those that fit */
	int label_width, cell_width;
	int64_t unit;
	int64_t totals[MAX_DEVICES], largest;
};

static int64_t figure_of(const struct ui *ui, const struct member *member, unsigned device)
{
	const struct stake *stake = member_stake(member, device);

	if (!stake || (member->is_stranger && ui->measure != MEASURE_DRIVER))
		return 0;
	return stake->bytes[ui->measure];
}

/* The host's figures are of another kind, and are in the list. */
static void lay_out(struct matrix *matrix, const struct ui *ui, int width)
{
	int selected = 0, room;

	matrix->count = (int)devices_in_order(ui->model, matrix->devices);
	if (matrix->count > 1 && matrix->devices[matrix->count - 1] == DEVICE_HOST)
		matrix->count--;
	for (int i = 0; i < matrix->count; i++) {
		selected = matrix->devices[i] == ui->device ? i : selected;
		vec_each(member, &ui->census.members) {
			int64_t bytes = figure_of(ui, member, matrix->devices[i]);

			matrix->largest = MAX(matrix->largest, bytes);
			matrix->totals[i] += bytes;
		}
	}
	matrix->unit = matrix->largest >= GIB ? GIB : MIB;
	matrix->label_width = ui->census.has_ranks ? 13 : 9;
	room = MAX(width - matrix->label_width, 0);
	matrix->cell_width = CLAMP(room / MAX(matrix->count, 1), MIN_CELL_WIDTH, MAX_CELL_WIDTH);
	matrix->shown = CLAMP(room / matrix->cell_width, 1, MAX(matrix->count, 1));
	matrix->first = selected / matrix->shown * matrix->shown;
	matrix->shown = MIN(matrix->shown, matrix->count - matrix->first);
}

/* With as many decimals as fit, and never rounded down to nothing. */
static void put_cell(struct pen *line, const struct matrix *matrix, unsigned ink, int64_t bytes)
{
	struct pen cell = pen_take(line, matrix->cell_width);
	double value = (double)bytes / (double)matrix->unit;
	int decimals = matrix->cell_width >= 7 ? 2 : 1;
	char text[32];

	if (!bytes || bytes == UNKNOWN) {
		pen_put_right(&cell, INK_FAINT, bytes ? "?" : "·");
		return;
	}
	while (snprintf(text, sizeof(text), "%.*f", decimals, value) >= matrix->cell_width &&
	       decimals)
		decimals--;
	if (value < (decimals > 1 ? 0.005 : 0.05))
		snprintf(text, sizeof(text), decimals > 1 ? "<.01" : "<.1");
	if ((int)strlen(text) >= matrix->cell_width)
		snprintf(text, sizeof(text), "%.0fk", value / 1000);
	pen_put_right(&cell, ink, text);
}

static void draw_headings(const struct ui *ui, const struct matrix *matrix, struct pen line)
{
	struct pen label = pen_take(&line, matrix->label_width);

	pen_put_right(&label, INK_DIM | BOLD, "PID");
	pen_put(&label, INK_DIM | BOLD, ui->census.has_ranks ? "RANK" : "");
	for (int i = matrix->first; i < matrix->first + matrix->shown; i++) {
		struct pen cell = pen_take(&line, matrix->cell_width);
		struct figure name = device_name(matrix->devices[i]);
		const char *number = strchr(name.text, ':');
		struct rect place = { cell.x + 1, cell.y, MAX(pen_room(&cell) - 1, 0), 1 };

		pen_put_right(&cell, INK_DIM | BOLD,
			      matrix->cell_width >= 7 || !number ? name.text : number);
		if (matrix->devices[i] == ui->device)
			canvas_paper(line.canvas, place, PAPER_ACTIVE);
	}
}

static void draw_member(const struct ui *ui, const struct matrix *matrix, struct pen line,
			const struct cell_of *of)
{
	const struct member *member = member_of(ui, of->row);
	struct pen label = pen_take(&line, matrix->label_width), rank;

	rank = pen_take(&label, ui->census.has_ranks ? 4 : 0);
	rank_column.draw(of, &rank);
	if (member->is_stranger || member->has_ended)
		pen_put(pen_room(&rank) == 4 ? &rank : &label,
			member->has_ended ? INK_DIM : INK_UNEXPLAINED,
			member->has_ended ? "†" : "*");
	pid_column.draw(of, &label);
	for (int i = matrix->first; i < matrix->first + matrix->shown; i++)
		put_cell(&line, matrix,
			 member->is_stranger		? INK_UNEXPLAINED
			 : member == ui->census.outlier ? INK_WARNING | BOLD
							: INK_TEXT | BOLD,
			 figure_of(ui, member, matrix->devices[i]));
}

static void draw_sums(const struct ui *ui, const struct matrix *matrix, struct canvas *canvas,
		      struct rect rect)
{
	struct pen total = pen_at(canvas, rect, 0), free_line = pen_at(canvas, rect, 1);
	struct pen label = pen_take(&total, matrix->label_width);

	pen_put_right(&label, INK_DIM | BOLD, "together");
	label = pen_take(&free_line, matrix->label_width);
	pen_put_right(&label, INK_DIM | BOLD, "free");
	for (int i = matrix->first; i < matrix->first + matrix->shown; i++) {
		int64_t free_bytes = ui->free_bytes[i];

		put_cell(&total, matrix, INK_TEXT, matrix->totals[i]);
		put_cell(&free_line, matrix,
			 free_bytes != UNKNOWN && free_bytes < matrix->totals[i] / 19
				 ? INK_ALERT | BOLD
				 : INK_DIM,
			 free_bytes);
	}
}

static void update(struct ui *ui, struct page *page)
{
	uint16_t devices[MAX_DEVICES];
	size_t count = devices_in_order(ui->model, devices);
	struct ledger *ledgers = xcalloc(MAX(count, 1), sizeof(*ledgers));

	members_update(ui, page);
	/* The screen's own ledgers may be of one process's devices only. */
	ledgers_compute(ledgers, devices, count, ui->model, &ui->upkeep.totals);
	for (size_t i = 0; i < count; i++) {
		ui->free_bytes[i] = ledgers[i].free;
		ledger_free(&ledgers[i]);
	}
	free(ledgers);
}

static void put_note(struct buf *out, const struct ui *ui, const struct matrix *matrix)
{
	static const char *const measures[2][MEASURE_COUNT] = {
		{ "of RSS", "of tensors", "pinned", "of tensors at the peak" },
		{ "from the driver", "used", "reserved",
		  "at the peak, summed over each one's pools" },
	};
	bool has[MEMBER_CLASS_COUNT] = { 0 };

	vec_each(row, &ui_page(ui)->rows)
		has[member_class(member_of(ui, row))] = true;
	buf_printf(out, "%s %s%s%s", matrix->unit == GIB ? "GiB" : "MiB",
		   measures[ui->census.has_accelerators][ui->measure],
		   has[MEMBER_STRANGER] ? "; * not ours" : "",
		   has[MEMBER_ENDED] ? "; † ended" : "");
	if (matrix->shown < matrix->count)
		buf_printf(out, "; %d of %d devices", matrix->shown, matrix->count);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	struct matrix matrix = { 0 };
	struct buf note = { 0 };
	/* Peaks came at different times, and have no sum. */
	int sum_rows = ui->measure == MEASURE_PEAK || rect.height < 8 ? 0 : 2;

	lay_out(&matrix, ui, rect.width - 2);
	put_note(&note, ui, &matrix);
	draw_census_line(ui, page, canvas, rect_take_top(&rect, 1), buf_text(&note));
	buf_free(&note);
	if (!page->rows.count) {
		explain_no_members(ui, canvas, rect);
		return;
	}
	draw_headings(ui, &matrix, pen_at(canvas, rect_inset(rect_take_top(&rect, 1), 1, 0), 0));
	rect.height = MIN(rect.height, (int)MIN(page->rows.count, INT16_MAX) + sum_rows);
	draw_sums(ui, &matrix, canvas, rect_inset(rect_take_bottom(&rect, sum_rows), 1, 0));
	list_fit(&page->list, page->rows.count, rect.height);
	for (size_t index = page->list.top; LIST_SHOWS(&page->list, index); index++)
		draw_member(ui, &matrix, list_row(&page->list, canvas, rect, index),
			    &(struct cell_of){ ui, page, &page->rows.items[index] });
	list_scrollbar(&page->list, canvas, rect);
}

static void next_measure(struct ui *ui, int key)
{
	(void)key;
	ui->measure = (ui->measure + 1) % MEASURE_COUNT;
	ui->is_stale = true;
}

static const struct binding bindings[] = {
	{ { 'o' }, "o", "figure", "take turns: the driver's, used, reserved, peak", next_measure },
	{ { '/' }, "/", NULL, NULL, act_filter },
	{ { 0 } },
};

const struct view matrix_view = { "By device",
				  update,
				  draw,
				  NULL,
				  { member_bindings, bindings, chart_bindings, list_bindings } };
