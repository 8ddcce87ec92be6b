#include "tui/chart.h"

#include <float.h>
#include <stdio.h>

#include "model/heap.h"
#include "model/names.h"
#include "tui/field.h"

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define AXIS_WIDTH 6
#define BRAILLE_BLANK 0x2800

static const uint64_t spans_ns[] = {
	SECOND,	    2 * SECOND, 5 * SECOND,  10 * SECOND, 20 * SECOND, 40 * SECOND, MINUTE,
	2 * MINUTE, 5 * MINUTE, 10 * MINUTE, 20 * MINUTE, 40 * MINUTE, HOUR,	    2 * HOUR,
	4 * HOUR,   8 * HOUR,	12 * HOUR,   DAY,	  2 * DAY,     4 * DAY,	    8 * DAY,
	16 * DAY,   32 * DAY,	64 * DAY,    128 * DAY,	  240 * DAY,
};

uint64_t zoom_span_ns(int level)
{
	return spans_ns[CLAMP(level, 0, (int)ARRAY_LEN(spans_ns) - 1)];
}

int zoom_level_for(uint64_t duration_ns)
{
	int level = 0;

	while (level + 1 < (int)ARRAY_LEN(spans_ns) && spans_ns[level] < duration_ns)
		level++;
	return level;
}

struct chart chart_of_device(const struct model *model, const struct device *device,
			     struct window window)
{
	bool is_host = device->usage.device == DEVICE_HOST;
	const struct tally *capacity =
		tallies_find(&model->tallies, &(struct tally_key){ .device = device->usage.device,
								   .kind = TALLY_CAPACITY });
	struct chart chart = {
		.window = window,
		.capacity = capacity ? capacity->value.bytes : UNKNOWN,
		.model = model,
		.device = device->usage.device,
	};
	const struct plot plots[] = {
		{ used_title(model, device->usage.device), SERIES_USED, INK_USED, STROKE_AREA },
		{ is_host ? "pinned" : "reserved", SERIES_RESERVED, INK_RESERVED, STROKE_DOTTED },
		{ is_host ? "RSS" : "driver", SERIES_DRIVER, INK_DRIVER, STROKE_LINE },
		{ "others", SERIES_OTHERS, INK_UNEXPLAINED, STROKE_DASHED },
	};

	for (size_t i = 0; i < ARRAY_LEN(plots); i++)
		if (i == SERIES_DRIVER ||
		    curve_between(device_curve(device, plots[i].series), 0, UINT64_MAX).high)
			chart.plots[chart.plot_count++] = plots[i];
	return chart;
}

/* Columns start at multiples of their length, or the curve would shimmer as it scrolls. */
static void divide_time(struct field *field, struct window window, int columns)
{
	field->end_ns = window.end_ns;
	field->step_ns = MAX((window.span_ns + columns - 1) / columns, 1);
	field->start_ns =
		((int64_t)(window.end_ns / field->step_ns) + 1 - columns) * (int64_t)field->step_ns;
	if (!window.is_live || window.end_ns < window.span_ns)
		field->start_ns = MAX(field->start_ns, 0);
}

static const struct device *device_of(const struct chart *chart)
{
	return model_device(chart->model, chart->device);
}

/* False outside the run, and where the device did not answer. */
static bool span_of_column(const struct field *field, const struct chart *chart, uint32_t series,
			   int column, struct span *span)
{
	int64_t from_ns = field->start_ns + column * (int64_t)field->step_ns;
	uint64_t to_ns = MIN(from_ns + field->step_ns, field->end_ns + 1);
	const struct device *device =
		chart->earlier && to_ns <= chart->earlier_ns && device_curve(chart->earlier, series)
			? chart->earlier
			: device_of(chart);
	const struct curve *known = device_curve(device, series_name(SERIES_KNOWN, series, 0));

	if (from_ns < 0 || (uint64_t)from_ns > field->end_ns)
		return false;
	*span = curve_between(device_curve(device, series), from_ns, to_ns);
	if (!device_curve_has_gap(device, series, from_ns, to_ns))
		return true;
	/* A gap in part of a long column must not hide what was measured in the rest of it. */
	span->low = span->high;
	return curve_between(known, from_ns, to_ns).high;
}

