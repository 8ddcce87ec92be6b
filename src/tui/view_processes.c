/* The ranks side by side: which one stands out, and who else is on the devices? */
#include <stdio.h>

#include "model/names.h"
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"
#include "util/text.h"

#define NOTABLE_PERCENT 5

const struct member *member_of(const struct ui *ui, const struct row *row)
{
	return &ui->census.members.items[row->index];
}

static const struct member *shown(const struct cell_of *of)
{
	return member_of(of->ui, of->row);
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

	census_take(&ui->census, ui->model, &ui->moment, ui->present);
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

static void put_member_name(struct buf *out, const struct member *member)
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
	pen_printf(&pen, INK_ACCENT, "%s running", format_count(counts[MEMBER_LIVING]).text);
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

static void put_figure(struct pen *pen, unsigned ink, const char *name, int64_t bytes)
{
	struct figure figure = format_bytes(bytes);

	if (bytes && (int)(strlen(figure.text) + strlen(name)) + 3 <= pen_room(pen)) {
		pen_printf(pen, INK_TEXT, "  %s ", figure.text);
		pen_put(pen, ink, name);
	}
}

static void put_stake(struct pen *pen, const struct member *member, const struct stake *stake)
{
	bool is_host = stake->device == DEVICE_HOST;

	pen_printf(pen, INK_TEXT | BOLD, "%-6s", device_name(stake->device).text);
	put_figure(pen, INK_USED, is_host ? "tensors" : "used", stake->bytes[MEASURE_USED]);
	put_figure(pen, INK_RESERVED, is_host ? "pinned" : "reserved",
		   stake->bytes[MEASURE_RESERVED]);
	put_figure(pen, INK_DRIVER,
		   is_host		 ? "RSS"
		   : member->is_stranger ? "held"
					 : "driver",
		   stake->bytes[MEASURE_DRIVER]);
	put_figure(pen, INK_DIM,
		   peak_is_exact(stake->least_peak, stake->bytes[MEASURE_PEAK]) ? "peak"
										: "peak at most",
		   stake->bytes[MEASURE_PEAK]);
}

static void put_life(const struct ui *ui, struct pen *pen, const struct member *member)
{
	if (member->is_stranger) {
		pen_put(pen, INK_UNEXPLAINED,
			"Not of this job. In a container, the pid may be the host's.");
		return;
	}
	if (member->lost_events)
		pen_printf(pen, INK_WARNING | BOLD, "%s events lost: figures are approximate. ",
			   format_count(member->lost_events).text);
	pen_printf(pen, INK_DIM, "Joined at %s", ui_format_time(ui, member->started_ns).text);
	if (member->has_ended)
		pen_printf(pen, INK_DIM, ", ended at %s",
			   ui_format_time(ui, member->ended_ns).text);
	if (member->failed || member->recovered)
		pen_printf(pen, member->failed ? INK_ALERT : INK_WARNING,
			   "; OOMs: %s failed, %s retried", format_count(member->failed).text,
			   format_count(member->recovered).text);
}

/* Its largest sites, as far as there is room. */
static void draw_sites(struct ui *ui, struct canvas *canvas, struct rect rect,
		       const struct member *member)
{
	if (rect.height < 2 || member->is_stranger || !member->pid)
		return;
	if (ui->holders_pid != member->pid)
		holders_find(&ui->holders, ui->sites, ui->model, &ui->moment,
			     (struct scope){ member->device, member->pid });
	ui->holders_pid = member->pid;
	for (int y = 1; y < rect.height && y <= (int)ui->holders.all.count; y++) {
		const struct holder *holder = &ui->holders.all.items[y - 1];
		struct pen pen = pen_at(canvas, rect, y), cell = pen_take(&pen, BYTES_WIDTH);

		put_bytes(&cell, INK_TEXT | BOLD, holder->amount.bytes);
		pen_take(&pen, 2);
		cell = pen_take(&pen, 9);
		pen_put(&cell, ink_of_key(&holder->key), holder_pool(holder).text);
		put_holder(ui, &pen, holder);
	}
}

static void draw_details(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct member *member)
{
	struct rect inside = rect_inset(canvas_box(canvas, rect, INK_FAINT, false), 1, 0);
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);
	struct buf name = { 0 };

	put_member_name(&name, member);
	pen_printf(&pen, INK_TEXT | BOLD, " %s ", buf_text(&name));
	pen_printf(&pen, INK_DIM, "%s%s", model_string(ui->model, member->command),
		   member->command ? " " : "");
	buf_free(&name);
	pen = pen_at(canvas, rect_take_top(&inside, 1), 0);
	put_life(ui, &pen, member);
	vec_each(stake, &member->stakes) {
		size_t left = member->stakes.count - (stake - member->stakes.items);

		pen = pen_at(canvas, rect_take_top(&inside, 1), 0);
		if (!inside.height && left > 1)
			pen_printf(&pen, INK_DIM, "… %zu more devices; v shows them all", left);
		else
			put_stake(&pen, member, stake);
	}
	draw_sites(ui, canvas, inside, member);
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
	draw_details(ui, canvas, rect_take_bottom(&rect, spare), member_of(ui, ui_row(ui)));
	draw_table(ui, page, canvas, rect);
}

