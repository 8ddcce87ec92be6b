/* Stacks merged into a tree. Its shape is kept between moments, so only the sums are redone. */
#ifndef MEMTOP_ANALYSIS_CALL_TREE_H
#define MEMTOP_ANALYSIS_CALL_TREE_H

#include "analysis/call_path.h"
#include "analysis/holders.h"

/* In place of a frame id: blocks that have no frame to show. */
#define NO_FRAMES (THREAD_START - 1)
#define OTHER_STACKS (THREAD_START - 2)

/* Node 0 is the root. A child's index is above its parent's. */
struct call_node {
	uint64_t identity; /* the same in a tree that is built again */
	uint32_t frame;	   /* an id, THREAD_START, NO_FRAMES or OTHER_STACKS */
	uint32_t parent, first_child, last_child, next_sibling;
	uint32_t depth;
	bool is_user, leads_to_user;
	struct amount total;
	int64_t own; /* bytes of the stacks whose innermost frame this is */
};

/* All zero is empty. For one model only. */
struct call_tree {
	VEC(struct call_node) nodes;
	VEC(uint32_t) leaves; /* by stack: a node plus one */
	struct table by_identity;
	struct path_style style;
	bool from_innermost;
	uint64_t renamings;
};

void call_tree_sum(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
		   const struct shares *shares, struct path_style style, bool from_innermost);

/* 0 if there is none. */
uint32_t call_tree_find(const struct call_tree *tree, uint64_t identity);

/* Whether a stack that has been summed passes through a node. */
bool call_tree_passes(const struct call_tree *tree, uint32_t stack, uint32_t node);

void call_tree_free(struct call_tree *tree);

#endif
