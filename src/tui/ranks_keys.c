/* The keys of the table of ranks, and of its dialogs. */
#include <signal.h>

#include "tui/ranks.h"
#include "tui/views.h"

static void move(struct ranks *ranks, int key)
{
	list_move(&ranks->list, key, 0);
	ranks_select(ranks);
}

static bool has_row(const struct ranks *ranks)
{
	return ranks_row(ranks);
}

static void open_row(struct ranks *ranks, int key)
{
	const struct ranks_row *row = ranks_row(ranks);

	(void)key;
	ranks_select(ranks);
	if (node_state(row->node, ranks->now_ns) == NODE_UP)
		ranks_open(ranks, row);
	else
		ranks_say(ranks, "%s cannot be opened until it answers.", row->node->name);
}

static void switch_table(struct ranks *ranks, int key)
{
	ranks->lists_nodes = key == '1' || key == '2' ? key == '2' : !ranks->lists_nodes;
	ranks->list.cursor = 0;
}

static void switch_order(struct ranks *ranks, int key)
{
	(void)key;
	ranks->is_in_order = !ranks->is_in_order;
}

static void start_typing(struct ranks *ranks, int key)
{
	ranks->typed_when.len = 0;
	ranks->dialog = key == '/' ? RANKS_TYPING_FILTER : RANKS_TYPING_WHEN;
}

static bool is_in_the_past(const struct ranks *ranks)
{
	return ranks->cluster->is_looking && !ranks->cluster->is_resting;
}

static void toggle_peak(struct ranks *ranks, int key)
{
	bool is_there = is_in_the_past(ranks) && ranks->cluster->when.kind == WHEN_PEAK;

	(void)key;
	cluster_look(ranks->cluster, is_there ? NULL : &(struct when){ WHEN_PEAK, .device = -1 });
}

static bool has_oom(const struct ranks *ranks)
{
	vec_each(node, &ranks->cluster->nodes)
		if (node->digest.failed_ooms || node->digest.cured_ooms)
			return true;
	return false;
}

static void go_to_oom(struct ranks *ranks, int key)
{
	(void)key;
	cluster_look(ranks->cluster, &(struct when){ WHEN_OOM, .device = -1 });
}

static void come_back(struct ranks *ranks, int key)
{
	(void)key;
	cluster_look(ranks->cluster, NULL);
}

static bool can_go_back(const struct ranks *ranks)
{
	return ranks->open || ranks->filter.len || is_in_the_past(ranks);
}

static void go_back(struct ranks *ranks, int key)
{
	if (ranks->open)
		ranks_close(ranks);
	else if (ranks->filter.len)
		ranks->filter.len = 0;
	else
		come_back(ranks, key);
}

static bool has_trouble(const struct ranks *ranks)
{
	vec_each(node, &ranks->cluster->nodes)
		if (node_trouble(node, ranks->now_ns))
			return true;
	return false;
}

static void retry(struct ranks *ranks, int key)
{
	(void)key;
	vec_each(node, &ranks->cluster->nodes)
		if (node_trouble(node, ranks->now_ns) && !node->spare)
			node_retry(node);
	ranks_say(ranks, "Trying again.");
}

static void show_help(struct ranks *ranks, int key)
{
	(void)key;
	ranks->dialog = RANKS_HELP;
}

static void close_dialog(struct ranks *ranks, int key)
{
	(void)key;
	ranks->dialog = RANKS_NO_DIALOG;
}

void ranks_quit(struct ranks *ranks, int key)
{
	(void)key;
	ranks->wishes_leave = !cluster_count_running(ranks->cluster);
	ranks->dialog = RANKS_QUIT;
}

static void detach(struct ranks *ranks, int key)
{
	(void)key;
	ranks->wishes_leave = true;
}

static void ask_to_confirm(struct ranks *ranks, int key)
{
	ranks->proposed_signal = key == 'k' ? SIGKILL : SIGTERM;
	ranks->dialog = RANKS_STOP;
}

static void stop(struct ranks *ranks, int key)
{
	const struct node *missed = NULL;

	close_dialog(ranks, key);
	ranks_close(ranks);
	vec_each(node, &ranks->cluster->nodes)
		if (!node_signal(node, ranks->proposed_signal) && !node->digest.has_ended)
			missed = node;
	ranks->was_told_to_stop = true;
	if (missed)
		ranks_say(ranks, "%s is out of reach, and was not told to stop.", missed->name);
	else
		ranks_say(ranks, "Waiting for the job to end. q offers to kill it.");
}

static bool was_told_to_stop(const struct ranks *ranks)
{
	return ranks->was_told_to_stop;
}

