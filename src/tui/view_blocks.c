/* The live blocks of one stack. */
#include <inttypes.h>
#include <stdio.h>

#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

/* A million blocks cannot be sorted four times a second, and nobody scrolls past this many. */
#define MAX_ROWS 5000

struct gathering {
	struct ui *ui;
	struct page *page;
	const struct column *column;
	/* By a tally's id where the blocks are: its id in the model that is shown, plus one. 0 if
	 * its blocks are not listed. */
	VEC(uint32_t) aliases;
	bool is_full;
	int64_t worst; /* of the rows that are kept, once it is */
};

static void keep_best(struct gathering *gathering)
{
	struct page *page = gathering->page;

	sort_rows(gathering->ui, page, 0);
	if (page->rows.count <= MAX_ROWS)
		return;
	page->left_out += page->rows.count - MAX_ROWS;
	page->rows.count = MAX_ROWS;
	gathering->worst = page->rows.items[MAX_ROWS - 1].sort_value;
	gathering->is_full = true;
}

static void gather(const struct block *block, void *context)
{
	struct gathering *gathering = context;
	struct page *page = gathering->page;
	struct row row;
	int64_t value;

	if (block->tally >= gathering->aliases.count || !gathering->aliases.items[block->tally])
		return;
	row.block = *block;
	row.block.tally = gathering->aliases.items[block->tally] - 1;
	value = gathering->column->value(&(struct cell_of){ gathering->ui, page, &row });
	if (gathering->is_full &&
	    (page->is_reversed ? value >= gathering->worst : value <= gathering->worst)) {
		page->left_out++;
		return;
	}
	*vec_add(&page->rows) =
		(struct row){ .holder.identity = block->addr ^ (uint64_t)block->tid << 44,
			      .block = row.block };
	if (page->rows.count == 2 * MAX_ROWS)
		keep_best(gathering);
}

static void add_alias(struct gathering *gathering, uint32_t there, uint32_t here)
{
	vec_resize(&gathering->aliases, MAX(gathering->aliases.count, there + (size_t)1));
	gathering->aliases.items[there] = here + 1;
}

static void gather_all(struct gathering *gathering, const struct model *model)
{
	vec_each(process, &model->processes)
		if (process > model->processes.items)
			process_each_block(process, gather, gathering);
}

/* A peak keeps only totals. Its blocks are the recording's of that time, if they add up to them. */
static void gather_from_recording(struct gathering *gathering)
{
	struct ui *ui = gathering->ui;
	uint64_t time_ns = ui->moment.time_ns;
	bool looks_before = ui->cursor.has_asked && ui->cursor.asked_ns + 1 == time_ns;
	const struct model *past = cursor_seek(ui, time_ns - looks_before);
	struct table wanted = TABLE_OF(struct printed_tally);
	int64_t bytes = 0, blocks = 0;

	if (!past)
		return;
	vec_each(share, &ui->shares.all) {
		const struct holding *holding = moment_find(&ui->moment, share->tally);
		struct printed_tally *entry = table_add(
			&wanted, print_of_tally(ui->prints, ui->model, share->tally), NULL);

		entry->id = share->tally;
		bytes += holding ? holding->value.bytes : 0;
		blocks += holding ? holding->value.blocks : 0;
	}
	for (uint32_t id = 0; id < past->tallies.all.count; id++) {
		const struct printed_tally *entry =
			table_find(&wanted, print_of_tally(&ui->past_prints, past, id));

		if (!entry)
			continue;
		add_alias(gathering, id, entry->id);
		bytes -= past->tallies.all.items[id].value.bytes;
		blocks -= past->tallies.all.items[id].value.blocks;
	}
	if (!bytes && !blocks)
		gather_all(gathering, past);
	else if (time_ns) /* a peak may be known only from the event that ends it */
		cursor_seek(ui, time_ns - 1);
	table_clear(&wanted);
}

