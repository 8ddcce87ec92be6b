#include "cli/show_nodes.h"

#include <poll.h>
#include <signal.h>

#include "cli/cli.h"
#include "cli/remote.h"
#include "cli/show.h"
#include "export/report.h"
#include "tui/ranks.h"
#include "util/text.h"

#define STEP_MS 50
#define STRAGGLER_NS (2 * SECOND) /* the screen waits that long for the rest, once one is there */

static void dial(struct cluster *cluster)
{
	VEC(struct call) calls = { 0 };

	vec_each(node, &cluster->nodes)
		*vec_add(&calls) = (struct call){ node->address, node_opening(node) };
	remote_dial(calls.items, calls.count, true);
	for (size_t i = 0; i < calls.count; i++) {
		node_adopt(&cluster->nodes.items[i], calls.items[i].link);
		free(calls.items[i].opening);
	}
	vec_free(&calls);
}

static void step(struct cluster *cluster)
{
	poll(&(struct pollfd){ cluster->fd, POLLIN }, 1, STEP_MS);
	cluster_step(cluster, clock_now_ns());
}

/* Complains of each that has failed, and returns whether any is there. */
static bool await_digests(struct cluster *cluster)
{
	uint64_t first_ns = 0;
	bool is_waiting;

	do {
		step(cluster);
		is_waiting = false;
		vec_each(node, &cluster->nodes) {
			first_ns = node->has_digest && !first_ns ? clock_now_ns() : first_ns;
			is_waiting |= !node->has_digest && !node->why &&
				      node_state(node, clock_now_ns()) != NODE_STALLED;
		}
	} while (is_waiting && (!first_ns || clock_now_ns() < first_ns + STRAGGLER_NS));
	vec_each(node, &cluster->nodes)
		if (!node->has_digest && node_trouble(node, clock_now_ns()))
			remote_complain(&node->address, node_trouble(node, clock_now_ns()));
	return first_ns;
}

static int check_alone(struct cluster *cluster, struct screen_config config)
{
	struct node *node = cluster->nodes.items;

	node_follow(node, true);
	while (!node->stream && !node_trouble(node, clock_now_ns()))
		step(cluster);
	if (!node->stream) {
		remote_complain(&node->address, node_trouble(node, clock_now_ns()));
		return EXIT_FAILURE;
	}
	config.stream = node->stream;
	return show_check_choices(&config);
}

static int check_several(struct cluster *cluster, const struct when *when)
{
	const struct node *refuser = NULL;

	vec_each(node, &cluster->nodes)
		if (cluster_twin(cluster, node))
			return complain(EXIT_FAILURE, "%s and %s are the same node. Give it once.",
					cluster_twin(cluster, node)->source, node->source);
	if (when->kind == WHEN_NOW)
		return GO_ON;
	cluster_look(cluster, when);
	while (cluster_is_busy(cluster) || cluster->is_gathering)
		step(cluster);
	vec_each(node, &cluster->nodes) {
		if (node->has_sight)
			return GO_ON;
		refuser = !refuser && *node->refusal ? node : refuser;
	}
	return refuser ? complain(EXIT_FAILURE, "no node has that instant. On %s: %s",
				  refuser->name, refuser->refusal)
		       : GO_ON;
}

static void say_farewell(const struct cluster *cluster, enum errand errand)
{
	const struct node *first = cluster->nodes.items;
	struct buf text = { 0 }, line = { 0 };

	if (errand == ERRAND_REPLAY)
		return;
	if (cluster->nodes.count == 1 && first->stream && first->stream->model->ended)
		report_put_summary(&text, first->stream->model);
	vec_each(node, &cluster->nodes) {
		if (!node->digest.has_ended || !*node->digest.recording_path)
			continue;
		buf_printf(&line, "%s %s%s%s",
			   line.len ? "" : "memtop: to see it again: memtop replay",
			   node->address.host, *node->address.host ? ":" : "",
			   node->digest.recording_path);
	}
	if (cluster_count_running(cluster)) {
		line.len = 0;
		buf_puts(&line, "memtop: the job goes on. To come back: memtop attach");
		vec_each(node, &cluster->nodes)
			buf_printf(&line, " %s", node->source);
	}
	text_put_printable(&text, buf_text(&line));
	buf_puts(&text, line.len ? "\n" : "");
	buf_free(&line);
	print_output(&text);
}

static int show(struct cluster *cluster, enum errand errand, struct screen_config config)
{
	int status, ending;

	dial(cluster);
	if (!await_digests(cluster))
		return EXIT_FAILURE;
	status = cluster->nodes.count == 1 ? check_alone(cluster, config)
					   : check_several(cluster, &config.when);
	if (status != GO_ON)
		return status;
	ending = ranks_run(cluster, &config);
	status = status_of_ending(ending);
	if (ending != SIGHUP)
		say_farewell(cluster, errand);
	return status == GO_ON ? EXIT_SUCCESS : status;
}

int show_nodes(char *const *sources, size_t count, enum errand errand, struct screen_config config)
{
	struct cluster cluster;
	int status;

	if (count > MAX_NODES)
		return complain(EXIT_USAGE, TOO_MANY_NODES, count, MAX_NODES);
	if (count > 1 && config.pid)
		return complain(EXIT_USAGE, "a pid means something on one node only, so --process "
					    "takes one source. Without it, Enter opens a rank.");
	if (!show_check_terminal())
		return EXIT_FAILURE;
	signal(SIGPIPE, SIG_IGN);
	cluster_init(&cluster, count);
	for (size_t i = 0; i < count; i++)
		node_init(&cluster.nodes.items[i], sources[i], remote_address(sources[i]), errand);
	status = show(&cluster, errand, config);
	cluster_free(&cluster);
	return status;
}
