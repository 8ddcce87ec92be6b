/* A device's curves over the whole run. The drawing stretches, and its labels do not. */
#include <inttypes.h>

#include "export/html_page.h"
#include "export/series_title.h"
#include "model/names.h"

#define MOST_COLUMNS 500
#define HEIGHT 1000
#define MOST_Y_TICKS 5
#define MOST_X_TICKS 6

struct chart {
	struct page *page;
	const struct device *device;
	uint64_t length_ns, column_ns;
	int64_t top;
};

static const char *const series_classes[MAIN_SERIES_COUNT] = { "used", "reserved", "driver" };

static double x_percent(const struct chart *chart, uint64_t time_ns)
{
	return 100.0 * (double)MIN(time_ns, chart->length_ns) / (double)chart->length_ns;
}

static double y_percent(const struct chart *chart, int64_t bytes)
{
	return 100.0 * (double)CLAMP(bytes, 0, chart->top) / (double)chart->top;
}

static struct span column(const struct chart *chart, uint32_t series, uint64_t at_ns)
{
	return curve_between(device_curve(chart->device, series), at_ns, at_ns + chart->column_ns);
}

static int64_t highest(const struct chart *chart, uint32_t series)
{
	return curve_between(device_curve(chart->device, series), 0, UINT64_MAX).high;
}

/* The highs as a staircase, or the lows. */
static void put_area(const struct chart *chart, uint32_t series, bool is_low)
{
	struct buf *out = chart->page->out;
	int last = HEIGHT;

	buf_printf(out, "<path class=\"%s%s\" d=\"M0 %d", series_classes[series],
		   is_low ? " low" : "", HEIGHT);
	for (uint64_t at = 0; at < chart->length_ns; at += chart->column_ns) {
		struct span span = column(chart, series, at);
		int y = HEIGHT -
			(int)(y_percent(chart, is_low ? span.low : span.high) * HEIGHT / 100);

		if (y != last)
			buf_printf(out, "H%.2fV%d", x_percent(chart, at), y);
		last = y;
	}
	buf_printf(out, "H100V%d\"/>\n", HEIGHT);
}

/* The lowest in front. Only on the host, and in a pool's sleep, is that not always "used". */
static void put_areas(const struct chart *chart)
{
	bool is_drawn[MAIN_SERIES_COUNT] = { 0 };

	for (int i = 0; i < MAIN_SERIES_COUNT; i++) {
		uint32_t next = 0;

		for (uint32_t series = 0; series < MAIN_SERIES_COUNT; series++)
			if (is_drawn[next] ||
			    (!is_drawn[series] && highest(chart, series) >= highest(chart, next)))
				next = series;
		is_drawn[next] = true;
		if (highest(chart, next))
			put_area(chart, next, false);
		if (highest(chart, next) && next == SERIES_USED)
			put_area(chart, next, true);
	}
}

static void put_legend(const struct chart *chart, int64_t capacity)
{
	struct page *page = chart->page;

	buf_puts(page->out, "<p class=legend>");
	for (uint32_t series = 0; series < MAIN_SERIES_COUNT; series++) {
		if (!highest(chart, series))
			continue;
		buf_printf(page->out, "<span class=%s data-highs=\"", series_classes[series]);
		for (uint64_t at = 0; at < chart->length_ns; at += chart->column_ns)
			buf_printf(page->out, "%s%" PRId64, at ? " " : "",
				   column(chart, series, at).high);
		series_put_title(&page->line, page->report->model, chart->device->usage.device,
				 series);
		html_put_line(page, "\"><i></i>", "");
		buf_printf(page->out, " <b>%s</b></span>\n",
			   format_bytes(highest(chart, series)).text);
	}
	buf_printf(page->out, "<span class=\"dim when\">at their highest%s</span>",
		   page->report->pid ? ", of all processes" : "");
	if (capacity != UNKNOWN && capacity > chart->top)
		buf_printf(page->out, "<span class=dim>capacity %s</span>",
			   format_bytes(capacity).text);
	buf_puts(page->out, "</p>\n");
}

