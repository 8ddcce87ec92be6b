/* The keys that lead from a node back to all the ranks. */
#include "tui/views.h"

static bool has_peers(const struct ui *ui)
{
	return ui->whereabouts.has_peers;
}

static bool is_at_door(const struct ui *ui)
{
	const struct whereabouts *where = &ui->whereabouts;

	return where->has_peers && ui->tab == TAB_OVERVIEW && !ui->trail.count &&
	       !typed_line(ui)->len && (!ui->pid || ui->pid == where->came_to_pid) &&
	       (where->came_to_past || !ui_is_in_the_past(ui));
}

static void leave(struct ui *ui, int key)
{
	(void)key;
	ui->whereabouts.wishes_ranks = true;
}

const struct binding node_bindings[] = {
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, "esc", "ranks", NULL, leave, is_at_door },
	{ { 'R' }, "R", NULL, "go back to the ranks of all nodes", leave, has_peers },
	{ { 0 } },
};
