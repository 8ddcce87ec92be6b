/* One row of the map as a list of its blocks and gaps, and the list of sites that pin segments. */
#include "tui/map.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define MAX_ROWS 20000

static void add_stretch(struct ui *ui, struct page *page, const struct stretch *stretch)
{
	struct row *row;

	if (page->rows.count >= MAX_ROWS) {
		page->left_out++;
		return;
	}
	row = vec_add(&page->rows);
	row->block =
		stretch->block ? *stretch->block : (struct block){ stretch->start, stretch->size };
	row->holder.identity = stretch->start;
	row->holder.amount = (struct amount){ row->block.size, !!stretch->block };
	if (!stretch->block)
		return;
	row->holder.key = ui->model->tallies.all.items[row->block.tally].key;
	row->holder.site = site_of(ui->sites, &ui->model->defs, row->holder.key.stack);
	amount_add(&page->total, &row->holder.amount);
}

static void update_segment(struct ui *ui, struct page *page)
{
	const struct gaps *gaps = &ui->map.gaps;
	uint64_t from = page->slice.addr, to = from + page->slice.size;

	if (!map_find(ui, page) || page->scope.pid != ui->map.pid)
		return;
	vec_each(segment, &gaps->carving.segments)
		for (struct stretch stretch = { 0 }; segment->start + segment->size > from &&
						     gaps_next(gaps, segment, &stretch) &&
						     stretch.start < to;)
			if (stretch.start + stretch.size > from)
				add_stretch(ui, page, &stretch);
	sort_rows(ui, page, 0);
}

static void draw_segment(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_left_out(page, canvas, &rect, "");
	draw_total(ui, page, canvas, rect_take_top(&rect, 1));
	if (page->rows.count)
		draw_table(ui, page, canvas, rect);
	else
		draw_explanation(canvas, rect, "The pool has no memory there at this moment.");
}

static bool is_block(const struct row *row)
{
	return row && row->holder.amount.blocks;
}

static int64_t address_value(const struct cell_of *of)
{
	return -(int64_t)(of->row->block.addr >> 1);
}

static void draw_address(const struct cell_of *of, struct pen *pen)
{
	pen_printf(pen, INK_DIM, "0x%012llx", (unsigned long long)of->row->block.addr);
}

static int64_t size_value(const struct cell_of *of)
{
	return of->row->block.size;
}

static void draw_size(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, is_block(of->row) ? INK_TEXT | BOLD : INK_DIM, size_value(of));
}

static int64_t age_value(const struct cell_of *of)
{
	return is_block(of->row) ? (int64_t)(of->ui->model->time_ns - of->row->block.time_ns) : -1;
}

static void draw_age(const struct cell_of *of, struct pen *pen)
{
	if (is_block(of->row))
		pen_put_right(pen, INK_TEXT, format_duration(age_value(of)).text);
}

static void draw_whose(const struct cell_of *of, struct pen *pen)
{
	if (is_block(of->row))
		put_holder(of->ui, pen, &of->row->holder);
	else if (size_value(of) == of->ui->map.gaps.carving.largest_gap)
		pen_put(pen, INK_ACCENT, "free: no gap of the pool is larger");
	else
		pen_put(pen, INK_DIM, "free");
}

static bool is_on_block(const struct ui *ui)
{
	return is_block(ui_row(ui));
}

static void open_block(struct ui *ui, int key)
{
	(void)key;
	open_stack_of(ui, ui_row(ui)->holder.key);
}

static const struct binding segment_bindings[] = {
	{ { PRESS_ENTER }, "enter", "frames", "open the block's stack", open_block, is_on_block },
	{ { 0 } },
};

static const struct column *const segment_columns[] = {
	&(const struct column){ "ADDRESS", 14, 0, true, draw_address, address_value,
				.rises = true },
	&(const struct column){ "SIZE", BYTES_WIDTH, 0, false, draw_size, size_value },
	&(const struct column){ "AGE", 8, 60, false, draw_age, age_value },
	&(const struct column){ "WHERE", 0, 0, true, draw_whose },
	NULL,
};

const struct view segment_view = { "Segment",
				   update_segment,
				   draw_segment,
				   segment_columns,
				   { segment_bindings, sort_bindings, list_bindings },
				   .blocks_at = ui_cursor_ns,
				   .is_of_blocks = true };

static void update_pinners(struct ui *ui, struct page *page)
{
	if (!map_find(ui, page))
		return;
	vec_each(pinner, &ui->map.gaps.pinners.all)
		add_site_row(ui, page, &pinner->holder, pinner - ui->map.gaps.pinners.all.items);
	sort_rows(ui, page, 0);
}

static void draw_pinners(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	if (!draw_map_heading(ui, page, canvas, &rect))
		return;
	if (!ui_row(ui)) {
		draw_explanation(canvas, rect,
				 ui->filter.text.len ? why_no_stacks(ui)
						     : "Nothing is pinned: every segment or piece "
						       "is empty, or more than half full.");
		return;
	}
	draw_source_below(ui, canvas, &rect, page->most_rows + 2, ui_row(ui)->holder.site.frame);
	draw_table(ui, page, canvas, rect);
}

static int64_t pinned_value(const struct cell_of *of)
{
	return of->ui->map.gaps.pinners.all.items[of->row->index].pinned;
}

static void draw_pinned(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_WARNING | BOLD, pinned_value(of));
}

static int64_t segments_value(const struct cell_of *of)
{
	return of->ui->map.gaps.pinners.all.items[of->row->index].segments;
}

static void draw_segments(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_TEXT, format_count(segments_value(of)).text);
}

static bool is_in_pieces(const struct cell_of *of)
{
	return of->ui->map.gaps.is_expandable;
}

static bool is_in_segments(const struct cell_of *of)
{
	return !is_in_pieces(of);
}

static const struct column *const pinner_columns[] = {
	&(const struct column){ "PINNED", BYTES_WIDTH, 0, false, draw_pinned, pinned_value },
	&(const struct column){ "SEGMENTS", 9, 50, false, draw_segments, segments_value,
				.applies = is_in_segments },
	&(const struct column){ "PIECES", 9, 50, false, draw_segments, segments_value,
				.applies = is_in_pieces },
	&blocks_column,
	&total_column,
	&where_column,
	NULL,
};

const struct view pinners_view = { "Pinning sites",
				   update_pinners,
				   draw_pinners,
				   pinner_columns,
				   { site_bindings, map_tab_bindings, table_bindings },
				   .blocks_at = ui_cursor_ns,
				   .is_of_blocks = true };
