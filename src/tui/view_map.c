/* Where are the gaps? A pool's segments as rows of blocks, and the sites that pin them. */
#include "model/names.h"
#include "tui/map.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define SLICES_WANTED 16
#define MIN_SLICE_BYTES (2 * MIB)
#define MAX_PINNER_ROWS 4

/* The user's pool, else at an OOM the one that asked, else the first. */
static const struct pool_name *choose_pool(const struct ui *ui)
{
	const struct incident *incident =
		ui->when.kind == WHEN_OOM ? model_incident(ui->present, ui->when.number) : NULL;
	uint32_t asker =
		incident ? model_process(ui->present, incident->first.process)->info.pid : 0;
	const struct pool_name *chosen = NULL;
	int best = -1;

	vec_each(pool, &ui->map.pools.all) {
		uint32_t pid = model_process(ui->model, pool->process)->info.pid;
		int score = 4 * (pid == ui->map.pid && pool->source == ui->map.source) +
			    2 * (pid == asker) +
			    (incident && pool->source == incident->evidence.first.pool);

		chosen = score > best ? pool : chosen;
		best = MAX(best, score);
	}
	return chosen;
}

/* It takes a look at every block, so it is kept for as long as the moment is. */
static void find_gaps(struct ui *ui, struct pool_name pool)
{
	const struct model *model = ui->model;
	const uint64_t parts[] = { (uintptr_t)ui->prints, upkeep_stamp(&ui->upkeep, model),
				   pool.process, pool.device << 8 | pool.source };
	uint64_t stamp = hash_bytes(parts, sizeof(parts)) | 1;

	if (stamp != ui->map.stamp)
		gaps_find(&ui->map.gaps, ui->sites, model, pool);
	ui->map.stamp = stamp;
}

bool map_find(struct ui *ui, struct page *page)
{
	const struct pool_name *pool;

	page->scope = (struct scope){ ui->device, ui->pid };
	gaps_list_pools(&ui->map.pools, ui->model, ui->device, ui->pid);
	pool = choose_pool(ui);
	if (!pool) {
		gaps_free(&ui->map.gaps);
		ui->map.stamp = 0;
		return false;
	}
	ui->map.index = pool - ui->map.pools.all.items;
	find_gaps(ui, *pool);
	page->scope = (struct scope){ ui->device, model_process(ui->model, pool->process)->info.pid,
				      SCOPE_SOURCE, pool->source };
	return true;
}

static const struct pool_segment *segment_of(const struct ui *ui, const struct row *row)
{
	return &ui->map.gaps.carving.segments.items[row->index];
}

/* An expandable segment may be the whole pool, and goes on over as many rows as it needs. */
static void slice_rows(struct ui *ui, struct page *page)
{
	size_t count = page->rows.count;
	struct row *whole = page->rows.items;

	for (ui->map.slice_bytes = MIN_SLICE_BYTES;
	     ui->map.slice_bytes < ui->map.gaps.carving.reserved / SLICES_WANTED;)
		ui->map.slice_bytes *= 2;
	memset(&page->rows, 0, sizeof(page->rows));
	for (size_t i = 0; i < count; i++) {
		const struct pool_segment *segment = segment_of(ui, &whole[i]);
		int64_t width = segment->pieces ? ui->map.slice_bytes : segment->size;

		for (int64_t offset = 0; offset < segment->size; offset += width) {
			struct row *row = vec_add(&page->rows);

			*row = whole[i];
			row->block = (struct block){ segment->start + offset, width };
			row->holder.identity = row->block.addr;
		}
	}
	free(whole);
}

static void update(struct ui *ui, struct page *page)
{
	if (!map_find(ui, page))
		return;
	vec_each(segment, &ui->map.gaps.carving.segments)
		*vec_add(&page->rows) =
			(struct row){ { segment->start, .amount.bytes = segment->size },
				      .index = segment - ui->map.gaps.carving.segments.items };
	sort_rows(ui, page, 0);
	slice_rows(ui, page);
}

static void put_sum(struct pen *pen, unsigned ink, int64_t bytes, const char *words)
{
	struct figure figure = format_bytes(bytes);

	if (!bytes || (int)(strlen(figure.text) + strlen(words)) + 1 > pen_room(pen))
		return;
	pen_printf(pen, INK_TEXT | BOLD, "%s ", figure.text);
	pen_put(pen, ink, words);
	pen_take(pen, 2);
}

bool draw_map_heading(struct ui *ui, const struct page *page, struct canvas *canvas,
		      struct rect *rect)
{
	const struct gaps *gaps = &ui->map.gaps;
	struct buf text = { 0 };
	struct pen pen;

