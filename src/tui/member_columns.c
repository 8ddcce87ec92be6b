/* The columns of the list of processes. */
#include <stdio.h>

#include "model/names.h"
#include "tui/members.h"
#include "tui/widgets.h"
#include "util/text.h"

#define NOTABLE_PERCENT 5

static const struct member *shown(const struct cell_of *of)
{
	return member_of(of->ui, of->row);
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
		while (rest[1] == '-' && rest[2] && strchr("BEIOSsu", rest[2]) && rest[3] == ' ')
			rest += 3;
		rest++;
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
	pen_printf(pen, member->failed ? INK_ALERT | BOLD : INK_WARNING, "%s",
		   format_count_short(member->failed ? member->failed : member->recovered).text);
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

const struct column *const member_columns[] = {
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
	&(const struct column){ "OOM", 5, 0, true, draw_ooms, ooms_value, .applies = has_ooms },
	&(const struct column){ "COMMAND", 0, 0, true, draw_command, .text = command_text },
	NULL,
};