static int64_t order_value(const struct cell_of *of)
{
	return -(int64_t)of->row->index;
}

static void draw_rank(const struct cell_of *of, struct pen *pen)
{
	if (shown(of)->rank >= 0)
		pen_put_right(pen, shown(of)->has_ended ? INK_DIM : INK_ACCENT | BOLD,
			      format_count(shown(of)->rank).text);
}

static bool has_ranks(const struct cell_of *of)
{
	return of->ui->census.has_ranks;
}

const struct column rank_column = {
	"RANK", 5, 0, false, draw_rank, order_value, .applies = has_ranks, .rises = true
};

static int64_t pid_value(const struct cell_of *of)
{
	return -(int64_t)shown(of)->pid;
}

static void draw_pid(const struct cell_of *of, struct pen *pen)
{
	const struct member *member = shown(of);
	char text[16];

	snprintf(text, sizeof(text), "%u", member->pid);
	pen_put_right(pen,
		      member->is_stranger	   ? INK_UNEXPLAINED
		      : member->pid == of->ui->pid ? INK_ACCENT | BOLD
		      : member->has_ended	   ? INK_DIM
						   : INK_TEXT,
		      member->pid ? text : "many");
}

const struct column pid_column = { "PID", 7, 0, false, draw_pid, pid_value, .rises = true };

static int64_t device_value(const struct cell_of *of)
{
	return shown(of)->device_count ? -(int64_t)shown(of)->device : INT32_MIN;
}

static void draw_device(const struct cell_of *of, struct pen *pen)
{
	if (shown(of)->device_count)
		pen_put(pen, shown(of)->has_ended ? INK_DIM : INK_TEXT,
			device_name(shown(of)->device).text);
	if (shown(of)->device_count > 1)
		pen_put(pen, INK_DIM, "+");
}

static bool has_accelerators(const struct cell_of *of)
{
	return of->ui->census.has_accelerators;
}

static bool has_pools(const struct cell_of *of)
{
	return of->ui->census.has_pools;
}

static bool has_both(const struct cell_of *of)
{
	return has_accelerators(of) && has_pools(of);
}

static bool has_driver_alone(const struct cell_of *of)
{
	return has_accelerators(of) && !has_pools(of);
}

static bool has_either(const struct cell_of *of)
{
	return has_accelerators(of) || has_pools(of);
}

/* A column of zeros would hide the few figures that there are. */
static void put_held(struct pen *pen, unsigned ink, int64_t bytes)
{
	if (bytes > 0)
		put_bytes(pen, ink, bytes);
}

static int64_t used_value(const struct cell_of *of)
{
	return shown(of)->bytes[MEASURE_USED];
}

static void draw_used(const struct cell_of *of, struct pen *pen)
{
	put_held(pen, INK_TEXT | BOLD, used_value(of));
}

static int64_t reserved_value(const struct cell_of *of)
{
	return shown(of)->bytes[MEASURE_RESERVED];
}

static void draw_reserved(const struct cell_of *of, struct pen *pen)
{
	put_held(pen, INK_TEXT, reserved_value(of));
}

static int64_t driver_value(const struct cell_of *of)
{
	return shown(of)->bytes[MEASURE_DRIVER];
}

static void draw_driver(const struct cell_of *of, struct pen *pen)
{
	put_held(pen,
		 shown(of)->is_stranger ? INK_UNEXPLAINED : INK_TEXT | (has_pools(of) ? 0 : BOLD),
		 driver_value(of));
}

static int64_t peak_value(const struct cell_of *of)
{
	return shown(of)->bytes[MEASURE_PEAK];
}

static void draw_peak(const struct cell_of *of, struct pen *pen)
{
	put_held(pen, INK_DIM, peak_value(of));
	if (!peak_is_exact(shown(of)->least_peak, peak_value(of)))
		pen_put_right(pen, INK_DIM, "≤");
}

static void draw_share(const struct cell_of *of, struct pen *pen)
{
	put_bar(pen,
		shown(of) == of->ui->census.outlier ? INK_WARNING
		: shown(of)->is_stranger	    ? INK_UNEXPLAINED
						    : INK_DRIVER,
		shown(of)->bytes[MEASURE_DRIVER], of->page->total.bytes);
}

static int64_t growth_value(const struct cell_of *of)
{
	return shown(of)->growth;
}

static void draw_growth(const struct cell_of *of, struct pen *pen)
{
	if (growth_value(of))
		put_difference(pen, growth_value(of), "/s");
}

static bool has_trends(const struct cell_of *of)
{
	return of->ui->moment.has_trends && has_either(of);
}

static int64_t rss_value(const struct cell_of *of)
{
	return shown(of)->rss;
}

