/* The nodes of one job, kept in step: their names, their clock, and the instant they are at. */
#ifndef MEMTOP_NODES_CLUSTER_H
#define MEMTOP_NODES_CLUSTER_H

#include "analysis/nodes.h"
#include "nodes/node.h"

struct cluster {
	VEC(struct node) nodes;
	struct job_clock clock;
	int fd; /* readable when a node has sent something */

	bool is_looking, is_resting; /* the latter on the OOM of an ended job, unasked */
	struct when when;
	bool is_gathering; /* for an OOM: the nodes without one are yet to be told its time */
};

/* Its nodes are then for the caller to initialize. */
void cluster_init(struct cluster *cluster, size_t count);
void cluster_free(struct cluster *cluster);

/* Steps every node. */
void cluster_step(struct cluster *cluster, uint64_t now_ns);

/* With the meaning that subjects_look_at() gives it. NULL is the present. */
void cluster_look(struct cluster *cluster, const struct when *when);

/* Whether a node has yet to answer that. */
bool cluster_is_busy(const struct cluster *cluster);

uint64_t cluster_offset_ns(const struct cluster *cluster, const struct node *node);
size_t cluster_count_running(const struct cluster *cluster);

/* An earlier node that is the same job on the same machine, or NULL. */
const struct node *cluster_twin(const struct cluster *cluster, const struct node *node);

#endif