	if (ui->map.pools.all.count && ui->present->processes.count > 2) {
		prose_process(&text, ui->model, gaps->pool.process);
		buf_puts(&text, ": ");
	}
	if (ui->map.pools.all.count)
		buf_printf(&text, "%s %ssegment%s",
			   format_count((int64_t)gaps->carving.segments.count).text,
			   gaps->is_expandable ? "expandable " : "",
			   gaps->carving.segments.count == 1 ? "" : "s");
	if (ui->map.pools.all.count > 1)
		buf_printf(&text, " (pool %zu/%zu)", ui->map.index + 1, ui->map.pools.all.count);
	draw_trail(ui, page, canvas, rect_take_top(rect, 1), buf_text(&text));
	buf_free(&text);
	if (!ui->map.pools.all.count) {
		draw_explanation(canvas, *rect,
				 ui->device == DEVICE_HOST
					 ? "The map is of a caching pool's segments, and the host "
					   "has none. Tab goes to another device."
					 : "No pool holds a segment here at this moment. p goes to "
					   "the peak, and Tab to another device.");
		return false;
	}
	pen = pen_at(canvas, rect_inset(rect_take_top(rect, rect->height > 6), 1, 0), 0);
	put_sum(&pen, INK_USED, gaps->carving.used, "used");
	put_sum(&pen, INK_RESERVED, gaps->carving.reserved - gaps->carving.used, "free");
	put_sum(&pen, INK_ACCENT, gaps->carving.largest_gap, "largest gap ═");
	put_sum(&pen, INK_WARNING, gaps->carving.pinned, "pinned");
	put_sum(&pen, INK_DIM, gaps->carving.idle, "releasable");
	return true;
}

static void draw_pinners(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct rect inside = rect_inset(canvas_box(canvas, rect, INK_FAINT, false), 1, 0);
	struct pen pen = pen_at(canvas, rect_inset(rect, 1, 0), 0);

	pen_printf(&pen, INK_TEXT | BOLD, " What keeps half-empty %s from being released ",
		   ui->map.gaps.is_expandable ? "pieces" : "segments");
	for (int y = 0; y < inside.height; y++) {
		const struct pinner *pinner = &ui->map.gaps.pinners.all.items[y];
		struct pen cell;

		pen = pen_at(canvas, inside, y);
		cell = pen_take(&pen, BYTES_WIDTH - 1);
		put_bytes(&cell, INK_WARNING | BOLD, pinner->pinned);
		cell = pen_take(&pen, 26);
		pen_printf(&cell, INK_DIM, " pinned by %s block%s",
			   format_count(pinner->holder.amount.blocks).text,
			   pinner->holder.amount.blocks == 1 ? "" : "s");
		put_holder(ui, &pen, &pinner->holder);
	}
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	int pinners = (int)MIN(ui->map.gaps.pinners.all.count, MAX_PINNER_ROWS);

	if (!draw_map_heading(ui, page, canvas, &rect))
		return;
	pinners = MIN(pinners, rect.height / 6);
	if (pinners)
		draw_pinners(ui, canvas, rect_take_bottom(&rect, pinners + 2));
	draw_table(ui, page, canvas, rect);
}

struct tile {
	int64_t used, largest_gap;
	bool has_small_block;
	uint32_t ordinal; /* of its last block, by which neighbours get different shades */
};

/* Each cell covers `span` bytes. */
static void fill_tiles(const struct gaps *gaps, const struct pool_segment *segment, uint64_t from,
		       double span, struct tile *tiles, int count)
{
	uint64_t to = from + (uint64_t)(span * count);

	for (struct stretch stretch = { 0 };
	     gaps_next(gaps, segment, &stretch) && stretch.start < to;) {
		double left = (double)(int64_t)(stretch.start - from),
		       right = left + (double)stretch.size;

		for (int i = (int)MAX(left / span, 0); i < count && i * span < right; i++) {
			int64_t part =
				(int64_t)(MIN(right, (i + 1) * span) - MAX(left, i * span) + 0.5);

			if (stretch.block && part) {
				tiles[i].used += part;
				tiles[i].has_small_block |= (double)stretch.size < span;
				tiles[i].ordinal = stretch.blocks_passed;
			} else if (!stretch.block) {
				tiles[i].largest_gap = MAX(tiles[i].largest_gap, stretch.size);
			}
		}
	}
}

/* A block too small for a cell still gets one, since those are the ones to look for. */
static void put_tile(struct pen *pen, const struct tile *tile, double span, bool is_largest,
		     bool is_pinned)
{
	double share = (double)tile->used / span;
	unsigned ink = tile->ordinal % 2 ? INK_USED_FILL : INK_USED;
	uint32_t glyph = pen->canvas->is_ascii ? '#' : U'▆';

	if (share < 0.5 && !tile->has_small_block) {
		glyph = is_largest ? U'═' : U'·';
		ink = is_largest ? INK_ACCENT : INK_FAINT;
	} else if (share < 0.5) {
		glyph = U'╻';
		ink = is_pinned ? INK_WARNING | BOLD : ink;
	} else if (share < 0.95 && tile->has_small_block) {
		glyph = U'▄';
	}
	canvas_set(pen->canvas, pen->x++, pen->y, glyph, ink);
}