/* The capacity while that leaves something to see, else a round figure above the curves. */
static int64_t choose_top(const struct chart *chart)
{
	uint64_t from_ns = chart->window.end_ns - MIN(chart->window.end_ns, chart->window.span_ns);
	int64_t highest = 1, top = 4 * KIB;

	for (int i = 0; i < chart->plot_count; i++)
		highest = MAX(highest,
			      curve_between(device_curve(device_of(chart), chart->plots[i].series),
					    from_ns, chart->window.end_ns + 1)
				      .high);
	if (chart->capacity >= highest &&
	    (chart->reaches_capacity || chart->capacity / 8 < highest))
		return chart->capacity;
	while (top < highest && top < INT64_MAX / 4)
		top *= 2;
	return top / 4 * 3 >= highest ? top / 4 * 3 : top;
}

/* From 0 at the bottom. */
static int dot_row(const struct field *field, int64_t value)
{
	int rows = field->rect.height * field->down;

	return (int)CLAMP((double)value / (double)field->top * (rows - 1) + 0.5, 0, rows - 1);
}

static void put_dot(const struct field *field, int column, int row, unsigned ink, char ascii)
{
	static const uint8_t bits[4][2] = {
		{ 0x40, 0x80 }, { 0x04, 0x20 }, { 0x02, 0x10 }, { 0x01, 0x08 }
	};
	int x = field->rect.x + column / field->across,
	    y = field->rect.y + field->rect.height - 1 - row / field->down;
	const struct cell *cell = canvas_cell(field->canvas, x, y);
	uint32_t before;

	if (!cell)
		return;
	before = (cell->character & ~0xffu) == BRAILLE_BLANK ? cell->character : BRAILLE_BLANK;
	/* A cell has one colour. A line that only skims an area leaves it the area's. */
	if (ink != INK_USED && __builtin_popcount(before & 0xff) > 2 &&
	    (cell->ink == INK_USED || cell->ink == INK_USED_FILL))
		ink = cell->ink;
	/* Two lines in one cell take turns. */
	if (before != BRAILLE_BLANK && cell->ink == INK_RESERVED && x % 2)
		ink = INK_RESERVED;
	canvas_set(field->canvas, x, y,
		   field->canvas->is_ascii ? (uint32_t)ascii : before | bits[row % 4][column % 2],
		   ink);
}

/* Darker up to the minimum, and bright for what came and went above it. */
static void draw_area(const struct field *field, const struct plot *plot, int column,
		      struct span span)
{
	int solid = dot_row(field, span.low) / field->down;

	for (int row = 0; span.high > 0 && row <= dot_row(field, span.high); row++)
		put_dot(field, column, row,
			plot->ink == INK_USED && row / field->down < solid ? INK_USED_FILL
									   : plot->ink,
			':');
}

/* A pool that sleeps still counts its blocks. They are an outline, over the memory that is there.
 */
static struct span backed_part(const struct field *field, const struct chart *chart,
			       const struct plot *plot, int column, struct span span)
{
	struct span driver;

	if (plot->series != SERIES_USED || chart->device == DEVICE_HOST || chart->plot_count == 1 ||
	    !span_of_column(field, chart, SERIES_DRIVER, column, &driver) ||
	    driver.high >= span.high)
		return span;
	put_dot(field, column, dot_row(field, span.high), plot->ink, ':');
	return (struct span){ .low = MIN(driver.low, span.low), .high = driver.high };
}

/* Along the maxima, joined to the column before, and down into a dip that neither side shows. */
static void draw_line(const struct field *field, const struct plot *plot, int column,
		      const struct span spans[3])
{
	int before = dot_row(field, spans[0].high), high = dot_row(field, spans[1].high);
	int from = MIN(before + 1, high), to = MAX(before - 1, high);

	if (dot_row(field, spans[1].low) + field->down <
	    dot_row(field, MIN(spans[0].low, spans[2].high)))
		from = dot_row(field, spans[1].low);
	for (int row = from; row <= to; row++)
		if (plot->stroke == STROKE_LINE || field->across == 1 ||
		    (from < to ? row : column) / (plot->stroke == STROKE_DASHED ? 2 : 1) % 2 == 0)
			put_dot(field, column, row, plot->ink, ":+*~"[plot->stroke]);
}

/* A blank would read as zero, which is drawn as nothing. */
static void mark_gap(const struct field *field, const struct plot *plot, int column)
{
	int x = field->rect.x + column / field->across, y = field->rect.y + field->rect.height - 1;
	const struct cell *cell = canvas_cell(field->canvas, x, y);

	if (cell && field->start_ns + column * field->step_ns < field->end_ns &&
	    (cell->character == ' ' || plot->stroke != STROKE_AREA))
		canvas_set(field->canvas, x, y, '?', INK_DIM);
}