static const struct ranks_key table_keys[] = {
	{ { MOVE_KEYS }, "↑↓", NULL, "move; also j k, page keys, home, end and the mouse", move },
	{ { PRESS_ENTER },
	  "enter",
	  "open",
	  "open the node in every view; R comes back",
	  open_row,
	  has_row },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, "esc", "back", "go back", go_back, can_go_back },
	{ { 'r' },
	  "r",
	  "retry",
	  "dial the nodes that are lost or stalled, now",
	  retry,
	  has_trouble },
	{ { 'v', 'V', PRESS_TAB, PRESS_BACK_TAB, '1', '2' },
	  "v",
	  "view",
	  "list the ranks, or the nodes; also 1 and 2",
	  switch_table },
	{ { 's' }, "s", "sort", "the worst first, or in order", switch_order },
	{ { '/' },
	  "/",
	  "filter",
	  "keep to a rank, or to a node, a device or a note",
	  start_typing },
	{ { 'p' }, "p", "peak", "go to each device's own peak, and back", toggle_peak },
	{ { 'o' },
	  "o",
	  "OOM",
	  "go to the OOM, and see the other nodes as they were",
	  go_to_oom,
	  has_oom },
	{ { 't' }, "t", "go to", "type an instant, as for --at", start_typing },
	{ { 'n' }, "n", NULL, "come back to now", come_back, is_in_the_past },
	{ { '?', PRESS_F1 }, "?", "help", "show these keys", show_help },
	{ { 'q', PRESS_INTERRUPT, PRESS_F10 },
	  "q",
	  "quit",
	  "leave; a job that is running goes on unless you stop it",
	  ranks_quit },
	{ { 0 } },
};

static const struct ranks_key help_keys[] = {
	{ { PRESS_ESCAPE, '?', 'q', PRESS_ENTER, PRESS_F1, PRESS_BACKSPACE, PRESS_INTERRUPT },
	  "esc",
	  "close",
	  NULL,
	  close_dialog },
	{ { 0 } },
};

static const struct ranks_key quit_keys[] = {
	{ { PRESS_ENTER, 'd', 'q', PRESS_INTERRUPT },
	  "enter",
	  "detach",
	  "detach: the job goes on, on every node",
	  detach },
	{ { 's' }, "s", "stop", "stop it on every node, with SIGTERM", ask_to_confirm },
	{ { 'k' },
	  "k",
	  "kill",
	  "kill it on every node, with SIGKILL",
	  ask_to_confirm,
	  was_told_to_stop },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, "esc", "stay", "stay", close_dialog },
	{ { 0 } },
};

static const struct ranks_key stop_keys[] = {
	{ { PRESS_ESCAPE, 'n', PRESS_ENTER, PRESS_BACKSPACE },
	  "esc",
	  "no",
	  "no, let it run",
	  close_dialog },
	{ { 'y' }, "y", "yes", "yes, end the job on every node", stop },
	{ { 0 } },
};

const struct ranks_key *ranks_keys(enum ranks_dialog dialog)
{
	static const struct ranks_key *const tables[RANKS_DIALOG_COUNT] = {
		[RANKS_HELP] = help_keys,
		[RANKS_QUIT] = quit_keys,
		[RANKS_STOP] = stop_keys,
	};

	return tables[dialog] ? tables[dialog] : table_keys;
}

static void go_to_typed_when(struct ranks *ranks)
{
	struct when when;

	if (when_parse(buf_text(&ranks->typed_when), &when))
		cluster_look(ranks->cluster, &when);
	else if (ranks->typed_when.len)
		ranks_say(ranks, "Type " WHEN_FORMS ".");
}

/* False for a key that is not for the line, such as an arrow. */
static bool type(struct ranks *ranks, int key)
{
	struct buf *line = ranks->dialog == RANKS_TYPING_WHEN ? &ranks->typed_when : &ranks->filter;

	if (key == PRESS_ENTER && ranks->dialog == RANKS_TYPING_WHEN)
		go_to_typed_when(ranks);
	if (key == PRESS_ESCAPE || key == PRESS_INTERRUPT)
		line->len = 0;
	if (key != PRESS_ESCAPE && key != PRESS_INTERRUPT && key != PRESS_ENTER)
		return edit_line(line, key);
	ranks->dialog = RANKS_NO_DIALOG;
	return true;
}

/* A click on the row that is selected already opens it. */
static int take_click(struct ranks *ranks, const struct hotspot *hotspot)
{
	if (ranks->dialog >= RANKS_TYPING_FILTER)
		ranks->dialog = RANKS_NO_DIALOG;
	if (hotspot->key != CLICK_ROW || ranks->dialog)
		return hotspot->key;
	if (hotspot->value == ranks->list.cursor && ranks->selected.node)
		return PRESS_ENTER;
	list_move(&ranks->list, CLICK_ROW, hotspot->value);
	ranks_select(ranks);
	return 0;
}

static void dispatch(struct ranks *ranks, int pressed)
{
	for (const struct ranks_key *key = ranks_keys(ranks->dialog); key->act; key++) {
		for (size_t i = 0; i < ARRAY_LEN(key->keys) && key->keys[i]; i++) {
			if (key->keys[i] == pressed && ranks_key_applies(ranks, key)) {
				key->act(ranks, pressed);
				return;
			}
		}
	}
}

void ranks_handle(struct ranks *ranks, struct input input, const struct canvas *canvas)
{
	const struct hotspot *hotspot =
		input.key == CLICK ? canvas_hotspot_at(canvas, input.x, input.y) : NULL;
	int key = hotspot ? take_click(ranks, hotspot) : input.key;

	ranks->message.len = 0;
	if (key && (ranks->dialog < RANKS_TYPING_FILTER || !type(ranks, key)))
		dispatch(ranks, key);
	ranks_update(ranks);
}
