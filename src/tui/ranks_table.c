/* The table of ranks, and that of nodes. */
#include <stdio.h>

#include "model/names.h"
#include "tui/ranks.h"
#include "tui/widgets.h"

#define MIN_NOTE_WIDTH 22
#define MAX_METER_WIDTH 40
#define WIDE_NOTE_WIDTH 50

struct line {
	const struct ranks *ranks;
	const struct node *node;
	const struct placing *placing; /* or NULL */
	const struct stance *stance;   /* its */
	bool is_stale;		       /* the figures are the last that came */
};

struct ranks_column {
	const char *title;
	int width;    /* with the gap before it; 0 for that of the nodes' names */
	int priority; /* the highest go first when it is narrow */
	bool is_left, needs_rank;
	void (*put)(struct pen *pen, const struct line *line);
};

static unsigned ink_of(const struct line *line, unsigned ink)
{
	return line->is_stale ? INK_DIM : ink;
}

static void put_number(struct pen *pen, unsigned ink, int64_t number, bool is_there)
{
	char text[24];

	snprintf(text, sizeof(text), "%jd", (intmax_t)number);
	pen_put_right(pen, is_there ? ink : INK_DIM, is_there ? text : "-");
}

static void put_rank(struct pen *pen, const struct line *line)
{
	put_number(pen, INK_TEXT | BOLD, line->stance->rank, line->stance->rank >= 0);
}

static void put_node(struct pen *pen, const struct line *line)
{
	/* Names differ at their ends: node-017, node-018. */
	pen_put_tail(pen, line->is_stale ? INK_WARNING : INK_ACCENT, line->node->name);
}

static void put_pid(struct pen *pen, const struct line *line)
{
	put_number(pen, INK_DIM, line->stance->pid, true);
}

static void put_device(struct pen *pen, const struct line *line)
{
	pen_put(pen, ink_of(line, INK_TEXT), device_name(line->stance->device).text);
}

/* As the Overview's: used, cached, the driver's other bytes, and the rest of the device. */
static void put_meter(struct pen *pen, const struct line *line)
{
	static const uint32_t marks[2][5] = { { U'▆', U'▅', U'▄', U'▂', U'▁' },
					      { '#', '=', '+', '-', '.' } };
	const struct stance *stance = line->stance;
	const unsigned inks[] = { INK_USED, INK_RESERVED, INK_DRIVER,
				  stance->device == DEVICE_HOST ? INK_DIM : INK_UNEXPLAINED,
				  INK_FAINT };
	int64_t held = MAX(stance->held, 0);
	int64_t ends[] = { MIN(stance->used, held),
			   stance->device == DEVICE_HOST ? 0 : MIN(stance->reserved, held), held,
			   stance->taken };
	int width = pen_room(pen);

	for (int x = 0; x < width && stance->capacity > 0; x++) {
		double at = (x + 0.5) / width * (double)stance->capacity;
		size_t part = 0;

		while (part < ARRAY_LEN(ends) && at >= (double)ends[part])
			part++;
		canvas_set(pen->canvas, pen->x + x, pen->y, marks[pen->canvas->is_ascii][part],
			   line->is_stale ? INK_FAINT : inks[part]);
	}
}

static void put_full(struct pen *pen, const struct line *line)
{
	int percent = line->placing->full_percent;
	unsigned ink = percent >= 95 ? INK_ALERT : percent >= 85 ? INK_WARNING : INK_TEXT;
	char text[16];

	snprintf(text, sizeof(text), "%d%%", percent);
	pen_put_right(pen, ink_of(line, ink | BOLD), percent < 0 ? "?" : text);
}

static void put_used(struct pen *pen, const struct line *line)
{
	put_bytes(pen, ink_of(line, INK_USED), line->stance->used);
}

static void put_reserved(struct pen *pen, const struct line *line)
{
	if (line->stance->device != DEVICE_HOST)
		put_bytes(pen, ink_of(line, INK_RESERVED), line->stance->reserved);
}

static void put_held(struct pen *pen, const struct line *line)
{
	put_bytes(pen, ink_of(line, INK_DRIVER), line->stance->held);
}

static void put_peak(struct pen *pen, const struct line *line)
{
	put_bytes(pen, ink_of(line, INK_TEXT), line->stance->peak);
}

