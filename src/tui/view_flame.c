/* The flame graph: outermost frames at the top, each as wide as the bytes beneath it. */
#include "analysis/frames.h"
#include "tui/views.h"
#include "tui/widgets.h"

static const struct call_node *node_at(const struct ui *ui, uint32_t index)
{
	return &ui->tree.nodes.items[index];
}

/* The selection, or what is left above it once its memory has gone. */
static uint32_t selected_node(const struct ui *ui)
{
	uint32_t node = call_tree_find(&ui->tree, ui_page(ui)->selected);

	while (node && !node_at(ui, node)->total.bytes)
		node = node_at(ui, node)->parent;
	return node;
}

static void select_node(struct ui *ui, uint32_t node)
{
	ui_page(ui)->selected = node_at(ui, node)->identity;
	vec_resize(&ui->flame_path, node_at(ui, node)->depth);
	for (; node; node = node_at(ui, node)->parent)
		ui->flame_path.items[node_at(ui, node)->depth - 1] = node_at(ui, node)->identity;
}

/* A tree that was built again has yet to grow as far as the selection. False if it is gone. */
static bool reach_selection(struct ui *ui)
{
	uint32_t node = 0;

	vec_each(identity, &ui->flame_path) {
		node = call_tree_open(&ui->tree, node);
		while (node && node_at(ui, node)->identity != *identity)
			node = node_at(ui, node)->next_sibling;
		if (!node)
			return false;
	}
	return true;
}

/* It opens on the heaviest of the user's own lines. */
static void update(struct ui *ui, struct page *page)
{
	uint32_t node = 0, child;

	tree_sum(ui, page, false);
	if (page->selected && reach_selection(ui))
		return;
	while (node_at(ui, node)->leads_to_user && (child = largest_child(&ui->tree, node)))
		node = child;
	select_node(ui, node);
	page->selected = node ? page->selected : 0;
	ui->flame_root = 0;
}

static void add_bar(struct ui *ui, uint32_t node, double left, double width)
{
	*vec_add(&ui->bars) = (struct bar){ node, left, width };
}

static int left_of(const struct bar *bar)
{
	return (int)(bar->left + 0.5);
}

static int width_of(const struct bar *bar)
{
	return (int)(bar->left + bar->width + 0.5) - left_of(bar);
}

/* Level by level and left to right, in order of first appearance, so that bars keep their places.
 */
static void lay_out(struct ui *ui, int width)
{
	uint32_t root = call_tree_find(&ui->tree, ui->flame_root);

	while (root && !node_at(ui, root)->total.bytes)
		root = node_at(ui, root)->parent;
	vec_resize(&ui->bars, node_at(ui, root)->depth + 1);
	for (uint32_t node = root, depth = ui->bars.count; depth-- > 0;
	     node = node_at(ui, node)->parent)
		ui->bars.items[depth] = (struct bar){ node, 0, width };
	for (size_t i = ui->bars.count - 1; i < ui->bars.count; i++) {
		struct bar parent = ui->bars.items[i];

		for (uint32_t child = call_tree_open(&ui->tree, parent.node); child;
		     child = node_at(ui, child)->next_sibling) {
			struct bar bar = { child, parent.left,
					   parent.width * (double)node_at(ui, child)->total.bytes /
						   (double)node_at(ui, parent.node)->total.bytes };

			if (bar.width > 0 && bar.width <= parent.width && width_of(&bar) > 0)
				add_bar(ui, child, bar.left, bar.width);
			parent.left += CLAMP(bar.width, 0, parent.width);
		}
	}
}

static enum paper paper_of(struct ui *ui, const struct call_node *node, bool is_second)
{
	enum frame_kind kind = defs_frame(&ui->model->defs, node->frame)->kind;

	if (kind == FRAME_GAP)
		return PAPER_BAR;
	return (node->is_user	       ? PAPER_USER
		: kind == FRAME_PYTHON ? PAPER_PYTHON
				       : PAPER_NATIVE) +
	       is_second;
}

