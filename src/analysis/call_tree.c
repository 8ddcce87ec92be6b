#include "analysis/call_tree.h"

#include "analysis/frames.h"

#define RECENT_FRAMES 32
#define BATCH 64
#define MIN_SLOTS 64

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->leaves);
	vec_free(&tree->identities);
	vec_free(&tree->nexts);
	vec_free(&tree->index);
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

static uint32_t *home_of(const struct call_tree *tree, uint64_t identity)
{
	return &tree->index.items[identity >> 32 & (tree->index.count - 1)];
}

/* The slot that has the node, or the empty one where it belongs. */
static uint32_t *slot_of(const struct call_tree *tree, uint64_t identity)
{
	uint32_t *slot = home_of(tree, identity), *end = tree->index.items + tree->index.count;

	while (*slot && tree->identities.items[*slot] != identity)
		slot = slot + 1 == end ? tree->index.items : slot + 1;
	return slot;
}

static void renew_index(struct call_tree *tree, size_t slot_count)
{
	tree->index.count = 0;
	vec_resize(&tree->index, MAX(slot_count, MIN_SLOTS));
	for (uint32_t node = 1; node < tree->nodes.count; node++)
		*slot_of(tree, tree->identities.items[node]) = node;
}

static uint32_t descend(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
	struct call_node *nodes = tree->nodes.items, *node;
	uint64_t identity = identify(tree->defs, nodes[parent].identity, frame);
	uint32_t index = tree->nodes.count, *slot;
	bool is_user;

	if (index >= tree->index.count / 4)
		renew_index(tree, tree->index.count * 4);
	slot = slot_of(tree, identity);
	if (*slot)
		return *slot;
	*slot = index;
	is_user = role_of(tree->roles, tree->defs, frame) == FRAME_USER;
	*vec_add(&tree->identities) = identity;
	node = vec_add(&tree->nodes);
	nodes = tree->nodes.items;
	node->identity = identity;
	node->frame = frame;
	node->parent = parent;
	node->depth = nodes[parent].depth + 1;
	node->is_user = is_user;
	if (nodes[parent].last_child)
		nodes[nodes[parent].last_child].next_sibling = index;
	else
		nodes[parent].first_child = index;
	nodes[parent].last_child = index;
	return index;
}

static void sum_add(struct call_sum *sum, const struct call_sum *more)
{
	sum->bytes += more->bytes;
	sum->blocks += more->blocks;
	sum->growth += more->growth;
	sum->allocs += more->allocs;
	sum->change += more->change;
}

static struct call_leaf *leaf_at(const struct call_tree *tree, uint32_t link)
{
	return &tree->leaves.items[link - 1];
}

static void queue_join(struct call_tree *tree, struct leaf_queue *queue, struct leaf_queue more)
{
	*(queue->first ? &tree->nexts.items[queue->last - 1] : &queue->first) = more.first;
	queue->last = more.last;
}

static inline void add_to_node(const struct call_tree *tree, struct call_node *node,
			       const struct call_sum *more, bool goes_deeper)
{
	sum_add(&node->total, more);
	if (tree->from_innermost ? node->depth == 1 : !goes_deeper)
		node->own += more->bytes;
	node->has_listed_child |= goes_deeper && call_sum_is_listed(more);
}

static inline void arrive(struct call_tree *tree, uint32_t link, uint32_t index)
{
	struct call_node *node = &tree->nodes.items[index];
	struct call_leaf *leaf = leaf_at(tree, link);

	leaf->node = index;
	tree->nexts.items[link - 1] = 0;
	node->leads_to_user |= leaf->user_depth > node->depth;
	if (leaf->length > node->depth)
		queue_join(tree, &node->waiting, (struct leaf_queue){ link, link });
}

static uint32_t frame_at(const struct call_tree *tree, const struct call_leaf *leaf, uint32_t depth)
{
	return tree->paths->frames
		.items[tree->from_innermost ? leaf->start - depth : leaf->start + depth];
}