static void put_trend(struct pen *pen, const struct line *line)
{
	unsigned ink = ink_of(line, line->stance->leak_bytes_per_s ? INK_WARNING : INK_USED_FILL);
	int width = MIN(pen_room(pen), STANCE_POINTS);

	for (int x = 0; x < width; x++) {
		unsigned high = 0;

		for (int i = x * STANCE_POINTS / width; i < (x + 1) * STANCE_POINTS / width; i++)
			high = MAX(high, line->stance->curve[i]);
		canvas_set(pen->canvas, pen->x + x, pen->y,
			   U'▁' + (high * 5 + STANCE_SCALE / 2) / STANCE_SCALE, ink);
	}
}

static void put_state(struct pen *pen, const struct line *line)
{
	const struct digest *digest = &line->node->digest;

	pen_put(pen,
		line->is_stale	     ? INK_WARNING | BOLD
		: digest->has_failed ? INK_ALERT | BOLD
		: digest->is_live    ? INK_GOOD
				     : INK_TEXT,
		node_state_words(line->node, line->ranks->now_ns).text);
}

static void put_ran(struct pen *pen, const struct line *line)
{
	if (line->node->has_digest)
		pen_put_right(pen, ink_of(line, INK_TEXT),
			      format_clock(line->node->digest.duration_ns).text);
}

static void put_step(struct pen *pen, const struct line *line)
{
	put_number(pen, ink_of(line, INK_TEXT), line->node->digest.step, line->node->digest.step);
}

static void put_ooms(struct pen *pen, const struct line *line)
{
	uint32_t count = line->node->digest.failed_ooms;

	put_number(pen, count ? INK_ALERT | BOLD : INK_DIM, count, line->node->has_digest);
}

static void put_events(struct pen *pen, const struct line *line)
{
	const struct node *node = line->node;
	bool is_rate = node->digest.is_live && !line->is_stale;

	if (is_rate)
		pen_put_right(pen, INK_DIM, "/s");
	if (node->has_digest)
		pen_put_right(
			pen, INK_DIM,
			format_count_short(is_rate ? node->event_rate : node->digest.events).text);
}

static const struct ranks_column rank_columns[] = {
	{ "RANK", 4, 0, false, true, put_rank },
	{ "NODE", 0, 0, true, false, put_node },
	{ "PID", 8, 7, false, true, put_pid },
	{ "DEVICE", 8, 1, true, true, put_device },
	{ "", 9, 3, true, true, put_meter },
	{ "FULL", 5, 0, false, true, put_full },
	{ "USED", 10, 2, false, true, put_used },
	{ "RESERVED", 10, 5, false, true, put_reserved },
	{ "DRIVER", 10, 1, false, true, put_held },
	{ "PEAK", 10, 6, false, true, put_peak },
	{ "TREND", 14, 4, true, true, put_trend },
	{ 0 },
};

static const struct ranks_column node_columns[] = {
	{ "NODE", 0, 0, true, false, put_node },      { "STATE", 19, 0, true, false, put_state },
	{ "RAN", 10, 4, false, false, put_ran },      { "STEP", 7, 2, false, false, put_step },
	{ "EVENTS", 8, 5, false, false, put_events }, { "OOMS", 5, 3, false, false, put_ooms },
	{ "WORST", 6, 1, false, true, put_rank },     { "DEVICE", 8, 6, true, true, put_device },
	{ "", 9, 7, true, true, put_meter },	      { "FULL", 5, 1, false, true, put_full },
	{ "DRIVER", 10, 8, false, true, put_held },   { 0 },
};

/* A column that does not fit gets a width of 0. What is left over widens the meter. */
static void fit(const struct ranks *ranks, const struct ranks_column *columns, int *widths,
		const struct canvas *canvas, int room)
{
	int name_width = (int)strlen("NODE"), *meter = NULL;

	vec_each(node, &ranks->cluster->nodes)
		name_width = MAX(name_width, text_width(canvas, node->name));
	name_width = MIN(name_width, MAX(room / 5, 8)) + 2;
	for (int priority = 0; priority < (int)ARRAY_LEN(rank_columns); priority++) {
		for (int i = 0; columns[i].put; i++) {
			int width = columns[i].width ? columns[i].width : name_width;

			if (columns[i].priority != priority ||
			    (priority &&
			     room - width < MIN_NOTE_WIDTH + 3 * MAX(priority - 3, 0)) ||
			    (columns[i].put == put_reserved && ranks->league.is_of_hosts))
				continue;
			room -= widths[i] = width;
			meter = columns[i].put == put_meter ? &widths[i] : meter;
		}
	}
	if (meter)
		*meter = CLAMP(*meter + room - WIDE_NOTE_WIDTH, *meter, MAX_METER_WIDTH);
}