static void update(struct ui *ui, struct page *page)
{
	struct gathering gathering = { ui, page, sorting_column(ui, page) };
	bool is_whole_model = ui->model != ui->present || ui->cursor.kept.kind == WHEN_NOW;

	page_find_shares(ui, page);
	vec_each(share, &ui->shares.all)
		add_alias(&gathering, share->tally, share->tally);
	vec_each(block, &ui->moment.blocks)
		gather(block, &gathering);
	if (is_whole_model) {
		gather_all(&gathering, ui->model);
	} else if (!page->rows.count && page->total.blocks && !ui->cursor.is_adrift) {
		gathering.aliases.count = 0;
		gather_from_recording(&gathering);
	}
	keep_best(&gathering);
	vec_free(&gathering.aliases);
}

static void explain_absence(struct ui *ui, struct canvas *canvas, struct rect rect)
{
	struct buf text = { 0 };

	if (ui->cursor.is_waiting)
		buf_puts(&text, "Reading the blocks from the recording…");
	else
		buf_printf(&text, "Only totals are kept of this moment: %s",
			   ui->cursor.found.why
				   ? ui->cursor.found.why
				   : "the recording's blocks of that time are those of just "
				     "before or after it. Left and Right go there.");
	draw_explanation(canvas, rect, buf_text(&text));
	buf_free(&text);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_left_out(page, canvas, &rect, "Sort another way to see them.");
	if (page->rows.count || !page->total.blocks) {
		draw_table_page(ui, page, canvas, rect);
		return;
	}
	draw_trail(ui, page, canvas, rect_take_top(&rect, 1), "");
	explain_absence(ui, canvas, rect);
}

static int64_t size_value(const struct cell_of *of)
{
	return of->row->block.size;
}

static void draw_size(const struct cell_of *of, struct pen *pen)
{
	put_bytes(pen, INK_TEXT | BOLD, size_value(of));
}

static void draw_exact_size(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_DIM, format_count(size_value(of)).text);
}

static int64_t age_value(const struct cell_of *of)
{
	return (int64_t)(of->ui->moment.time_ns -
			 MIN(of->row->block.time_ns, of->ui->moment.time_ns));
}

static void draw_age(const struct cell_of *of, struct pen *pen)
{
	pen_put_right(pen, INK_TEXT, format_duration(age_value(of)).text);
}

static int64_t pid_value(const struct cell_of *of)
{
	const struct model *model = of->ui->model;
	const struct process *process =
		model_process(model, model->tallies.all.items[of->row->block.tally].key.process);

	return process ? process->info.pid : 0;
}

static int64_t thread_value(const struct cell_of *of)
{
	return of->row->block.tid;
}

static void put_id(struct pen *pen, int64_t id)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, id);
	pen_put_right(pen, INK_TEXT, text);
}

static void draw_pid(const struct cell_of *of, struct pen *pen)
{
	put_id(pen, pid_value(of));
}

static void draw_thread(const struct cell_of *of, struct pen *pen)
{
	put_id(pen, thread_value(of));
}

static int64_t address_value(const struct cell_of *of)
{
	return (int64_t)of->row->block.addr;
}

static void draw_address(const struct cell_of *of, struct pen *pen)
{
	pen_printf(pen, INK_DIM, "0x%012" PRIx64, of->row->block.addr);
}

static const struct column *const columns[] = {
	&(const struct column){ "SIZE", BYTES_WIDTH, 0, false, draw_size, size_value },
	&(const struct column){ "BYTES", 15, 76, false, draw_exact_size },
	&(const struct column){ "AGE", 9, 0, false, draw_age, age_value },
	&(const struct column){ "PID", 8, 58, false, draw_pid, pid_value },
	&(const struct column){ "THREAD", 8, 0, false, draw_thread, thread_value },
	&(const struct column){ "ADDRESS", 0, 0, true, draw_address, address_value },
	NULL,
};

static void open_block(struct ui *ui, int key)
{
	(void)key;
	open_life(ui, pid_value(&(struct cell_of){ ui, ui_page(ui), ui_row(ui) }),
		  &ui_row(ui)->block);
}

static void open_freed(struct ui *ui, int key)
{
	(void)key;
	ui_open(ui, &stack_lives_view, "");
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "life",
	  "show which operators made and used the block, under --ops",
	  open_block,
	  ui_has_row },
	{ { 'f' }, "f", "freed too", "list the stack's freed blocks too", open_freed, ui_has_ops },
	{ { 0 } },
};

const struct view blocks_view = {
	"Blocks", update, draw, columns, { bindings, table_bindings }, .is_of_blocks = true
};
