#include "analysis/call_tree.h"

#include "analysis/frames.h"

struct place {
	uint64_t identity;
	uint32_t node;
};

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->leaves);
	table_clear(&tree->by_identity);
}

/* A Python line is a node of its own. A native function is one node, wherever in it the call is. */
static uint64_t identify(const struct defs *defs, uint64_t parent, uint32_t id)
{
	const struct frame *frame = defs_frame(defs, id);
	uint64_t parts[] = { parent, frame->function ? frame->function : (uint64_t)id << 32,
			     frame->kind == FRAME_PYTHON ? (uint64_t)frame->file << 32 | frame->line
							 : frame->module };

	return hash_bytes(parts, sizeof(parts)) | 1;
}

static uint32_t descend(struct call_tree *tree, const struct defs *defs, uint32_t parent,
			uint32_t frame, bool is_user)
{
	bool added;
	struct place *place =
		table_add(&tree->by_identity,
			  identify(defs, tree->nodes.items[parent].identity, frame), &added);
	struct call_node *nodes, *node;

	if (!added)
		return place->node;
	place->node = tree->nodes.count;
	node = vec_add(&tree->nodes);
	nodes = tree->nodes.items;
	*node = (struct call_node){ place->identity, frame, parent,
				    .depth = nodes[parent].depth + 1, .is_user = is_user };
	if (nodes[parent].last_child)
		nodes[nodes[parent].last_child].next_sibling = place->node;
	else
		nodes[parent].first_child = place->node;
	nodes[parent].last_child = place->node;
	for (uint32_t above = parent; is_user && !nodes[above].leads_to_user;
	     above = nodes[above].parent)
		nodes[above].leads_to_user = true;
	return place->node;
}

static uint32_t leaf_of(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
			uint32_t stack, struct call_path *path)
{
	uint32_t node = 0;

	if (stack == STACK_OTHER)
		return descend(tree, defs, 0, OTHER_STACKS, false);
	stack = stack < defs->stacks.count ? stack : 0;
	vec_resize(&tree->leaves, MAX(tree->leaves.count, stack + 1));
	if (tree->leaves.items[stack])
		return tree->leaves.items[stack] - 1;
	call_path_find(path, roles, defs, stack, tree->style);
	if (!path->frames.count)
		*vec_add(&path->frames) = NO_FRAMES;
	for (size_t i = 0; i < path->frames.count; i++) {
		uint32_t frame =
			path->frames.items[tree->from_innermost ? path->frames.count - 1 - i : i];

		node = descend(tree, defs, node, frame, role_of(roles, defs, frame) == FRAME_USER);
	}
	tree->leaves.items[stack] = node + 1;
	return node;
}

void call_tree_sum(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
		   const struct shares *shares, struct path_style style, bool from_innermost)
{
	struct call_path path = { 0 };

	if (!tree->nodes.count || tree->renamings != defs->renamings ||
	    tree->from_innermost != from_innermost || tree->style.languages != style.languages ||
	    tree->style.unfolded != style.unfolded) {
		call_tree_free(tree);
		*tree = (struct call_tree){ .by_identity = TABLE_OF(struct place),
					    style,
					    from_innermost,
					    defs->renamings };
		vec_add(&tree->nodes)->identity = 1;
	}
	vec_each(node, &tree->nodes) {
		node->total = (struct amount){ 0 };
		node->own = 0;
	}
	vec_each(share, &shares->all) {
		uint32_t leaf;

		if (share->key.kind != TALLY_BLOCKS)
			continue;
		leaf = leaf_of(tree, roles, defs, share->key.stack, &path);
		amount_add(&tree->nodes.items[leaf].total, &share->amount);
		tree->nodes.items[leaf].own += from_innermost ? 0 : share->amount.bytes;
	}
	for (struct call_node *node = tree->nodes.items + tree->nodes.count;
	     --node > tree->nodes.items;) {
		if (!node->total.allocs && !node->total.bytes)
			continue;
		amount_add(&tree->nodes.items[node->parent].total, &node->total);
		if (from_innermost && !node->parent)
			node->own = node->total.bytes;
	}
	vec_free(&path.frames);
}

uint32_t call_tree_find(const struct call_tree *tree, uint64_t identity)
{
	const struct place *place = table_find(&tree->by_identity, identity);

	return place ? place->node : 0;
}

bool call_tree_passes(const struct call_tree *tree, uint32_t stack, uint32_t node)
{
	uint32_t at;

	if (stack >= tree->leaves.count || !tree->leaves.items[stack])
		return false;
	for (at = tree->leaves.items[stack] - 1; at > node;)
		at = tree->nodes.items[at].parent;
	return at == node;
}
