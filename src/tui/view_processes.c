/* The ranks side by side: which one stands out, and who else is on the devices? */
#include "model/names.h"
#include "tui/columns.h"
#include "tui/members.h"
#include "tui/views.h"
#include "tui/widgets.h"

const struct member *member_of(const struct ui *ui, const struct row *row)
{
	return &ui->census.members.items[row->index];
}

static bool is_listed(struct ui *ui, const struct member *member, struct buf *text)
{
	if (ui_page(ui)->view == &matrix_view && !member->bytes[ui->measure] &&
	    !member->bytes[MEASURE_DRIVER])
		return false;
	text->len = 0;
	if (ui->filter.text.len)
		buf_printf(text, "%u rank %d %s %s", member->pid, member->rank,
			   device_name(member->device).text,
			   model_string(ui->model, member->command));
	return strcasestr(buf_text(text), buf_text(&ui->filter.text));
}

/* Whatever the order, the living come first, then strangers, then the ended. */
void members_update(struct ui *ui, struct page *page)
{
	struct buf text = { 0 };

	census_take(&ui->census, ui->model, &ui->upkeep.totals, ui->present);
	page->scope.device = ANY_DEVICE;
	for (int class = 0; class < MEMBER_CLASS_COUNT; class ++) {
		size_t first = page->rows.count;

		vec_each(member, &ui->census.members) {
			if ((int)member_class(member) != class || !is_listed(ui, member, &text))
				continue;
			if (!page->selected && ui->pid == member->pid && ui->pid &&
			    !member->is_stranger)
				page->selected = member_identity(member);
			*vec_add(&page->rows) =
				(struct row){ { member_identity(member) },
					      .index = member - ui->census.members.items };
			page->total.bytes = MAX(page->total.bytes, member->bytes[MEASURE_DRIVER]);
		}
		sort_rows(ui, page, first);
	}
	buf_free(&text);
}

void put_member_name(struct buf *out, const struct member *member)
{
	if (!member->pid)
		buf_printf(out, "%s ended processes", format_count(member->folded).text);
	else if (member->rank >= 0)
		buf_printf(out, "rank %d", member->rank);
	else
		buf_printf(out, "pid %u", member->pid);
}

void draw_census_line(struct ui *ui, const struct page *page, struct canvas *canvas,
		      struct rect rect, const char *note)
{
	const struct census *census = &ui->census;
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	int64_t counts[MEMBER_CLASS_COUNT] = { 0 }, foreign = 0;
	struct buf text = { 0 };

	vec_each(member, &census->members) {
		counts[member_class(member)] += member->pid ? 1 : member->folded;
		foreign += member->is_stranger ? member->bytes[MEASURE_DRIVER] : 0;
	}
	put_filter_mark(ui, &pen);
	if (census->outlier && !note) {
		buf_puts(&text, "  ");
		put_member_name(&text, census->outlier);
		buf_printf(&text, " holds %d%% over the median", census->outlier->percent);
		pen_put_right(&pen, INK_WARNING | BOLD, buf_text(&text));
	}
	buf_free(&text);
	pen_printf(&pen, INK_TEXT | BOLD, "%s  ", page->view->title);
	if (note) {
		pen_put(&pen, INK_ACCENT, note);
		return;
	}
	pen_printf(&pen, INK_ACCENT, "%s running%s", format_count(counts[MEMBER_LIVING]).text,
		   ui->when.kind == WHEN_NOW ? "" : " then");
	if (counts[MEMBER_STRANGER])
		pen_printf(&pen, INK_UNEXPLAINED, ", %s not ours (%s)",
			   format_count(counts[MEMBER_STRANGER]).text, format_bytes(foreign).text);
	if (counts[MEMBER_ENDED])
		pen_printf(&pen, INK_DIM, ", %s ended", format_count(counts[MEMBER_ENDED]).text);
}

void explain_no_members(const struct ui *ui, struct canvas *canvas, struct rect rect)
{
	draw_explanation(canvas, rect,
			 ui->filter.text.len ? "No process has that in its command, pid, rank or "
					       "device. Escape clears the filter."
			 : ui->census.members.count
				 ? "No process holds any at this moment. v lists them all."
				 : "No process had joined the job at this moment.");
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	int spare = rect.height - 2 - (int)MIN(page->most_rows, (size_t)rect.height);

	draw_census_line(ui, page, canvas, rect_take_top(&rect, 1), NULL);
	if (!ui_row(ui)) {
		explain_no_members(ui, canvas, rect);
		return;
	}
	/* Sixteen ranks and their launcher fill 24 lines, and matter more. */
	spare = spare >= 5 ? spare : rect.height >= 26 ? 5 : 0;
	draw_member_details(ui, canvas, rect_take_bottom(&rect, spare), member_of(ui, ui_row(ui)));
	draw_table(ui, page, canvas, rect);
}

static void narrow(struct ui *ui, int key)
{
	const struct member *member = member_of(ui, ui_row(ui));

	(void)key;
	if (member->is_stranger || !member->pid) {
		ui_say(ui,
		       member->pid
			       ? "That process is not of this job, so memtop knows only its total."
			       : "Those processes were summed up, so only their totals are left.");
		return;
	}
	ui_page(ui)->selected = member_identity(member);
	ui_focus(ui, member->pid);
	ui_switch(ui, TAB_OVERVIEW);
}

static void next_form(struct ui *ui, int key)
{
	struct page *page = ui_page(ui);

	(void)key;
	page->view = page->view == &matrix_view ? &processes_view : &matrix_view;
	ui->is_stale = true;
}

const struct binding member_bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "only this",
	  "keep every other view to the process",
	  narrow,
	  ui_has_row },
	{ { 'v', 'V' }, "v", "view", "take turns: the list, processes by device", next_form },
	{ { 0 } },
};

const struct view processes_view = {
	"Processes", members_update, draw, member_columns, { member_bindings, table_bindings }
};