static struct pen cell_of(struct pen *pen, const struct ranks_column *column, int width)
{
	struct pen cell = pen_take(pen, width);
	int gap = column->put == put_meter ? 1 : 2;

	if (column->is_left)
		cell.x = MIN(cell.x + gap, cell.end);
	return cell;
}

static void put_note(struct pen *pen, const struct line *line)
{
	const struct ranks *ranks = line->ranks;
	const struct node *twin = cluster_twin(ranks->cluster, line->node);
	const char *trouble = node_trouble(line->node, ranks->now_ns);
	struct buf note = { 0 };

	pen_put(pen, INK_TEXT, "  ");
	if (!ranks->lists_nodes && (line->is_stale || line->node->digest.has_failed) &&
	    !(line->stance && line->stance->failed_ooms && !line->is_stale)) {
		put_state(pen, line);
		pen_put(pen, INK_TEXT, " ");
	}
	if (twin) {
		pen_printf(pen, INK_DIM, "the same node as %s", twin->name);
	} else if (!line->stance || (trouble && ranks->lists_nodes)) {
		pen_put(pen, INK_DIM, trouble ? trouble : ranks_excuse(ranks, line->node));
	} else {
		placing_put_note(&note, line->placing);
		pen_put(pen,
			line->stance->failed_ooms	    ? INK_ALERT | BOLD
			: placing_stands_out(line->placing) ? INK_WARNING
							    : INK_DIM,
			buf_text(&note));
	}
	buf_free(&note);
}

static void draw_titles(const struct ranks *ranks, const struct ranks_column *columns,
			const int *widths, struct pen pen)
{
	pen_take(&pen, 1);
	for (int i = 0; columns[i].put; i++) {
		struct pen cell = cell_of(&pen, &columns[i], widths[i]);
		const char *title = columns[i].put == put_held && ranks->league.is_of_hosts
					    ? "RSS"
					    : columns[i].title;

		if (columns[i].is_left)
			pen_put(&cell, INK_DIM | BOLD, title);
		else
			pen_put_right(&cell, INK_DIM | BOLD, title);
	}
}

void ranks_draw_table(struct ranks *ranks, struct canvas *canvas, struct rect rect)
{
	const struct ranks_column *columns = ranks->lists_nodes ? node_columns : rank_columns;
	int widths[MAX(ARRAY_LEN(rank_columns), ARRAY_LEN(node_columns))] = { 0 };

	fit(ranks, columns, widths, canvas, rect.width - 2);
	draw_titles(ranks, columns, widths,
		    pen_at(canvas, rect_take_top(&rect, rect.height > 1), 0));
	list_fit(&ranks->list, ranks->rows.count, rect.height);
	if (!ranks->rows.count)
		draw_explanation(canvas, rect, "Nothing matches the filter. Escape clears it.");
	for (size_t index = ranks->list.top; LIST_SHOWS(&ranks->list, index); index++) {
		const struct ranks_row *row = &ranks->rows.items[index];
		struct line line = { ranks, row->node, row->placing,
				     row->placing ? row->placing->stance : NULL,
				     node_trouble(row->node, ranks->now_ns) };
		struct pen pen = list_row(&ranks->list, canvas, rect, index);

		/* With no rank to tell of, the room goes to the reason. */
		for (int i = 0; columns[i].put && (line.stance || !i || !columns[i].needs_rank);
		     i++) {
			struct pen cell = cell_of(&pen, &columns[i], widths[i]);

			if (widths[i] && (line.stance || !columns[i].needs_rank))
				columns[i].put(&cell, &line);
		}
		put_note(&pen, &line);
	}
	list_scrollbar(&ranks->list, canvas, rect);
}
