/* Running totals of operators and of kernels, by name. */
#ifndef MEMTOP_MODEL_OP_STATS_H
#define MEMTOP_MODEL_OP_STATS_H

#include <stdint.h>

#include "util/table.h"

#define MAX_OP_NAMES 4096 /* and as many kernels. Name 0 takes those past that */
#define MAX_STREAMS 4	  /* listed for one kernel */

/* Figures take in those of the operators inside it. */
struct op_stats {
	uint64_t key;
	uint32_t name; /* a string */
	uint32_t kind; /* enum op_kind */
	int64_t calls, launches;
	uint64_t total_ns, longest_ns; /* on the host, from its start to its end */
	int64_t allocated;	       /* by all calls, from pools */
	int64_t rise;		       /* the most that one call held beyond what it found */
	int64_t workspace;	       /* the largest */
	uint32_t stack;		       /* of the call that rose most */
};

struct kernel_stats {
	uint64_t key;
	uint32_t name, launcher; /* strings: the second is the last operator to launch it */
	int64_t launches, runs;	 /* runs are those whose time the runtime has reported */
	uint64_t total_ns, longest_ns;
	uint32_t stream_count; /* one more than MAX_STREAMS if there were more */
	uint64_t streams[MAX_STREAMS];
};

/* Each makes it if need be. */
struct op_stats *op_stats_of(struct table *all, uint32_t name, unsigned kind);
struct kernel_stats *kernel_stats_of(struct table *all, uint32_t name);

void kernel_note_stream(struct kernel_stats *kernel, uint64_t stream);

/* "aten", "atb", "atb_kernel" */
const char *op_kind_name(unsigned kind);

#endif