static void add_leaf(struct call_tree *tree, uint32_t link, struct kept_path path)
{
	struct call_leaf *leaf = leaf_at(tree, link);

	leaf->start = path.start + (tree->from_innermost ? path.length - 1 : 0);
	leaf->length = path.length;
	leaf->user_depth = path.user_depths[tree->from_innermost];
	arrive(tree, link, 0);
}

static void sum_leaves(struct call_tree *tree, struct path_cache *paths,
		       const struct shares *shares)
{
	vec_each(leaf, &tree->leaves)
		leaf->sum = (struct call_sum){ 0 };
	vec_resize(&tree->leaves, MAX(tree->leaves.count, MAX(tree->defs->stacks.count, 1) + 1));
	vec_resize(&tree->nexts, tree->leaves.count);
	alloc_room(&tree->nodes, 2 * shares->all.count);
	vec_each(share, &shares->all) {
		const struct amount *amount = &share->amount;
		uint32_t stack = share->key.stack;
		uint32_t link = 1 + path_slot(tree->defs, stack);

		if (share->key.kind != TALLY_BLOCKS)
			continue;
		if (!leaf_at(tree, link)->length)
			add_leaf(tree, link,
				 path_cache_find(paths, tree->roles, tree->defs, stack));
		sum_add(&leaf_at(tree, link)->sum,
			&(struct call_sum){ amount->bytes, amount->blocks, amount->growth,
					    amount->allocs, amount->change });
	}
}

static void sum_nodes(struct call_tree *tree)
{
	struct call_node *nodes = tree->nodes.items;

	vec_each(node, &tree->nodes) {
		node->total = (struct call_sum){ 0 };
		node->own = node->has_listed_child = 0;
	}
	vec_each(leaf, &tree->leaves)
		add_to_node(tree, &nodes[leaf->node], &leaf->sum,
			    leaf->length > nodes[leaf->node].depth);
	for (size_t i = tree->nodes.count; --i;)
		add_to_node(tree, &nodes[nodes[i].parent], &nodes[i].total, true);
}

void call_tree_sum(struct call_tree *tree, struct path_cache *paths, struct role_cache *roles,
		   const struct defs *defs, const struct shares *shares, bool from_innermost)
{
	if (!tree->nodes.count || tree->paths != paths || tree->edition != paths->edition ||
	    tree->from_innermost != from_innermost) {
		tree->nodes.count = tree->identities.count = tree->leaves.count = 0;
		renew_index(tree, tree->index.count);
		tree->paths = paths;
		tree->edition = paths->edition;
		tree->from_innermost = from_innermost;
		*vec_add(&tree->identities) = vec_add(&tree->nodes)->identity = 1;
	}
	tree->roles = roles;
	tree->defs = defs;
	sum_leaves(tree, paths, shares);
	sum_nodes(tree);
}

/* How many more frames all the leaves of a queue share, short of the end of any. */
static uint32_t count_common(const struct call_tree *tree, struct leaf_queue queue, uint32_t depth)
{
	const struct call_leaf *first = leaf_at(tree, queue.first);
	uint32_t end = queue.first == queue.last ? depth : UINT32_MAX;

	for (uint32_t link = queue.first; link && end > depth; link = tree->nexts.items[link - 1]) {
		const struct call_leaf *leaf = leaf_at(tree, link);

		end = MIN(end, leaf->length - 1);
		for (uint32_t i = depth; i < end; i++)
			if (frame_at(tree, leaf, i) != frame_at(tree, first, i))
				end = i;
	}
	return end - depth;
}