static void put_axes(const struct chart *chart)
{
	static const unsigned seconds[] = { 1,	 2,   5,    10,	  20,	30,    60,    120,
					    300, 600, 1800, 3600, 7200, 21600, 43200, 86400 };
	struct buf *out = chart->page->out;
	uint64_t step_ns = SECOND / 100;
	int64_t step = 1;

	while (chart->top / step >= MOST_Y_TICKS)
		step *= 2;
	for (int64_t i = 0; i <= chart->top / step; i++)
		buf_printf(out, "<span class=y style=\"bottom:%.2f%%\"><span>%s</span></span>",
			   y_percent(chart, i * step), format_bytes_short(i * step).text);
	for (size_t i = 0; chart->length_ns / step_ns >= MOST_X_TICKS;) {
		if (step_ns < SECOND / 2)
			step_ns *= step_ns == SECOND / 100 || step_ns == SECOND / 10 ? 5 : 2;
		else
			step_ns = i < ARRAY_LEN(seconds) ? seconds[i++] * SECOND : step_ns * 2;
	}
	for (uint64_t i = 0; i <= chart->length_ns / step_ns; i++) {
		buf_printf(out, "<span class=x style=\"left:%.2f%%\">",
			   x_percent(chart, i * step_ns));
		if (step_ns < 60 * SECOND)
			buf_printf(out, "%g s</span>", (double)(i * step_ns) / SECOND);
		else
			buf_printf(out, "%s</span>", format_clock(i * step_ns).text);
	}
}

static void put_landmarks(const struct chart *chart, int64_t capacity)
{
	const struct report *report = chart->page->report;
	double instant = x_percent(chart, report->when.time_ns);
	struct page *page = chart->page;
	char *when = when_describe(report->when);

	if (capacity != UNKNOWN && capacity <= chart->top)
		buf_printf(page->out,
			   "<span class=capacity style=\"bottom:%.2f%%\">capacity %s</span>",
			   y_percent(chart, capacity), format_bytes(capacity).text);
	buf_printf(page->out, "<span class=\"instant%s\" style=\"left:%.2f%%\">",
		   instant > 50 ? " late" : "", instant);
	html_put(page, "<span>", when, "</span></span>");
	free(when);
	vec_each(incident, &report->model->incidents)
		if (incident->first.device == chart->device->usage.device)
			buf_printf(page->out,
				   "<span class=\"oom%s\" style=\"left:%.2f%%\" title=\"OOM %u%s\">"
				   "</span>",
				   incident->verdict == VERDICT_RECOVERED ? " cured" : "",
				   x_percent(chart, incident->first.time_ns), incident->number,
				   incident->verdict == VERDICT_RECOVERED ? ", cured by a retry"
									  : "");
}

void html_put_chart(struct page *page, const struct ledger *ledger)
{
	const struct model *model = page->report->model;
	struct chart chart = { page, model_device(model, ledger->device),
			       CLAMP(model_duration_ns(model), CURVE_STEP_NS, UINT64_MAX / 4) };
	int64_t capacity = ledger->device == DEVICE_HOST ? UNKNOWN : ledger->capacity;

	for (uint32_t series = 0; chart.device && series < MAIN_SERIES_COUNT; series++)
		chart.top = MAX(chart.top, MIN(highest(&chart, series), INT64_MAX / 4));
	if (!chart.top)
		return;
	/* A job that is small on its device would be a flat line under the capacity. */
	if (capacity != UNKNOWN && chart.top > capacity / 4)
		chart.top = MAX(chart.top, capacity);
	else
		chart.top += chart.top / 10;
	chart.column_ns = (chart.length_ns / MOST_COLUMNS / CURVE_STEP_NS + 1) * CURVE_STEP_NS;
	buf_printf(page->out, "<figure class=chart data-length=%g data-column=%g>",
		   (double)chart.length_ns / SECOND, (double)chart.column_ns / SECOND);
	put_legend(&chart, capacity);
	buf_printf(page->out,
		   "<div class=plot><svg viewBox=\"0 0 100 %d\" preserveAspectRatio=none role=img "
		   "aria-label=\"Memory of %s over time\">\n",
		   HEIGHT, device_name(ledger->device).text);
	put_areas(&chart);
	buf_puts(page->out, "</svg>");
	put_axes(&chart);
	put_landmarks(&chart, capacity);
	buf_puts(page->out, "</div></figure>\n");
}
