/* Operators and kernels in order, and memory by the operator that allocated it. */
#ifndef MEMTOP_ANALYSIS_OP_LISTS_H
#define MEMTOP_ANALYSIS_OP_LISTS_H

#include "analysis/holders.h"
#include "model/operators.h"

#define NO_OPERATOR "(no operator)"

/* All zero is empty. Of the whole job and the whole run. */
struct op_lists {
	VEC(struct op_stats) operators;	  /* those that allocate most first */
	VEC(struct kernel_stats) kernels; /* the longest in all first, then the most launched */
};

void op_lists_find(struct op_lists *lists, const struct model *model); /* replaces them */
void op_lists_free(struct op_lists *lists);

/* "0x7f00, 0x7f80" */
void kernel_put_streams(struct buf *out, const struct kernel_stats *kernel);

/* The operator in a stack's native frames, which needs no --ops. Nothing if there is none. */
void stack_put_operator(struct buf *out, struct site_cache *sites, const struct defs *defs,
			const struct tally_key *key);

/* For holders_sum(): one operator's blocks from one pool. It is the same in any model. */
uint64_t operator_identity(struct site_cache *sites, const struct defs *defs,
			   const struct tally_key *key);

/* As holders_find(), by operator. Each holder's site is that of its largest stack. */
void operator_holders_find(struct holders *holders, struct site_cache *sites,
			   const struct model *model, const struct moment *moment,
			   struct scope scope);

#endif