/* Every stack of a program may begin with the same dozens of frames, and they pass those as one. */
static void move_together(struct call_tree *tree, struct leaf_queue queue, uint32_t from,
			  uint32_t steps)
{
	struct call_sum sum = { 0 };
	uint32_t to = from, user_depth = 0;

	while (steps--)
		to = descend(
			tree, to,
			frame_at(tree, leaf_at(tree, queue.first), tree->nodes.items[to].depth));
	for (uint32_t link = queue.first; link; link = tree->nexts.items[link - 1]) {
		struct call_leaf *leaf = leaf_at(tree, link);

		sum_add(&sum, &leaf->sum);
		user_depth = MAX(user_depth, leaf->user_depth);
		leaf->node = to;
	}
	queue_join(tree, &tree->nodes.items[to].waiting, queue);
	for (; to != from; to = tree->nodes.items[to].parent) {
		add_to_node(tree, &tree->nodes.items[to], &sum, true);
		tree->nodes.items[to].leads_to_user |= user_depth > tree->nodes.items[to].depth;
	}
}

/* The first few of a queue, fetched side by side rather than one miss of the cache at a time. */
static size_t take_batch(const struct call_tree *tree, uint32_t *first, uint32_t depth,
			 uint32_t links[BATCH], uint32_t frames[BATCH])
{
	size_t count = 0;

	for (; *first && count < BATCH; *first = tree->nexts.items[*first - 1]) {
		__builtin_prefetch(leaf_at(tree, *first));
		links[count++] = *first;
	}
	for (size_t i = 0; i < count; i++)
		frames[i] = frame_at(tree, leaf_at(tree, links[i]), depth);
	return count;
}

static void move_each(struct call_tree *tree, struct leaf_queue queue, uint32_t from)
{
	uint32_t depth = tree->nodes.items[from].depth, links[BATCH], frames[BATCH];
	uint64_t identity = tree->nodes.items[from].identity;
	size_t before = tree->nodes.count, count;
	struct {
		uint32_t frame, child;
	} recent[RECENT_FRAMES] = { 0 };

	while ((count = take_batch(tree, &queue.first, depth, links, frames))) {
		for (size_t i = 0; tree->nodes.count - before > BATCH && i < count; i++)
			__builtin_prefetch(
				home_of(tree, identify(tree->defs, identity, frames[i])));
		for (size_t i = 0; i < count; i++) {
			const struct call_leaf *leaf = leaf_at(tree, links[i]);
			__typeof__(*recent) *known = &recent[frames[i] % RECENT_FRAMES];

			if (!known->child || known->frame != frames[i])
				known->child = descend(tree, from, frames[i]);
			known->frame = frames[i];
			arrive(tree, links[i], known->child);
			add_to_node(tree, &tree->nodes.items[known->child], &leaf->sum,
				    leaf->length > depth + 1);
		}
	}
}

uint32_t call_tree_open(struct call_tree *tree, uint32_t node)
{
	struct leaf_queue queue = tree->nodes.items[node].waiting;
	uint32_t common =
		queue.first ? count_common(tree, queue, tree->nodes.items[node].depth) : 0;

	tree->nodes.items[node].waiting = (struct leaf_queue){ 0 };
	if (common)
		move_together(tree, queue, node, common);
	else if (queue.first)
		move_each(tree, queue, node);
	return tree->nodes.items[node].first_child;
}

uint32_t call_tree_find(const struct call_tree *tree, uint64_t identity)
{
	return tree->index.count ? *slot_of(tree, identity) : 0;
}

void call_tree_each_stack(const struct call_tree *tree, uint32_t node,
			  void (*visit)(uint32_t stack, void *context), void *context)
{
	bool *is_beneath = xcalloc(tree->nodes.count, sizeof(*is_beneath));

	for (size_t i = node; i < tree->nodes.count; i++)
		is_beneath[i] = i == node || is_beneath[tree->nodes.items[i].parent];
	for (size_t i = 0; i < tree->leaves.count; i++)
		if (tree->leaves.items[i].length && is_beneath[tree->leaves.items[i].node])
			visit(i ? i - 1 : STACK_OTHER, context);
	free(is_beneath);
}
