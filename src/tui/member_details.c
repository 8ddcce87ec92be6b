/* All that is known of the selected process, under the list. */
#include "model/names.h"
#include "tui/members.h"
#include "tui/views.h"
#include "tui/widgets.h"

static void put_figure(struct pen *pen, unsigned ink, const char *name, int64_t bytes)
{
	struct figure figure = format_bytes(bytes);

	if (bytes && (int)(strlen(figure.text) + strlen(name)) + 3 <= pen_room(pen)) {
		pen_printf(pen, INK_TEXT, "  %s ", figure.text);
		pen_put(pen, ink, name);
	}
}

static void put_stake(const struct model *model, struct pen *pen, const struct member *member,
		      const struct stake *stake)
{
	bool is_host = stake->device == DEVICE_HOST;

	pen_printf(pen, INK_TEXT | BOLD, "%-6s", device_name(stake->device).text);
	put_figure(pen, INK_USED, used_title(model, stake->device), stake->bytes[MEASURE_USED]);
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
		cell = pen_take(&pen, POOL_WIDTH);
		put_pool(&cell, holder);
		pen_take(&pen, 1);
		put_holder(ui, &pen, holder);
	}
}

void draw_member_details(struct ui *ui, struct canvas *canvas, struct rect rect,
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
			put_stake(ui->model, &pen, member, stake);
	}
	draw_sites(ui, canvas, inside, member);
}