static void draw_rss(const struct cell_of *of, struct pen *pen)
{
	if (member_class(shown(of)) == MEMBER_LIVING)
		put_bytes(pen, INK_TEXT, rss_value(of));
}

static int64_t pinned_value(const struct cell_of *of)
{
	return shown(of)->pinned;
}

static void draw_pinned(const struct cell_of *of, struct pen *pen)
{
	put_held(pen, INK_TEXT, pinned_value(of));
}

static const char *skip_directory(const char *words)
{
	size_t start = strcspn(words, " ");

	while (start && words[start - 1] != '/')
		start--;
	return words + start;
}

static void command_text(const struct cell_of *of, struct buf *out)
{
	const char *command = model_string(of->ui->model, shown(of)->command);
	const char *name = skip_directory(command), *rest = strchr(name, ' ');

	/* The interpreter and the directories are the same in every row. */
	if (rest && text_starts_with(name, "python")) {
		rest += text_starts_with(rest, " -u ") ? 4 : 1;
		name = *rest == '-' ? name : skip_directory(rest);
	}
	buf_puts(out, name);
}

static int64_t ooms_value(const struct cell_of *of)
{
	return shown(of)->failed << 32 | shown(of)->recovered;
}

static void draw_ooms(const struct cell_of *of, struct pen *pen)
{
	const struct member *member = shown(of);

	if (!member->failed && !member->recovered)
		return;
	pen_put(pen, member->failed ? INK_ALERT | BOLD : INK_WARNING, member->failed ? "▼" : "○");
	pen_printf(pen, member->failed ? INK_ALERT | BOLD : INK_WARNING, "%s%s",
		   format_count(member->failed ? member->failed : member->recovered).text,
		   of->ui->census.lacks_ooms ? "+" : "");
}

static bool has_ooms(const struct cell_of *of)
{
	return of->ui->present->incidents.count;
}

/* What sets it apart comes before its command, so that a narrow screen still has that. */
static void draw_command(const struct cell_of *of, struct pen *pen)
{
	const struct member *member = shown(of);
	struct buf text = { 0 };

	if (member->lost_events)
		pen_printf(pen, INK_WARNING | BOLD, "lost %s ",
			   format_count_short(member->lost_events).text);
	if (member->is_stranger)
		pen_put(pen, INK_UNEXPLAINED | BOLD, "not ours ");
	else if (!member->pid)
		pen_printf(pen, INK_DIM | BOLD, "%s ended ", format_count(member->folded).text);
	else if (member->has_ended)
		pen_put(pen, INK_DIM | BOLD, "ended ");
	else if (member->is_compared && abs(member->percent) >= NOTABLE_PERCENT)
		pen_printf(pen, (member->percent > 0 ? INK_WARNING : INK_GOOD) | BOLD, "%+d%% ",
			   member->percent);
	command_text(of, &text);
	if (pen_room(pen) > 3)
		pen_put(pen, INK_DIM, buf_text(&text));
	buf_free(&text);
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
	if (ui_page(ui)->view != &matrix_view || !member_stake(member, ui->device))
		ui->device = member->device;
	ui->device_was_chosen = true;
	ui->tabs[TAB_STACKS].scope.by = 0;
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

static const struct column *const columns[] = {
	&rank_column,
	&pid_column,
	&(const struct column){ "DEVICE", 7, 60, true, draw_device, device_value,
				.applies = has_accelerators, .rises = true },
	&(const struct column){ "USED", BYTES_WIDTH, 0, false, draw_used, used_value,
				.applies = has_pools },
	&(const struct column){ "DRIVER", BYTES_WIDTH, 0, false, draw_driver, driver_value,
				.applies = has_driver_alone },
	&(const struct column){ "SHARE", 10, 150, true, draw_share, .applies = has_either },
	&(const struct column){ "RUN PEAK", BYTES_WIDTH, 70, false, draw_peak, peak_value,
				.applies = has_either },
	&(const struct column){ "GROWTH", 11, 136, false, draw_growth, growth_value,
				.applies = has_trends },
	&(const struct column){ "RESERVED", BYTES_WIDTH, 116, false, draw_reserved, reserved_value,
				.applies = has_both },
	&(const struct column){ "DRIVER", BYTES_WIDTH, 50, false, draw_driver, driver_value,
				.applies = has_both },
	&(const struct column){ "RSS", BYTES_WIDTH, 0, false, draw_rss, rss_value },
	&(const struct column){ "PINNED", BYTES_WIDTH, 96, false, draw_pinned, pinned_value,
				.applies = has_accelerators },
	&(const struct column){ "OOM", 4, 0, true, draw_ooms, ooms_value, .applies = has_ooms },
	&(const struct column){ "COMMAND", 0, 0, true, draw_command, .text = command_text },
	NULL,
};

const struct view processes_view = {
	"Processes", members_update, draw, columns, { member_bindings, table_bindings }
};