static void draw_plot(const struct field *field, const struct chart *chart, const struct plot *plot)
{
	struct span spans[3] = { 0 }; /* the column before, this one, and the one after */
	bool is_first = true, has_begun = false;

	for (int column = 0; column < field->rect.width * field->across; column++) {
		if (!span_of_column(field, chart, plot->series, column, &spans[1])) {
			if (has_begun)
				mark_gap(field, plot, column);
			is_first = true;
			continue;
		}
		/* That all memory goes when the job ends is no dip. */
		if (field->start_ns + (column + 1) * field->step_ns + CURVE_STEP_NS > field->end_ns)
			spans[1].low = spans[1].high;
		if (is_first)
			spans[0] = spans[1];
		if (!span_of_column(field, chart, plot->series, column + 1, &spans[2]))
			spans[2] = spans[1];
		if (spans[1].high > 0 && plot->stroke == STROKE_AREA)
			draw_area(field, plot, column,
				  backed_part(field, chart, plot, column, spans[1]));
		else if (spans[1].high > 0)
			draw_line(field, plot, column, spans);
		spans[0] = spans[1];
		is_first = false;
		has_begun = true;
	}
}

static void draw_value_axis(const struct field *field, struct rect axis, const struct chart *chart)
{
	int most = field->top % 3 ? 4 : 3; /* so that the labels are round */
	int parts = axis.height >= 3 * most	    ? most
		    : axis.height >= 5 && most == 4 ? 2
		    : axis.height >= 7		    ? 3
						    : 1;

	if (chart->capacity > 0 && chart->capacity <= field->top)
		canvas_fill(field->canvas,
			    rect_row(field->rect,
				     field->rect.height - 1 -
					     dot_row(field, chart->capacity) / field->down),
			    U'╌', INK_FAINT);
	if (rect_is_empty(axis))
		return;
	canvas_fill(field->canvas, (struct rect){ axis.x + axis.width - 1, axis.y, 1, axis.height },
		    U'│', INK_FAINT);
	for (int i = 0; i <= parts; i++) {
		int64_t value = field->top / parts * i;
		struct pen pen = pen_at(field->canvas, axis,
					axis.height - 1 - dot_row(field, value) / field->down);

		pen_put_right(&pen, INK_FAINT, "┤");
		pen_put_right(&pen, INK_DIM, format_bytes_short(value).text);
	}
}

static struct figure short_time(uint64_t ns)
{
	static const struct {
		uint64_t ns;
		const char *name;
	} units[] = { { DAY, "d" }, { HOUR, "h" }, { MINUTE, "m" }, { SECOND, "s" } };
	struct figure text = { "0" };
	size_t unit = 0;

	while (unit + 1 < ARRAY_LEN(units) && ns < units[unit].ns)
		unit++;
	if (ns && ns < MINUTE)
		snprintf(text.text, sizeof(text.text), "%gs", (double)ns / SECOND);
	else if (ns % units[unit].ns)
		snprintf(text.text, sizeof(text.text), "%d%s%02d", (int)(ns / units[unit].ns),
			 units[unit].name, (int)(ns % units[unit].ns / units[unit + 1].ns));
	else if (ns)
		snprintf(text.text, sizeof(text.text), "%d%s", (int)(ns / units[unit].ns),
			 units[unit].name);
	return text;
}

/* Times since the job began, as reports and --at have them, set into the lower border. */
static void draw_time_axis(const struct field *field, int y, struct window window)
{
	uint64_t gap_ns = window.span_ns * 10 / MAX(field->rect.width, 1);
	uint64_t tick_ns = gap_ns <= SECOND / 4	  ? SECOND / 4
			   : gap_ns <= SECOND / 2 ? SECOND / 2
						  : zoom_span_ns(zoom_level_for(gap_ns));
	uint64_t at_ns = (MAX(field->start_ns, 0) + tick_ns - 1) / tick_ns * tick_ns;

	if (tick_ns == 40 * SECOND || tick_ns == 40 * MINUTE) {
		tick_ns = tick_ns / 2 * 3;
		at_ns = (at_ns + tick_ns - 1) / tick_ns * tick_ns;
	}
	for (int x; (x = x_of_time(field, at_ns)) >= 0; at_ns += tick_ns) {
		struct pen pen = { field->canvas, x, y, field->rect.x + field->rect.width };
		struct figure label = short_time(at_ns);

		if ((int)strlen(label.text) + 1 > pen_room(&pen))
			break;
		pen_put(&pen, INK_FAINT, "┴");
		pen_put(&pen, INK_DIM, label.text);
	}
}

