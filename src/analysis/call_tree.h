/*
 * Stacks merged into a tree. It grows only where someone looks, since the whole may have millions
 * of nodes. Its shape is kept between moments, so only the sums are redone.
 */
#ifndef MEMTOP_ANALYSIS_CALL_TREE_H
#define MEMTOP_ANALYSIS_CALL_TREE_H

#include "analysis/holders.h"
#include "analysis/path_cache.h"

/* An amount without its trend. */
struct call_sum {
	int64_t bytes, blocks, growth, allocs, change;
};

static inline bool call_sum_is_listed(const struct call_sum *sum)
{
	return sum->allocs || sum->bytes;
}

/* Leaves, by their indexes plus one. */
struct leaf_queue {
	uint32_t first, last;
};

/* Node 0 is the root. A child's index is above its parent's. */
struct call_node {
	uint64_t identity; /* the same in a tree that is built again */
	uint32_t frame;	   /* an id, THREAD_START, NO_FRAMES or OTHER_STACKS */
	uint32_t parent, first_child, last_child, next_sibling;
	uint32_t depth;
	struct leaf_queue waiting; /* those that go deeper, but have come only this far */
	bool is_user, leads_to_user, has_listed_child;
	struct call_sum total;
	int64_t own; /* bytes of the stacks whose innermost frame this is */
};

/* A stack. */
struct call_leaf {
	struct call_sum sum;
	size_t start;	     /* where the tree's end of its path is, among the frames */
	uint32_t length;     /* 0 until it is first summed */
	uint32_t user_depth; /* of the last of the user's frames, or 0 */
	uint32_t node;	     /* how far it has come */
};

/* All zero is empty. For one model only. */
struct call_tree {
	VEC(struct call_node) nodes;
	VEC(uint64_t) identities;     /* the nodes' again, close together for a search */
	VEC(struct call_leaf) leaves; /* by path_slot() */
	VEC(uint32_t) nexts;	      /* each leaf's in its queue, close together */
	VEC(uint32_t) index;	      /* nodes, by their identities */
	bool from_innermost;
	/* Of the last sum. */
	const struct path_cache *paths;
	uint64_t edition;
	struct role_cache *roles;
	const struct defs *defs;
};

/* The paths must have been renewed, and may not be again until the next sum. */
void call_tree_sum(struct call_tree *tree, struct path_cache *paths, struct role_cache *roles,
		   const struct defs *defs, const struct shares *shares, bool from_innermost);

/*
 * Gives a node all its children, and returns the first or 0. Nodes may move. After a sum, a node's
 * figures are whole once all that are above it have been opened.
 */
uint32_t call_tree_open(struct call_tree *tree, uint32_t node);

/* 0 if there is none so far. */
uint32_t call_tree_find(const struct call_tree *tree, uint64_t identity);

/* Calls visit for each stack that has been summed and passes through a node that is whole. */
void call_tree_each_stack(const struct call_tree *tree, uint32_t node,
			  void (*visit)(uint32_t stack, void *context), void *context);

void call_tree_free(struct call_tree *tree);

#endif
