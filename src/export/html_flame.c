/* A flame graph that hangs from its root. Each frame is placed here, so it needs no script. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "export/frame_title.h"
#include "export/html_page.h"

#define NARROWEST_SHARE 2000 /* a frame with less of the whole is left out */

struct bar {
	uint32_t node;
	int64_t bytes, left;
};

struct bars {
	VEC(struct bar) all;
};

static int compare_bars(const void *left, const void *right)
{
	const struct bar *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->node, b->node);
}

/* Level by level, and the widest child first. */
static void lay_out(struct bars *bars, struct call_tree *tree)
{
	const struct call_node *nodes = tree->nodes.items;
	int64_t least = MAX(nodes[0].total.bytes / NARROWEST_SHARE, 1);

	*vec_add(&bars->all) = (struct bar){ 0, nodes[0].total.bytes };
	for (size_t at = 0; at < bars->all.count; at++) {
		struct bar parent = bars->all.items[at];
		size_t first = bars->all.count;

		call_tree_open(tree, parent.node);
		nodes = tree->nodes.items;
		for (uint32_t id = nodes[parent.node].first_child; id; id = nodes[id].next_sibling)
			if (nodes[id].total.bytes >= least)
				*vec_add(&bars->all) = (struct bar){ id, nodes[id].total.bytes };
		qsort(bars->all.items + first, bars->all.count - first, sizeof(parent),
		      compare_bars);
		for (size_t i = first; i < bars->all.count; i++) {
			bars->all.items[i].left = parent.left;
			parent.left += bars->all.items[i].bytes;
		}
	}
}

static void put_bar(struct page *page, const struct call_node *node, struct bar bar, int64_t whole)
{
	const struct defs *defs = &page->then->defs;
	const struct frame *frame = defs_frame(defs, node->frame);
	const char *kind = !bar.node || frame->kind == FRAME_GAP ? "other"
			   : node->is_user			 ? "user"
			   : frame->kind == FRAME_PYTHON	 ? "python"
								 : "native";
	const char *source = node->is_user ? frame_source(defs, frame) : NULL;

	buf_printf(page->out,
		   "<button class=%s style=\"--row:%u;left:%.3f%%;width:%.3f%%\" data-left=%" PRId64
		   " data-bytes=%" PRId64 " title=\"%s, %.1f%%, %s block%s",
		   kind, node->depth, 100.0 * (double)bar.left / (double)whole,
		   100.0 * (double)bar.bytes / (double)whole, bar.left, bar.bytes,
		   format_bytes(bar.bytes).text, 100.0 * (double)bar.bytes / (double)whole,
		   format_count(node->total.blocks).text, node->total.blocks == 1 ? "" : "s");
	html_put(page, ": ", source, "");
	if (bar.node)
		frame_put_title(&page->line, defs, node->frame);
	else
		buf_printf(&page->line, "all %s", format_bytes(whole).text);
	html_put_line(page, "\">", "</button>\n");
}

void html_put_flame(struct page *page, struct scope scope)
{
	struct shares shares = { 0 };
	struct path_cache paths = { 0 };
	struct call_tree tree = { 0 };
	struct bars bars = { 0 };
	int64_t whole;

	shares_find(&shares, page->then, page->report->moment, NULL, scope);
	path_cache_renew(&paths, &page->then->defs, (struct path_style){ 0 });
	call_tree_sum(&tree, &paths, &page->sites.roles, &page->then->defs, &shares, false);
	whole = tree.nodes.items[0].total.bytes;
	if (whole > 0) {
		lay_out(&bars, &tree);
		buf_printf(page->out,
			   "<figure class=flame><h3>By call stack</h3><p class=legend>"
			   "<span class=user><i></i>your code</span>"
			   "<span class=python><i></i>Python libraries</span>"
			   "<span class=native><i></i>C and C++</span></p>"
			   "<div class=bars style=\"--rows:%u\">\n",
			   tree.nodes.items[bars.all.items[bars.all.count - 1].node].depth + 1);
		vec_each(bar, &bars.all)
			put_bar(page, &tree.nodes.items[bar->node], *bar, whole);
		buf_puts(page->out, "</div></figure>\n");
	}
	vec_free(&bars.all);
	call_tree_free(&tree);
	path_cache_free(&paths);
	vec_free(&shares.all);
}
