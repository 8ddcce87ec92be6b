/* Operators and kernels over the whole run, and the moment's memory by operator. */
#include "analysis/waste_words.h"
#include "tui/op_views.h"
#include "tui/views.h"
#include "tui/widgets.h"

static void add_row(struct ui *ui, struct page *page, uint64_t key, uint32_t name, size_t index)
{
	if (strcasestr(op_name(ui->model, name), buf_text(&ui->filter.text)))
		*vec_add(&page->rows) = (struct row){ { key }, .index = index };
}

static void update(struct ui *ui, struct page *page)
{
	struct op_lists *lists = &ui->ops.lists;

	page->scope.device = ANY_DEVICE;
	op_lists_find(lists, ui->model);
	if (page->view == &operators_view)
		vec_each(stats, &lists->operators)
			add_row(ui, page, stats->key, stats->name, stats - lists->operators.items);
	else
		vec_each(kernel, &lists->kernels)
			add_row(ui, page, kernel->key, kernel->name, kernel - lists->kernels.items);
	sort_rows(ui, page, 0);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	draw_forms(ui, page, canvas, &rect, ui->pid ? "of all processes" : "");
	if (ui_row(ui))
		draw_table(ui, page, canvas, rect);
	else
		draw_explanation(canvas, rect,
				 ui->filter.text.len
					 ? "No name has that in it. Escape clears the filter."
					 : "None has run yet. With --steps or --paused, they are "
					   "counted only while stacks are captured.");
}

static const struct op_stats *operator_of(const struct ui *ui, const struct row *row)
{
	return &ui->ops.lists.operators.items[row->index];
}

static const struct kernel_stats *kernel_of(const struct cell_of *of)
{
	return &of->ui->ops.lists.kernels.items[of->row->index];
}

static void put_bytes_if_any(struct pen *pen, int64_t bytes)
{
	if (bytes)
		put_bytes(pen, INK_TEXT, bytes);
	else
		pen_put_right(pen, INK_FAINT, "·");
}

static void put_time(struct pen *pen, int64_t ns)
{
	pen_put_right(pen, ns == UNKNOWN ? INK_FAINT : INK_TEXT,
		      ns == UNKNOWN ? "?" : format_span(ns).text);
}

/* A column that shows one figure, and sorts by it. */
#define FIGURE_COLUMN(name, title, width, from_width, put, figure, ...)                            \
	static int64_t name##_value(const struct cell_of *of)                                      \
	{                                                                                          \
		return (int64_t)(figure);                                                          \
	}                                                                                          \
	static void draw_##name(const struct cell_of *of, struct pen *pen)                         \
	{                                                                                          \
		put(pen, name##_value(of));                                                        \
	}                                                                                          \
	static const struct column name##_column = { title,	  width,	from_width, false, \
						     draw_##name, name##_value, __VA_ARGS__ }

#define OPERATOR operator_of(of->ui, of->row)
#define TIMED(field) (kernel_of(of)->runs ? (int64_t)kernel_of(of)->field : UNKNOWN)

static bool has_workspaces(const struct cell_of *of)
{
	vec_each(stats, &of->ui->ops.lists.operators)
		if (stats->workspace)
			return true;
	return false;
}

static bool has_launches(const struct cell_of *of)
{
	vec_each(stats, &of->ui->ops.lists.operators)
		if (stats->launches)
			return true;
	return false;
}

static bool has_times(const struct cell_of *of)
{
	return of->ui->ops.lists.kernels.count && of->ui->ops.lists.kernels.items[0].runs;
}

FIGURE_COLUMN(allocated, "ALLOCATED", 10, 0, put_bytes_if_any, OPERATOR->allocated);
FIGURE_COLUMN(rise, "AT ONCE", BYTES_WIDTH, 50, put_bytes_if_any, OPERATOR->rise);
FIGURE_COLUMN(calls, "CALLS", 7, 0, put_number, OPERATOR->calls);
FIGURE_COLUMN(host_time, "TIME", 8, 66, put_time, OPERATOR->total_ns);
FIGURE_COLUMN(longest_call, "LONGEST", 8, 120, put_time, OPERATOR->longest_ns);
FIGURE_COLUMN(kernels, "KERNELS", 8, 100, put_number, OPERATOR->launches, .applies = has_launches);
FIGURE_COLUMN(workspace, "WORKSPACE", 10, 70, put_bytes_if_any, OPERATOR->workspace,
	      .applies = has_workspaces);
FIGURE_COLUMN(run_time, "TIME", 8, 0, put_time, TIMED(total_ns), .applies = has_times);
FIGURE_COLUMN(longest_run, "LONGEST", 8, 66, put_time, TIMED(longest_ns), .applies = has_times);
FIGURE_COLUMN(launches, "LAUNCHES", 9, 0, put_number, kernel_of(of)->launches);

static void operator_text(const struct cell_of *of, struct buf *out)
{
	buf_puts(out, op_name(of->ui->model, OPERATOR->name));
}

static void draw_operator(const struct cell_of *of, struct pen *pen)
{
	char *name = xasprintf("%s%s", op_name(of->ui->model, OPERATOR->name),
			       op_kind_suffix(OPERATOR->kind));

	put_operator_at(of->ui, pen, name, OPERATOR->stack);
	free(name);
}

static void kernel_text(const struct cell_of *of, struct buf *out)
{
	buf_puts(out, op_name(of->ui->model, kernel_of(of)->name));
}

static void draw_kernel(const struct cell_of *of, struct pen *pen)
{
	pen_put(pen, INK_NATIVE | BOLD, op_name(of->ui->model, kernel_of(of)->name));
	if (kernel_of(of)->launcher && pen_room(pen) > 12)
		pen_printf(pen, INK_DIM, "  from %s",
			   model_string(of->ui->model, kernel_of(of)->launcher));
}

static void draw_streams(const struct cell_of *of, struct pen *pen)
{
	uint32_t count = kernel_of(of)->stream_count;
	struct buf text = { 0 };

	kernel_put_streams(&text, kernel_of(of));
	if (text_width(pen->canvas, buf_text(&text)) <= pen_room(pen) || count < 2)
		pen_put(pen, INK_DIM, buf_text(&text));
	else
		pen_printf(pen, INK_DIM, "%u%s streams", count, count > MAX_STREAMS ? "+" : "");
	buf_free(&text);
}

static void open_operator(struct ui *ui, int key)
{
	uint32_t name = operator_of(ui, ui_row(ui))->name;

	(void)key;
	ui_open(ui, &operator_lives_view, op_name(ui->model, name))->subject =
		print_of_operator(ui->model, name);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "blocks",
	  "list the blocks that it made, the freed ones too",
	  open_operator,
	  ui_has_row },
	{ { 0 } },
};

