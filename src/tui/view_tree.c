/* The call tree, from the outermost frame down or from the innermost up. */
#include "tui/columns.h"
#include "tui/views.h"
#include "tui/widgets.h"

#define FETCHED_AHEAD 8
#define MIN_NAME_WIDTH 32
#define MAX_OPEN_ROWS 20000 /* past so many, a branch stays closed until the user opens it */

void tree_sum(struct ui *ui, struct page *page, bool from_innermost)
{
	struct path_cache *paths = &ui->prints->paths[ui->style.unfolded];

	if (ui->tree.from_innermost != from_innermost) {
		struct call_tree other = ui->tree;

		ui->tree = ui->other_tree;
		ui->other_tree = other;
	}
	page_find_shares(ui, page);
	path_cache_renew(paths, &ui->model->defs, ui->style);
	call_tree_sum(&ui->tree, paths, &ui->sites->roles, &ui->model->defs, &ui->shares,
		      from_innermost);
}

/* Unless the user has said otherwise, it opens as far as their own lines. */
static bool is_open(const struct ui *ui, const struct call_node *node, bool has_room)
{
	const struct toggle *toggle = table_find(&ui->toggled, node->identity);

	if (toggle)
		return toggle->is_open;
	return has_room && node->leads_to_user && !(ui->tree.from_innermost && node->is_user);
}

static void fetch_node(const struct call_node *node)
{
	__builtin_prefetch(node);
	__builtin_prefetch(&node->own);
}

static struct row *add_row(struct page *page, const struct call_tree *tree, uint32_t index)
{
	const struct call_node *node = &tree->nodes.items[index];
	struct row *row = vec_add(&page->rows);

	row->holder.identity = node->identity;
	row->holder.key.source = SOURCE_PTA;
	row->holder.amount.bytes = node->total.bytes;
	row->holder.amount.blocks = node->total.blocks;
	row->holder.amount.growth = node->total.growth;
	row->holder.amount.allocs = node->total.allocs;
	row->holder.amount.change = node->total.change;
	row->own = node->own;
	row->frame = node->frame;
	row->index = index;
	row->depth = node->depth;
	row->has_children = node->has_listed_child;
	return row;
}

/* The nodes that wait are kept as a stack, since a call path may be thousands of frames deep. */
static void update(struct ui *ui, struct page *page)
{
	struct call_tree *tree = &ui->tree;
	VEC(uint32_t) waiting = { 0 };
	uint32_t parent = 0;

	tree_sum(ui, page, page->view == &callers_view);
	alloc_room(&page->rows, ui->shares.all.count + MAX_OPEN_ROWS);
	for (bool descends = true;;) {
		size_t first = page->rows.count;
		struct row *row;

		for (uint32_t child = descends ? call_tree_open(tree, parent) : 0; child;
		     child = tree->nodes.items[child].next_sibling)
			if (call_sum_is_listed(&tree->nodes.items[child].total))
				add_row(page, tree, child);
		sort_rows(ui, page, first);
		while (page->rows.count > first)
			*vec_add(&waiting) = page->rows.items[--page->rows.count].index;
		if (!waiting.count)
			break;
		parent = waiting.items[--waiting.count];
		if (waiting.count > FETCHED_AHEAD)
			fetch_node(
				&tree->nodes.items[waiting.items[waiting.count - FETCHED_AHEAD]]);
		row = add_row(page, tree, parent);
		descends = row->is_open =
			row->has_children &&
			is_open(ui, &tree->nodes.items[parent], page->rows.count < MAX_OPEN_ROWS);
	}
	vec_free(&waiting);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	if (ui_row(ui))
		draw_source_below(ui, canvas, &rect, page->most_rows + 2, ui_row(ui)->frame);
	draw_table_page(ui, page, canvas, rect);
}

/* A deep tree slides left under the cursor, so that its names stay on the screen. */
static void draw_call(const struct cell_of *of, struct pen *pen)
{
	const struct row *row = of->row;
	int levels = MAX(pen_room(pen) - MIN_NAME_WIDTH, 4);
	int indent = row->depth - 1 - MAX(ui_row(of->ui)->depth - levels * 2 / 3, 0);

	pen_put(pen, INK_FAINT, indent < 0 ? "…" : "");
	pen_take(pen, MIN(indent, levels));
	pen_put(pen, INK_DIM,
		!row->has_children	? "  "
		: row->is_open		? "▾ "
		: pen->canvas->is_ascii ? "+ "
					: "▸ ");
	put_frame(of->ui, pen, row->frame);
}

