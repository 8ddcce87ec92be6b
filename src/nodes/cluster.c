#include "nodes/cluster.h"

#include <sys/epoll.h>
#include <unistd.h>

void cluster_init(struct cluster *cluster, size_t count)
{
	*cluster = (struct cluster){ .fd = epoll_create1(EPOLL_CLOEXEC) };
	vec_resize(&cluster->nodes, count);
}

void cluster_free(struct cluster *cluster)
{
	vec_each(node, &cluster->nodes)
		node_free(node);
	vec_free(&cluster->nodes);
	if (cluster->fd >= 0)
		close(cluster->fd);
}

/* Closing a descriptor takes it off again. */
static void watch(struct cluster *cluster, struct link *link)
{
	if (!link || link->is_watched || link->fd < 0)
		return;
	link->is_watched = true;
	epoll_ctl(cluster->fd, EPOLL_CTL_ADD, link->fd, &(struct epoll_event){ EPOLLIN });
}

static void choose_names(struct cluster *cluster)
{
	struct node_naming *namings = xcalloc(cluster->nodes.count, sizeof(*namings));
	size_t at = 0;

	vec_each(node, &cluster->nodes)
		namings[at++] =
			(struct node_naming){ node->source,
					      *node->address.host ? address_machine(&node->address)
								  : node->digest.machine };
	nodes_choose_names(namings, at);
	while (at-- > 0) {
		free(cluster->nodes.items[at].name);
		cluster->nodes.items[at].name = namings[at].name;
	}
	free(namings);
}

uint64_t cluster_offset_ns(const struct cluster *cluster, const struct node *node)
{
	return node->has_digest ? job_clock_offset_ns(&cluster->clock, node->digest.started_unix_ns)
				: 0;
}

size_t cluster_count_running(const struct cluster *cluster)
{
	size_t count = 0;

	vec_each(node, &cluster->nodes)
		count += node->digest.is_live;
	return count;
}

const struct node *cluster_twin(const struct cluster *cluster, const struct node *node)
{
	for (const struct node *other = cluster->nodes.items; other < node; other++)
		if (node->has_digest && other->has_digest &&
		    other->digest.started_unix_ns == node->digest.started_unix_ns &&
		    strcmp(other->digest.machine, node->digest.machine) == 0)
			return other;
	return NULL;
}

static void put_at(struct cluster *cluster, struct node *node, struct when when)
{
	char *why = node->has_digest
			    ? when_move_to_node(&when, cluster_offset_ns(cluster, node),
						node->digest.is_live ? UINT64_MAX / 2
								     : node->digest.time_ns)
			    : NULL;

	if (why)
		node_refuse_look(node, why);
	else
		node_look(node, &when);
	free(why);
}

static bool has_failed_oom(const struct cluster *cluster)
{
	vec_each(node, &cluster->nodes)
		if (node->digest.failed_ooms)
			return true;
	return false;
}

void cluster_look(struct cluster *cluster, const struct when *when)
{
	bool wants_failed =
		when && when->kind == WHEN_OOM && !when->number && has_failed_oom(cluster);

	cluster->is_looking = when && when->kind != WHEN_NOW;
	cluster->is_resting = false;
	cluster->when = when ? *when : (struct when){ WHEN_NOW };
	cluster->is_gathering = cluster->when.kind == WHEN_OOM;
	vec_each(node, &cluster->nodes) {
		if (!cluster->is_looking)
			node_look(node, NULL);
		else if (wants_failed && !node->digest.failed_ooms)
			node_refuse_look(node, "it had no OOM.");
		else
			put_at(cluster, node, cluster->when);
	}
}

static bool is_awaited(const struct node *node)
{
	return node->looks_unanswered && node_state(node, clock_now_ns()) == NODE_UP;
}

bool cluster_is_busy(const struct cluster *cluster)
{
	vec_each(node, &cluster->nodes)
		if (is_awaited(node))
			return true;
	return false;
}

/* Those that had no OOM go to the time of the earliest, or if they lack that, to their peaks. */
static void gather(struct cluster *cluster)
{
	struct when earliest = { WHEN_TIME, .time_ns = UINT64_MAX };

	vec_each(node, &cluster->nodes)
		if (node->has_sight && node->sight.when.kind == WHEN_OOM)
			earliest.time_ns = MIN(earliest.time_ns, cluster_offset_ns(cluster, node) +
									 node->sight.when.time_ns);
	cluster->is_gathering = false;
	vec_each(node, &cluster->nodes) {
		if (node->has_sight || !*node->refusal || earliest.time_ns == UINT64_MAX ||
		    node->looked_at.kind == WHEN_PEAK)
			continue;
		cluster->is_gathering = true;
		if (node->looked_at.kind != WHEN_TIME && job_clock_is_shared(&cluster->clock))
			put_at(cluster, node, earliest);
		if (*node->refusal)
			put_at(cluster, node, (struct when){ WHEN_PEAK, .device = -1 });
	}
}

/* Without an OOM, each node's own digest already rests on its peak. */
static void rest(struct cluster *cluster)
{
	bool should = cluster->nodes.count > 1 && !cluster_count_running(cluster) &&
		      has_failed_oom(cluster);

	vec_each(node, &cluster->nodes)
		should &= node->has_digest || node->why;
	if (should && !cluster->is_looking) {
		cluster_look(cluster, &(struct when){ WHEN_OOM, .device = -1 });
		cluster->is_resting = true;
	} else if (!should && cluster->is_resting) {
		cluster_look(cluster, NULL);
	}
}

void cluster_step(struct cluster *cluster, uint64_t now_ns)
{
	bool has_newcomer = false;

	cluster->clock = (struct job_clock){ 0 };
	vec_each(node, &cluster->nodes) {
		uint64_t before_unix_ns = node->digest.started_unix_ns;

		node_step(node, now_ns);
		has_newcomer |= !node->name || node->digest.started_unix_ns != before_unix_ns;
		watch(cluster, node->link);
		watch(cluster, node->spare);
		if (node->has_digest)
			job_clock_add(&cluster->clock, node->digest.started_unix_ns,
				      node->digest.time_ns);
	}
	if (has_newcomer)
		choose_names(cluster);
	/* It may have moved the start of the job. */
	if (has_newcomer && cluster->is_looking)
		cluster_look(cluster, cluster->is_resting ? NULL : &cluster->when);
	rest(cluster);
	if (cluster->is_gathering && !cluster_is_busy(cluster))
		gather(cluster);
}
