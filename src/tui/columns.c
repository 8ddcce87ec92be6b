/* The columns of lists whose rows are holders. */
#include "tui/columns.h"

#include <stdio.h>

#include "model/names.h"
#include "tui/views.h"
#include "tui/widgets.h"

static int64_t live_value(const struct cell_of *of)
{
	return of->row->holder.amount.bytes;
}

static void draw_live(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD, live_value(of));
}

const struct column live_column = { "LIVE", BYTES_WIDTH, 0, false, draw_live, live_value };
const struct column total_column = { "TOTAL", BYTES_WIDTH, 0, false, draw_live, live_value };

static void draw_share(const struct cell_of *of, struct pen *pen)
{
	put_bar(pen, ink_of_key(&of->row->holder.key), live_value(of), of->page->total.bytes);
}

const struct column share_column = { "SHARE", 10, 110, true, draw_share };

void put_difference(struct pen *pen, int64_t bytes, const char *suffix)
{
	char text[48];

	snprintf(text, sizeof(text), "%s%s", format_change(bytes).text, suffix);
	pen_put_right(pen,
		      bytes >= KIB    ? INK_WARNING
		      : bytes <= -KIB ? INK_GOOD
				      : INK_FAINT,
		      bytes ? text : "·");
}

static int64_t change_value(const struct cell_of *of)
{
	return of->row->holder.amount.change;
}

void draw_change(const struct cell_of *of, struct pen *pen)
{
	put_difference(pen, change_value(of), "");
}

bool has_baseline(const struct cell_of *of)
{
	return of->ui->baseline.kept.model;
}

const struct column change_column = {
	"CHANGE", 10, 0, false, draw_change, change_value, .applies = has_baseline
};

static const struct leak *leak_of(const struct cell_of *of)
{
	return leaks_at_site(&of->ui->suspects.leaks, of->row->holder.identity);
}

/* A leak is judged over a longer time than the last few seconds, which may show less of it. */
static int64_t growth_value(const struct cell_of *of)
{
	const struct leak *leak = leak_of(of);
	int64_t recent = of->row->holder.amount.growth;

	return leak ? MAX(MAX((int64_t)leak->bytes_per_s, recent), 1) : recent;
}

static void draw_growth(const struct cell_of *of, struct pen *pen)
{
	if (!leak_of(of) || !pen_put_right(pen, INK_WARNING, leak_rate(leak_of(of)).text))
		put_difference(pen, growth_value(of), "/s");
}

static bool is_nested(const struct cell_of *of)
{
	return scope_is_nested(of->page->scope);
}

static bool has_trends(const struct cell_of *of)
{
	const struct scope *scope = &of->page->scope;

	/* None is kept of a pool's segments, and a nested pool's blocks are too brief for one. */
	return of->ui->moment.has_trends && !is_nested(of) &&
	       !((scope->by & (SCOPE_WITH_SEGMENTS | SCOPE_ONLY_SEGMENTS)) &&
		 scope->source == SOURCE_DRIVER);
}

const struct column growth_column = {
	"GROWTH", 11, 64, false, draw_growth, growth_value, .applies = has_trends
};

static int64_t blocks_value(const struct cell_of *of)
{
	return of->row->holder.amount.blocks;
}

void put_number(struct pen *pen, int64_t count)
{
	if (!pen_put_right(pen, INK_DIM, format_count(count).text))
		pen_put_right(pen, INK_DIM, format_count_short(count).text);
}

static void draw_blocks(const struct cell_of *of, struct pen *pen)
{
	put_number(pen, blocks_value(of));
}

const struct column blocks_column = { "BLOCKS", 7, 76, false, draw_blocks, blocks_value };

static int64_t allocs_value(const struct cell_of *of)
{
	return of->row->holder.amount.allocs;
}

static void draw_allocs(const struct cell_of *of, struct pen *pen)
{
	put_number(pen, allocs_value(of));
}

const struct column allocs_column = { "ALLOCATIONS",	   12, 0, false, draw_allocs, allocs_value,
				      .applies = is_nested };

/* How far the last step's maximum is above the first's. */
static int64_t trend_value(const struct cell_of *of)
{
	const float *highs = of->row->holder.amount.highs;

	return (int64_t)CLAMP(highs[TREND_STEPS - 1] - highs[0], -1e18f, 1e18f);
}

static void draw_trend(const struct cell_of *of, struct pen *pen)
{
	sparkline(pen, growth_value(of) >= KIB ? INK_WARNING : INK_FAINT,
		  of->row->holder.amount.highs, TREND_STEPS);
}

const struct column trend_column = { "TREND",	  TREND_STEPS,		80, true, draw_trend,
				     trend_value, .applies = has_trends };

static int64_t device_value(const struct cell_of *of)
{
	return -(int64_t)(uint16_t)(of->row->holder.key.device - 1);
}

static void draw_device(const struct cell_of *of, struct pen *pen)
{
	pen_put(pen, INK_TEXT, device_name(of->row->holder.key.device).text);
}

static bool spans_devices(const struct cell_of *of)
{
	return of->page->scope.device == ANY_DEVICE;
}

const struct column device_column = {
	"DEVICE", 7, 0, true, draw_device, device_value, .applies = spans_devices
};

static void pool_text(const struct cell_of *of, struct buf *out)
{
	buf_puts(out, holder_pool(&of->row->holder).text);
}

static void draw_pool(const struct cell_of *of, struct pen *pen)
{
	put_pool(pen, &of->row->holder);
}

static bool has_long_pools(const struct cell_of *of)
{
	vec_each(device, &of->ui->present->devices)
		for (int source = 0; source < SOURCE_COUNT; source++)
			if (device->usage.sources[source].allocs &&
			    (int)strlen(source_info(source)->id) > pool_column.width)
				return true;
	return false;
}

static bool has_short_pools(const struct cell_of *of)
{
	return !has_long_pools(of);
}

const struct column pool_column = {
	"POOL", 7, 48, true, draw_pool, .text = pool_text, .applies = has_short_pools
};
const struct column wide_pool_column = {
	"POOL", POOL_WIDTH, 48, true, draw_pool, .text = pool_text, .applies = has_long_pools
};

static void where_text(const struct cell_of *of, struct buf *out)
{
	holder_put_line(out, of->ui->model, &of->row->holder);
}

static void draw_where(const struct cell_of *of, struct pen *pen)
{
	if (of->page->view != &leaks_view && leak_of(of))
		pen_put(pen, INK_WARNING | BOLD, "LEAK? ");
	put_holder(of->ui, pen, &of->row->holder);
}

const struct column where_column = { "WHERE", 0, 0, true, draw_where, .text = where_text };