static void draw_bar(struct ui *ui, struct canvas *canvas, struct rect rect, uint32_t index,
		     bool is_second, bool is_selected)
{
	const struct call_node *node = node_at(ui, index);
	struct pen pen = pen_at(canvas, rect, 0);
	struct buf label = { 0 };
	const char *name, *rest;

	if (index)
		frame_put_label(&label, &ui->model->defs, node->frame);
	else
		buf_puts(&label, "all");
	canvas_paper(canvas, rect, is_selected ? PAPER_FOCUS : paper_of(ui, node, is_second));
	canvas_hotspot(canvas, rect, CLICK_ROW, index);
	pen_put(&pen, INK_TEXT, is_selected ? "▸" : canvas->is_ascii ? "|" : "▏");
	if (pen_room(&pen) >= text_width(canvas, buf_text(&label)) + 11) {
		pen.end--;
		pen_put_right(&pen, INK_TEXT, format_bytes(node->total.bytes).text);
	}
	/* In a narrow bar a namespace would be all that shows. */
	name = buf_text(&label);
	while (text_width(canvas, name) > pen_room(&pen) && (rest = strstr(name, "::")) &&
	       strcmp(rest, "::call") != 0)
		name = rest + 2;
	if (pen_room(&pen) > 1)
		pen_put(&pen, INK_TEXT | (is_selected ? BOLD : 0), name);
	buf_free(&label);
}

static void draw_details(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct call_node *node)
{
	struct pen pen = pen_at(canvas, rect, 0);

	pen_printf(&pen, INK_TEXT | BOLD, "%8s", format_bytes(node->total.bytes).text);
	pen_printf(&pen, INK_DIM, " %5.1f%%  ",
		   100 * (double)node->total.bytes / (double)node_at(ui, 0)->total.bytes);
	if (node->own)
		pen_printf(&pen, INK_DIM, "own %s  ", format_bytes(node->own).text);
	if (ui->baseline.kept.model)
		pen_printf(&pen, INK_WARNING, "%s  ", format_change(node->total.change).text);
	if (node->depth)
		put_frame(ui, &pen, node->frame);
}

static void draw(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect)
{
	const struct call_node *selected;
	uint32_t last_depth = 0, levels;
	bool is_second = false;

	draw_trail(ui, page, canvas, rect_take_top(&rect, 1), ui->flame_root ? "zoomed in" : "");
	ui->bars.count = 0;
	if (node_at(ui, 0)->total.bytes <= 0) {
		draw_explanation(canvas, rect, why_no_stacks(ui));
		return;
	}
	lay_out(ui, MAX(rect.width - 2, 0));
	selected = node_at(ui, selected_node(ui));
	levels = node_at(ui, ui->bars.items[ui->bars.count - 1].node)->depth + 1;
	page->most_rows = MAX(page->most_rows, levels);
	draw_source_below(ui, canvas, &rect, page->most_rows + 2, selected->frame);
	rect = rect_inset(rect, 1, 0);
	draw_details(ui, canvas, rect_take_bottom(&rect, rect.height > 3), selected);
	rect_take_bottom(&rect, rect.height > 8);
	/* The list's cursor is the depth: it scrolls the graph, and keeps a few callees in sight.
	 */
	page->list.cursor = selected->depth + MIN(rect.height / 3, 4);
	list_fit(&page->list, levels, rect.height);
	page->list.top = MIN(page->list.top, selected->depth);
	vec_each(bar, &ui->bars) {
		uint32_t depth = node_at(ui, bar->node)->depth;
		struct rect row = rect_row(rect, (int)depth - (int)page->list.top);

		is_second = depth == last_depth ? !is_second : depth % 2;
		last_depth = depth;
		rect_take_left(&row, left_of(bar));
		if (!rect_is_empty(row))
			draw_bar(ui, canvas, rect_take_left(&row, width_of(bar)), bar->node,
				 is_second, node_at(ui, bar->node) == selected);
	}
}