static void call_text(const struct cell_of *of, struct buf *out)
{
	frame_put_label(out, &of->ui->model->defs, of->row->frame);
}

static int64_t own_value(const struct cell_of *of)
{
	return of->row->own;
}

static void draw_own(const struct cell_of *of, struct pen *pen)
{
	if (of->row->own)
		put_bytes(pen, INK_TEXT, of->row->own);
	else
		pen_put_right(pen, INK_FAINT, "·");
}

static void set_open(struct ui *ui, uint64_t identity, bool opens)
{
	struct toggle *toggle = table_add(&ui->toggled, identity, NULL);

	toggle->is_open = opens;
	ui->is_stale = true;
}

static void open_or_close(struct ui *ui, int key)
{
	bool opens = key == PRESS_RIGHT || key == 'l';
	struct page *page = ui_page(ui);
	const struct row *row = ui_row(ui);

	if (!row)
		return;
	if (row->has_children && row->is_open != opens)
		set_open(ui, row->holder.identity, opens);
	else if (opens)
		page->list.cursor += row->has_children;
	else
		while (row->depth > 1 && page->rows.items[page->list.cursor].depth >= row->depth)
			page->list.cursor--;
	page->selected = ui_row(ui)->holder.identity;
}

/* Along the largest child each time, which is where most of the bytes went. */
static void open_to_the_end(struct ui *ui, int key)
{
	(void)key;
	for (uint32_t at = ui_row(ui) ? ui_row(ui)->index : 0; at;
	     at = largest_child(&ui->tree, at))
		set_open(ui, ui->tree.nodes.items[at].identity, true);
}

uint32_t largest_child(struct call_tree *tree, uint32_t parent)
{
	uint32_t first = call_tree_open(tree, parent), largest = 0;
	const struct call_node *nodes = tree->nodes.items;

	for (uint32_t child = first; child; child = nodes[child].next_sibling)
		if (call_sum_is_listed(&nodes[child].total) &&
		    (!largest || nodes[child].total.bytes > nodes[largest].total.bytes))
			largest = child;
	return largest;
}

static void keep_to_stack(uint32_t stack, void *context)
{
	struct ui *ui = context;

	table_add(&ui_page(ui)->stacks, print_of_frames(ui->prints, &ui->model->defs, stack), NULL);
}

void open_node(struct ui *ui, uint32_t node)
{
	struct buf crumb = { 0 };

	if (node)
		frame_put_label(&crumb, &ui->model->defs, ui->tree.nodes.items[node].frame);
	ui_open(ui, &stacks_view, buf_text(&crumb));
	buf_free(&crumb);
	call_tree_each_stack(&ui->tree, node, keep_to_stack, ui);
}

static void open_row(struct ui *ui, int key)
{
	(void)key;
	if (ui_row(ui))
		open_node(ui, ui_row(ui)->index);
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "stacks",
	  "list the stacks that pass through the frame",
	  open_row,
	  ui_has_row },
	{ { PRESS_RIGHT, PRESS_LEFT, 'l', 'h' },
	  "←→",
	  "open",
	  "close and open a branch; also h l",
	  open_or_close },
	{ { 'e' }, "e", NULL, "open the heaviest path to its end", open_to_the_end },
	{ { 0 } },
};

static const struct column *const columns[] = {
	&total_column,
	&(const struct column){ "OWN", BYTES_WIDTH, 50, false, draw_own, own_value },
	&share_column,
	&change_column,
	&growth_column,
	&(const struct column){ "CALLS", 0, 0, true, draw_call, .text = call_text },
	NULL,
};

const struct view tree_view = { "Call tree",
				update,
				draw,
				columns,
				{ bindings, stacks_tab_bindings, style_bindings, table_bindings },
				.is_of_blocks = true };
const struct view callers_view = { "Callers",
				   update,
				   draw,
				   columns,
				   { bindings, stacks_tab_bindings, style_bindings,
				     table_bindings },
				   .is_of_blocks = true };
