/* Stacks merged into a tree. Its shape is kept between moments, so only the sums are redone. */
#ifndef MEMTOP_ANALYSIS_CALL_TREE_H
#define MEMTOP_ANALYSIS_CALL_TREE_H

#include "analysis/call_path.h"
#include "analysis/holders.h"

/* In place of a frame id: blocks that have no frame to show. */
#define NO_FRAMES (THREAD_START - 1)
#define OTHER_STACKS (THREAD_START - 2)

/* An amount without its trend, since a tree may have a million nodes. */
struct call_sum {
	int64_t bytes, blocks, growth, allocs, change;
};

/* Node 0 is the root. A child's index is above its parent's. */
struct call_node {
	uint64_t identity; /* the same in a tree that is built again */
	uint32_t frame;	   /* an id, THREAD_START, NO_FRAMES or OTHER_STACKS */
	uint32_t parent, first_child, last_child, next_sibling;
	uint32_t depth;
	bool is_user, leads_to_user;
	struct call_sum total;
	int64_t own; /* bytes of the stacks whose innermost frame this is */
};

struct call_leaf {
	uint32_t node;		 /* plus one */
	struct call_sum counted; /* in that node and those above it */
};

/* All zero is empty. For one model only. */
struct call_tree {
	VEC(struct call_node) nodes;
	VEC(uint64_t) identities;     /* the nodes' again, close together for a search */
	VEC(struct call_leaf) leaves; /* by stack */
	struct call_leaf other;	      /* of STACK_OTHER */
	struct table late_children;   /* those behind more siblings than are worth passing */
	struct path_style style;
	bool from_innermost;
	uint64_t renamings;
};

void call_tree_sum(struct call_tree *tree, struct role_cache *roles, const struct defs *defs,
		   const struct shares *shares, struct path_style style, bool from_innermost);

/* 0 if there is none. It looks through them all. */
uint32_t call_tree_find(const struct call_tree *tree, uint64_t identity);

/* Whether a stack that has been summed passes through a node. */
bool call_tree_passes(const struct call_tree *tree, uint32_t stack, uint32_t node);

void call_tree_free(struct call_tree *tree);

#endif