static void draw_legend(struct pen *pen, const struct chart *chart)
{
	static const char *const samples[2][4] = { { "⣿⣿", "⠂⠂", "⠒⠒", "⠒ " },
						   { "::", "++", "**", "~~" } };
	struct buf span = { 0 };
	int needed = 0;

	pen_printf(pen, (chart->is_selected ? INK_ACCENT : INK_TEXT) | BOLD, " %s ",
		   chart->title ? chart->title : device_name(chart->device).text);
	if (*chart->warning.text)
		pen_printf(pen, INK_WARNING | BOLD, "%s ", chart->warning.text);
	if (chart->is_of_all)
		pen_put(pen, INK_WARNING | BOLD, "all processes ");
	for (int i = 0; i < chart->plot_count; i++)
		needed += chart->plots[i].name ? (int)strlen(chart->plots[i].name) + 4 : 0;
	for (int i = 0; i < chart->plot_count && needed && (i || needed <= pen_room(pen)); i++) {
		pen_put(pen, chart->plots[i].ink,
			samples[pen->canvas->is_ascii][chart->plots[i].stroke]);
		pen_printf(pen, INK_DIM, " %s ", chart->plots[i].name);
	}
	if (chart->window.span_ns < chart->window.end_ns)
		buf_printf(&span,
			   chart->window.end_ns < model_duration_ns(chart->model) ? " %s across "
										  : " last %s ",
			   short_time(chart->window.span_ns).text);
	pen_put_right(pen, INK_DIM, buf_text(&span));
	buf_free(&span);
}

void chart_draw(struct canvas *canvas, struct rect rect, const struct chart *chart)
{
	struct field field = {
		.canvas = canvas,
		.rect = canvas_box(canvas, rect, chart->is_selected ? INK_ACCENT : INK_FAINT,
				   false),
		.across = canvas->is_ascii ? 1 : 2,
		.down = canvas->is_ascii ? 1 : 4,
		.top = choose_top(chart),
	};
	struct rect lanes = rect_take_bottom(&field.rect, lanes_wanted(chart, field.rect.height));
	struct rect axis = rect_take_left(&field.rect, field.rect.width >= 24 ? AXIS_WIDTH : 0);
	struct pen title = pen_at(canvas, rect_inset(rect, 1, 0), 0);

	draw_legend(&title, chart);
	if (rect_is_empty(field.rect))
		return;
	divide_time(&field, chart->window, field.rect.width * field.across);
	draw_value_axis(&field, axis, chart);
	for (int i = 0; i < chart->plot_count; i++)
		draw_plot(&field, chart, &chart->plots[i]);
	draw_timeline(&field, chart, lanes);
	draw_time_axis(&field, rect.y + rect.height - 1, chart->window);
}

void sparkline(struct pen *pen, unsigned ink, const float *values, int count)
{
	float highest = 0, lowest = FLT_MAX, range;

	for (int i = 0; i < count; i++) {
		highest = MAX(highest, values[i]);
		lowest = values[i] > 0 ? MIN(lowest, values[i]) : lowest;
	}
	/* From its own minimum, so that what is steady is a thin line and what moves stands out. */
	range = MAX(highest - lowest, highest / 16);
	/* The full block is left out: rows of it would merge into one another. */
	for (int i = 0; i < count && pen_room(pen) > 0; i++, pen->x++)
		if (values[i] > 0)
			canvas_set(pen->canvas, pen->x, pen->y,
				   U'▁' + (uint32_t)((values[i] - lowest) / range * 5.0f + 0.5f),
				   ink);
}

void sparkline_of_curve(struct pen *pen, unsigned ink, const struct chart *chart, uint32_t series)
{
	int count = MAX(pen_room(pen), 1);
	float *values = xcalloc(count, sizeof(*values));
	struct field field = { 0 };
	struct span span;

	divide_time(&field, chart->window, count);
	for (int i = 0; i < count; i++)
		values[i] = span_of_column(&field, chart, series, i, &span) ? (float)span.high : 0;
	sparkline(pen, ink, values, count);
	free(values);
}