/* The bar beside it on its level. One too narrow to be drawn has its siblings. */
static uint32_t neighbour(const struct ui *ui, uint32_t node, int step)
{
	const struct call_node *from = node_at(ui, node);
	uint32_t before = 0, after = from->next_sibling;

	for (uint32_t at = node_at(ui, from->parent)->first_child; node && at != node;
	     at = node_at(ui, at)->next_sibling)
		before = node_at(ui, at)->total.bytes ? at : before;
	while (after && !node_at(ui, after)->total.bytes)
		after = node_at(ui, after)->next_sibling;
	if (step < 0 ? before : after)
		return step < 0 ? before : after;
	/* A keyframe or a fold may have made the tree smaller since the bars were drawn. */
	for (size_t i = 1; i < ui->bars.count; i++)
		if (ui->bars.items[i].node == node && i + step < ui->bars.count &&
		    ui->bars.items[i + step].node < ui->tree.nodes.count &&
		    node_at(ui, ui->bars.items[i + step].node)->depth == from->depth)
			return ui->bars.items[i + step].node;
	return node;
}

static bool is_drawn(const struct ui *ui, uint32_t node)
{
	vec_each(bar, &ui->bars)
		if (bar->node == node)
			return true;
	return false;
}

static void walk(struct ui *ui, int key)
{
	uint32_t node = selected_node(ui), to = node;

	if (key == CLICK_ROW)
		to = ui->clicked < ui->tree.nodes.count ? ui->clicked : node;
	else if (key == PRESS_UP || key == 'k' || key == WHEEL_UP)
		to = node_at(ui, node)->parent;
	else if (key == PRESS_LEFT || key == 'h' || key == PRESS_RIGHT || key == 'l')
		to = neighbour(ui, node, key == PRESS_LEFT || key == 'h' ? -1 : 1);
	else if (key == PRESS_HOME || key == PRESS_PAGE_UP)
		to = 0;
	else
		do
			to = largest_child(&ui->tree, to) ? largest_child(&ui->tree, to) : to;
		while ((key == PRESS_END || key == PRESS_PAGE_DOWN) &&
		       largest_child(&ui->tree, to));
	select_node(ui, to);
	/* What is selected must be seen, however few its bytes. */
	if (ui->bars.count && !is_drawn(ui, to))
		ui->flame_root = node_at(ui, to)->identity;
	else if (node_at(ui, to)->depth <
		 node_at(ui, call_tree_find(&ui->tree, ui->flame_root))->depth)
		ui->flame_root = to ? node_at(ui, to)->identity : 0;
}

static void zoom(struct ui *ui, int key)
{
	uint32_t node = selected_node(ui);

	ui->flame_root = node && (key == '+' || key == '=') ? node_at(ui, node)->identity : 0;
}

static void open_selected(struct ui *ui, int key)
{
	(void)key;
	if (node_at(ui, selected_node(ui))->total.bytes)
		open_node(ui, selected_node(ui));
}

static const struct binding bindings[] = {
	{ { PRESS_ENTER },
	  "enter",
	  "stacks",
	  "list the stacks that pass through the frame",
	  open_selected },
	{ { MOVE_KEYS, CLICK_ROW },
	  "↑↓",
	  NULL,
	  "go to the caller, or to the largest callee",
	  walk },
	{ { PRESS_LEFT, PRESS_RIGHT, 'h', 'l' },
	  "←→",
	  NULL,
	  "go to the frame beside this one",
	  walk },
	{ { '+', '=', '-', '_', '0' },
	  "+-",
	  "zoom",
	  "give the frame the whole width, and go back",
	  zoom },
	{ { '/' },
	  "/",
	  "filter",
	  "keep the stacks with some text in a function or file name",
	  act_filter },
	{ { 0 } },
};

const struct view flame_view = {
	"Flame graph",	     update, draw, NULL, { bindings, stacks_tab_bindings, style_bindings },
	.is_of_blocks = true
};