static const struct column *const operator_columns[] = {
	&allocated_column,
	&rise_column,
	&calls_column,
	&host_time_column,
	&longest_call_column,
	&kernels_column,
	&workspace_column,
	&(const struct column){ "OPERATOR", 0, 0, true, draw_operator, .text = operator_text },
	NULL,
};

static const struct column *const kernel_columns[] = {
	&run_time_column,
	&longest_run_column,
	&launches_column,
	&(const struct column){ "STREAM", 16, 56, true, draw_streams },
	&(const struct column){ "KERNEL", 0, 0, true, draw_kernel, .text = kernel_text },
	NULL,
};

const struct view operators_view = { "Operators",
				     update,
				     draw,
				     operator_columns,
				     { bindings, steps_tab_bindings, table_bindings },
				     true };
const struct view kernels_view = {
	"Kernels", update, draw, kernel_columns, { steps_tab_bindings, table_bindings }, true
};

static void update_holders(struct ui *ui, struct page *page)
{
	page_find_shares(ui, page);
	shares_drop_files(&ui->shares);
	holders_sum(&ui->holders, ui->sites, &ui->model->defs, &ui->shares, operator_identity);
	vec_each(holder, &ui->holders.all)
		vec_add(&page->rows)->holder = *holder;
	sort_rows(ui, page, 0);
}

static void holder_text(const struct cell_of *of, struct buf *out)
{
	stack_put_operator(out, of->ui->sites, &of->ui->model->defs, &of->row->holder.key);
}

static void draw_holder(const struct cell_of *of, struct pen *pen)
{
	struct buf name = { 0 };

	holder_text(of, &name);
	put_operator_at(of->ui, pen, name.len ? buf_text(&name) : NO_OPERATOR,
			of->row->holder.key.stack);
	buf_free(&name);
}

static void open_holder(struct ui *ui, int key)
{
	uint64_t identity = ui_row(ui)->holder.identity;
	struct buf name = { 0 };

	(void)key;
	holder_text(&(struct cell_of){ ui, ui_page(ui), ui_row(ui) }, &name);
	ui_open(ui, &pool_sites_view, name.len ? buf_text(&name) : NO_OPERATOR)->maker = identity;
	buf_free(&name);
}

static const struct binding holder_bindings[] = {
	{ { PRESS_ENTER }, "enter", "sites", "open the operator's sites", open_holder, ui_has_row },
	{ { 0 } },
};

static const struct column *const holder_columns[] = {
	&live_column,
	&share_column,
	&change_column,
	&growth_column,
	&blocks_column,
	&device_column,
	&pool_column,
	&wide_pool_column,
	&(const struct column){ "OPERATOR", 0, 0, true, draw_holder, .text = holder_text },
	NULL,
};

const struct view by_operator_view = { "By operator",
				       update_holders,
				       draw_table_page,
				       holder_columns,
				       { holder_bindings, stacks_tab_bindings, table_bindings } };
