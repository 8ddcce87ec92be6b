/* What makes one job of several nodes: a clock that they share, and a name for each. */
#ifndef MEMTOP_ANALYSIS_NODES_H
#define MEMTOP_ANALYSIS_NODES_H

#include "analysis/when.h"

#define MAX_NODES 256 /* each takes two descriptors, of the usual 1,024 */
#define TOO_MANY_NODES "%zu sources are given, and memtop merges up to %d."

/* It counts from the start of the first node, by the nodes' wall clocks. All zero is empty. */
struct job_clock {
	uint64_t first_unix_ns, last_unix_ns; /* of their starts */
	uint64_t longest_ns;
};

void job_clock_add(struct job_clock *clock, uint64_t started_unix_ns, uint64_t length_ns);

/* False if they did not run at one time, or their clocks disagree. Each then starts at 0. */
bool job_clock_is_shared(const struct job_clock *clock);
uint64_t job_clock_offset_ns(const struct job_clock *clock, uint64_t started_unix_ns);

#define JOB_CLOCK_NOTE                                                                           \
	"The nodes did not run at the same time, or their clocks disagree, so each counts time " \
	"from its own start."

/* Turns a time of the job's into the node's own. NULL, or a sentence to be freed on why not. */
char *when_move_to_node(struct when *when, uint64_t offset_ns, uint64_t length_ns);

/* "at each device's peak", for one node's resolved WHEN. To be freed. */
char *when_describe_for_nodes(struct when when, uint64_t offset_ns);

struct node_naming {
	const char *source;  /* as it was typed */
	const char *machine; /* the host that was typed, else the one recorded, else NULL */
	char *name;	     /* the result, to be freed */
};

/* The machine, or for those that share one, the source. No two are the same. */
void nodes_choose_names(struct node_naming *nodes, size_t count);

#endif