static void draw_blocks(const struct cell_of *of, struct pen *pen)
{
	const struct pool_segment *segment = segment_of(of->ui, of->row);
	const struct gaps *gaps = &of->ui->map.gaps;
	int count = pen_room(pen);
	double span = (double)of->row->block.size / MAX(count, 1);
	struct tile *tiles = xcalloc(MAX(count, 1), sizeof(*tiles));

	fill_tiles(gaps, segment, of->row->block.addr, span, tiles, count);
	for (int i = 0; i < count && (tiles[i].used || tiles[i].largest_gap); i++)
		put_tile(pen, &tiles[i], span, tiles[i].largest_gap == gaps->carving.largest_gap,
			 segment->pinned);
	free(tiles);
}

static const struct pool_segment *shown(const struct cell_of *of)
{
	return segment_of(of->ui, of->row);
}

static void put_figure(const struct cell_of *of, struct pen *pen, unsigned ink, int64_t bytes)
{
	if (of->row->block.addr == shown(of)->start)
		put_bytes(pen, ink, bytes);
}

static int64_t free_value(const struct cell_of *of)
{
	return shown(of)->size - shown(of)->used;
}

static void draw_free(const struct cell_of *of, struct pen *pen)
{
	put_figure(of, pen, INK_TEXT | BOLD, free_value(of));
}

static int64_t size_value(const struct cell_of *of)
{
	return shown(of)->size;
}

static void draw_size(const struct cell_of *of, struct pen *pen)
{
	if (of->row->block.addr == shown(of)->start)
		put_bytes(pen, INK_TEXT, size_value(of));
	else
		pen_put_right(
			pen, INK_FAINT,
			format_change((int64_t)(of->row->block.addr - shown(of)->start)).text);
}

static int64_t gap_value(const struct cell_of *of)
{
	return shown(of)->largest_gap;
}

static void draw_gap(const struct cell_of *of, struct pen *pen)
{
	put_figure(of, pen, INK_TEXT, gap_value(of));
}

static int64_t count_value(const struct cell_of *of)
{
	return shown(of)->block_count;
}

static void draw_count(const struct cell_of *of, struct pen *pen)
{
	if (of->row->block.addr == shown(of)->start)
		pen_put_right(pen, INK_DIM, format_count(count_value(of)).text);
}

static void open_segment(struct ui *ui, int key)
{
	struct block slice = ui_row(ui)->block;
	char *crumb = xasprintf("0x%012llx", (unsigned long long)slice.addr);

	(void)key;
	ui->map.pid = ui_page(ui)->scope.pid;
	ui->map.source = ui_page(ui)->scope.source;
	ui_open(ui, &segment_view, crumb)->slice = slice;
	free(crumb);
}

static bool has_several(const struct ui *ui)
{
	return ui->map.pools.all.count > 1;
}

static void next_pool(struct ui *ui, int key)
{
	const struct pool_name *pool =
		&ui->map.pools.all.items[(ui->map.index + 1) % ui->map.pools.all.count];

	(void)key;
	ui->map.pid = model_process(ui->model, pool->process)->info.pid;
	ui->map.source = pool->source;
	ui_page(ui)->selected = ui_page(ui)->list.cursor = 0;
	ui->is_stale = true;
}

static void next_form(struct ui *ui, int key)
{
	(void)key;
	ui_reform(ui, ui_page(ui)->view == &map_view ? &pinners_view : &map_view);
}

const struct binding map_tab_bindings[] = {
	{ { 'v', 'V' }, "v", "view", "take turns: segments, the sites that pin them", next_form },
	{ { 'o' },
	  "o",
	  "pool",
	  "go to the device's next pool, of any process",
	  next_pool,
	  has_several },
	{ { PRESS_TAB, PRESS_BACK_TAB },
	  "tab",
	  "device",
	  "go to the next device",
	  act_step_device },
	{ { 0 } },
};

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "blocks",
	  "list the row's blocks and gaps",
	  open_segment,
	  ui_has_row },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&(const struct column){ "FREE", BYTES_WIDTH, 0, false, draw_free, free_value },
	&(const struct column){ "SIZE", BYTES_WIDTH, 0, false, draw_size, size_value },
	&(const struct column){ "TOP GAP", BYTES_WIDTH, 70, false, draw_gap, gap_value },
	&(const struct column){ "BLOCKS", 7, 100, false, draw_count, count_value },
	&(const struct column){ "FROM ITS START TO ITS END", 0, 0, true, draw_blocks },
	NULL,
};

const struct view map_view = { "Map",
			       update,
			       draw,
			       columns,
			       { bindings, map_tab_bindings, sort_bindings, list_bindings },
			       .blocks_at = ui_cursor_ns,
			       .is_of_blocks = true };
