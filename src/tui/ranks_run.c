/* Runs the table of ranks on the terminal, and passes keys and news on to the node that is open. */
#include <stdio.h>

#include "tui/loop.h"
#include "tui/ranks.h"
#include "tui/terminal.h"
#include "tui/views.h"

#define REFRESH_NS (490 * MILLISECOND) /* sixteen nodes do not send at one time */
#define QUIET_NS (60 * SECOND)	       /* after an OOM has taken the screen */

struct run {
	struct ranks ranks;
	VEC(uint32_t) known_ooms;    /* by node */
	const struct node *alarming; /* whose OOM the user has yet to see, or NULL */
	uint64_t drawn_ns, quiet_until_ns;
	bool has_news, was_busy;
};

static bool is_alone(const struct ranks *ranks)
{
	return ranks->cluster->nodes.count == 1;
}

static void make_screen(struct ranks *ranks)
{
	const struct model *model = ranks->open->stream->model;
	const struct incident *incident = model_incident(model, ranks->entry_oom);
	struct ui *ui;

	ranks->entry.node = ranks->open;
	ranks->screen = screen_new(&ranks->entry);
	ranks->started_unix_ns = model->job.started_unix_ns;
	if (is_alone(ranks))
		return;
	ui = screen_ui(ranks->screen);
	ui->whereabouts.has_peers = true;
	ui->whereabouts.came_to_past = ranks->entry.when.kind != WHEN_NOW;
	ui->whereabouts.came_to_pid = ranks->entry.pid;
	if (ranks->entry_device >= 0) {
		ui->device = ranks->entry_device;
		ui->device_was_chosen = true;
	}
	/* The panel is for the rank that was opened, and rings only for news. */
	ui->dialog = NULL;
	ui->wishes.ring = false;
	ui->flash_until_ns = ranks->came_for_news ? ui->flash_until_ns : 0;
	if (ranks->came_for_news)
		incident = last_failed_incident(model);
	if (incident)
		oom_panel_show(ui, incident);
}

static void tell_of_peers(struct run *run)
{
	struct whereabouts *where = &screen_ui(run->ranks.screen)->whereabouts;

	*where->alert = '\0';
	vec_each(node, &run->ranks.cluster->nodes)
		if (node != run->ranks.open && node_trouble(node, run->ranks.now_ns))
			snprintf(where->alert, sizeof(where->alert), " %.20s SILENT ", node->name);
	if (run->alarming)
		snprintf(where->alert, sizeof(where->alert), " OOM on %.20s ", run->alarming->name);
}

/* A job that has been started anew under its old name has nothing in common with the last. */
static void keep_screen(struct run *run)
{
	struct ranks *ranks = &run->ranks;
	struct node *node = ranks->open;

	if (ranks->screen && node->stream->model->job.started_unix_ns != ranks->started_unix_ns)
		ranks_open(ranks, &(struct ranks_row){ node });
	if (node && node->stream && !ranks->screen) {
		make_screen(ranks);
		run->has_news = true;
	}
	if (!ranks->screen || run->alarming == node)
		run->alarming = NULL;
	if (!ranks->screen)
		return;
	tell_of_peers(run);
	run->has_news |= screen_hear(ranks->screen);
}

static void open_victim(struct ranks *ranks, struct node *node)
{
	struct ranks_row row = { node };

	cluster_look(ranks->cluster, NULL);
	ranks_update(ranks);
	vec_each(placing, &ranks->league.all)
		if (!row.placing && &ranks->cluster->nodes.items[placing->node] == node)
			row.placing = placing;
	ranks_open(ranks, &row);
	ranks->came_for_news = true;
}

/* As on one machine, the panel comes up by itself; but not over a node that the user has opened. */
static void announce(struct run *run)
{
	struct ranks *ranks = &run->ranks;

	for (size_t i = 0; i < run->known_ooms.count && !is_alone(ranks); i++) {
		struct node *node = &ranks->cluster->nodes.items[i];
		bool is_news = node->digest.failed_ooms > run->known_ooms.items[i];

		run->known_ooms.items[i] = node->digest.failed_ooms;
		if (!is_news || node == ranks->open || ranks->was_told_to_stop)
			continue;
		if (ranks->open)
			run->alarming = node;
		if (ranks->now_ns < run->quiet_until_ns)
			continue;
		run->quiet_until_ns = ranks->now_ns + QUIET_NS;
		terminal_ring();
		if (!ranks->open && !ranks->dialog)
			open_victim(ranks, node);
	}
}

static bool step(void *context, int fd)
{
	struct run *run = context;
	struct ranks *ranks = &run->ranks;
	bool is_busy;

	(void)fd;
	ranks->now_ns = clock_now_ns();
	cluster_step(ranks->cluster, ranks->now_ns);
	keep_screen(run);
	announce(run);
	is_busy = cluster_is_busy(ranks->cluster);
	run->has_news |= run->was_busy && !is_busy;
	run->was_busy = is_busy;
	return true;
}

static bool goes_on(const struct ranks *ranks)
{
	bool waits_for_end = ranks->was_told_to_stop || ranks->dialog == RANKS_QUIT ||
			     ranks->dialog == RANKS_STOP;

	return !ranks->wishes_leave && (!waits_for_end || cluster_count_running(ranks->cluster));
}

static bool tick(void *context, bool *wants_redraw)
{
	struct run *run = context;
	struct ranks *ranks = &run->ranks;
	bool screen_goes_on = true;

	step(run, -1);
	if (ranks->screen)
		screen_goes_on = screen_tick(ranks->screen, wants_redraw);
	*wants_redraw |=
		run->has_news || (!ranks->screen && ranks->now_ns - run->drawn_ns >= REFRESH_NS);
	return goes_on(ranks) && (screen_goes_on || !is_alone(ranks));
}

static void draw(void *context, struct canvas *canvas)
{
	struct run *run = context;
	struct ranks *ranks = &run->ranks;

	run->drawn_ns = ranks->now_ns = clock_now_ns();
	run->has_news = false;
	ranks_draw(ranks, canvas);
}

/* With several nodes, quitting and stopping are about all of them. */
static bool handle_in_node(struct ranks *ranks, struct input input, const struct canvas *canvas)
{
	struct ui *ui = screen_ui(ranks->screen);
	bool screen_goes_on = screen_handle(ranks->screen, input, canvas);

	if (is_alone(ranks))
		return screen_goes_on;
	if (ui_is_quitting(ui)) {
		ui->dialog = NULL;
		ranks_quit(ranks, input.key);
	} else if (ui->whereabouts.wishes_ranks) {
		ranks_close(ranks);
	}
	return goes_on(ranks);
}

static bool handle(void *context, struct input input, const struct canvas *canvas)
{
	struct ranks *ranks = &((struct run *)context)->ranks;

	ranks->now_ns = clock_now_ns();
	if (ranks->screen && !ranks->dialog)
		return handle_in_node(ranks, input, canvas);
	ranks_update(ranks);
	ranks_handle(ranks, input, canvas);
	return goes_on(ranks);
}

int ranks_run(struct cluster *cluster, const struct screen_config *first)
{
	struct run run = { { cluster, .entry = *first } };
	int ending;

	vec_each(node, &cluster->nodes)
		*vec_add(&run.known_ooms) = node->digest.failed_ooms;
	if (is_alone(&run.ranks))
		run.ranks.open = cluster->nodes.items;
	step(&run, -1);
	ending = loop_run(&(struct program){ &run, draw, handle, tick, step, cluster->fd });
	ranks_free(&run.ranks);
	vec_free(&run.known_ooms);
	return ending;
}
