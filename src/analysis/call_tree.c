#include "analysis/call_tree.h"

#include "analysis/frames.h"

#define EARLY_CHILDREN 4
#define CLIMB_COST 8 /* of a step up to a parent, in steps through the nodes in their order */

struct place {
	uint64_t identity;
	uint32_t node;
};

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->leaves);
	vec_free(&tree->identities);
	table_clear(&tree->late_children);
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

static uint32_t descend(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
			uint32_t parent, uint32_t frame)
{
	struct call_node *nodes = tree->nodes.items, *node;
	uint64_t identity = identify(defs, nodes[parent].identity, frame);
	uint32_t child = nodes[parent].first_child, index = tree->nodes.count;
	bool is_user;

	for (int i = 0; child && i < EARLY_CHILDREN; i++, child = nodes[child].next_sibling) {
		if (nodes[child].identity == identity)
			return child;
		if (i == EARLY_CHILDREN - 1) {
			struct place *place = table_add(&tree->late_children, identity, NULL);

			if (place->node)
				return place->node;
			place->node = index;
		}
	}
	is_user = role_of(roles, defs, frame) == FRAME_USER;
	*vec_add(&tree->identities) = identity;
	node = vec_add(&tree->nodes);
	nodes = tree->nodes.items;
	*node = (struct call_node){ identity, frame, parent, .depth = nodes[parent].depth + 1,
				    .is_user = is_user };
	if (nodes[parent].last_child)
		nodes[nodes[parent].last_child].next_sibling = index;
	else
		nodes[parent].first_child = index;
	nodes[parent].last_child = index;
	for (uint32_t above = parent; is_user && !nodes[above].leads_to_user;
	     above = nodes[above].parent)
		nodes[above].leads_to_user = true;
	return index;
}

static uint32_t grow(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
		     uint32_t stack, struct call_path *path)
{
	uint32_t node = 0;

	if (stack == STACK_OTHER)
		return descend(tree, roles, defs, 0, OTHER_STACKS);
	call_path_find(path, roles, defs, stack, tree->style);
	if (!path->frames.count)
		*vec_add(&path->frames) = NO_FRAMES;
	for (size_t i = 0; i < path->frames.count; i++)
		node = descend(
			tree, roles, defs, node,
			path->frames.items[tree->from_innermost ? path->frames.count - 1 - i : i]);
	return node;
}

static void sum_add(struct call_sum *sum, const struct call_sum *more, int sign)
{
	sum->bytes += sign * more->bytes;
	sum->blocks += sign * more->blocks;
	sum->growth += sign * more->growth;
	sum->allocs += sign * more->allocs;
	sum->change += sign * more->change;
}

static struct call_leaf *leaf_at(struct call_tree *tree, size_t index)
{
	return index < tree->leaves.count ? &tree->leaves.items[index] : &tree->other;
}

/* By leaf, with that of STACK_OTHER last. To be freed. */
static struct call_sum *sum_leaves(struct call_tree *tree, struct role_cache *roles,
				   const struct defs *defs, const struct shares *shares)
{
	size_t count = MAX(MAX(tree->leaves.count, defs->stacks.count), 1);
	struct call_sum *sums = xcalloc(count + 1, sizeof(*sums));
	struct call_path path = { 0 };

	vec_resize(&tree->leaves, count);
	vec_each(share, &shares->all) {
		const struct amount *amount = &share->amount;
		uint32_t stack = share->key.stack;
		size_t index = stack == STACK_OTHER	    ? count
			       : stack < defs->stacks.count ? stack
							    : 0;

		if (share->key.kind != TALLY_BLOCKS)
			continue;
		if (!leaf_at(tree, index)->node)
			leaf_at(tree, index)->node = 1 + grow(tree, roles, defs, stack, &path);
		sum_add(&sums[index],
			&(struct call_sum){ amount->bytes, amount->blocks, amount->growth,
					    amount->allocs, amount->change },
			1);
	}
	vec_free(&path.frames);
	return sums;
}

static void add_to_node(const struct call_tree *tree, struct call_node *node,
			const struct call_sum *more, bool is_leaf)
{
	sum_add(&node->total, more, 1);
	if (tree->from_innermost ? node->depth == 1 : is_leaf)
		node->own += more->bytes;
}

static void sum_changes(struct call_tree *tree, const struct call_sum *sums)
{
	for (size_t i = 0; i <= tree->leaves.count; i++) {
		struct call_leaf *leaf = leaf_at(tree, i);
		struct call_sum change = sums[i];

		if (memcmp(&leaf->counted, &change, sizeof(change)) == 0)
			continue;
		sum_add(&change, &leaf->counted, -1);
		leaf->counted = sums[i];
		for (uint32_t at = leaf->node - 1;; at = tree->nodes.items[at].parent) {
			add_to_node(tree, &tree->nodes.items[at], &change, at == leaf->node - 1);
			if (!at)
				break;
		}
	}
}

static void sum_afresh(struct call_tree *tree, const struct call_sum *sums, size_t old_nodes)
{
	struct call_node *nodes = tree->nodes.items;

	for (size_t i = 0; i < old_nodes; i++) {
		nodes[i].total = (struct call_sum){ 0 };
		nodes[i].own = 0;
	}
	for (size_t i = 0; i <= tree->leaves.count; i++) {
		struct call_leaf *leaf = leaf_at(tree, i);

		leaf->counted = sums[i];
		if (leaf->node)
			add_to_node(tree, &nodes[leaf->node - 1], &sums[i], true);
	}
	for (size_t i = tree->nodes.count; --i;)
		add_to_node(tree, &nodes[nodes[i].parent], &nodes[i].total, false);
}

void call_tree_sum(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
		   const struct shares *shares, struct path_style style, bool from_innermost)
{
	size_t old_nodes, changed = 0, depth;
	struct call_sum *sums;

	if (!tree->nodes.count || tree->renamings != defs->renamings ||
	    tree->from_innermost != from_innermost || tree->style.languages != style.languages ||
	    tree->style.unfolded != style.unfolded) {
		call_tree_free(tree);
		*tree = (struct call_tree){ .late_children = TABLE_OF(struct place),
					    style,
					    from_innermost,
					    defs->renamings };
		*vec_add(&tree->identities) = vec_add(&tree->nodes)->identity = 1;
	}
	old_nodes = tree->nodes.count;
	sums = sum_leaves(tree, roles, defs, shares);
	for (size_t i = 0; i <= tree->leaves.count; i++)
		changed += memcmp(&leaf_at(tree, i)->counted, &sums[i], sizeof(*sums)) != 0;
	depth = tree->nodes.items[tree->nodes.count - 1].depth; /* a guess at the usual */
	if (changed * depth * CLIMB_COST < tree->nodes.count)
		sum_changes(tree, sums);
	else
		sum_afresh(tree, sums, old_nodes);
	free(sums);
}

uint32_t call_tree_find(const struct call_tree *tree, uint64_t identity)
{
	for (size_t i = 0; identity && i < tree->identities.count; i++)
		if (tree->identities.items[i] == identity)
			return i;
	return 0;
}

bool call_tree_passes(const struct call_tree *tree, uint32_t stack, uint32_t node)
{
	uint32_t at;

	if (stack >= tree->leaves.count || !tree->leaves.items[stack].node)
		return false;
	for (at = tree->leaves.items[stack].node - 1; at > node;)
		at = tree->nodes.items[at].parent;
	return at == node;
}
