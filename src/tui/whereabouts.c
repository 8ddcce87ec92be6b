/* The keys that lead from a node back to all the ranks. */
#include "tui/views.h"

static bool is_at_door(const struct ui *ui)
{
	const struct whereabouts *where = &ui->whereabouts;

	return where->has_peers && ui->tab == TAB_OVERVIEW && !ui->trail.count &&
	       !typed_line(ui)->len && (!ui->pid || ui->pid == where->came_to_pid) &&
	       (where->came_to_past || !ui_is_in_the_past(ui));
}

static bool is_further_in(const struct ui *ui)
{
	return ui->whereabouts.has_peers && !is_at_door(ui);
}

static void leave(struct ui *ui, int key)
{
	(void)key;
	ui->whereabouts.wishes_ranks = true;
}

const struct binding node_bindings[] = {
	{ { PRESS_ESCAPE, PRESS_BACKSPACE, 'R' }, "esc", "ranks", NULL, leave, is_at_door },
	{ { 'R' }, "R", "ranks", "go back to the ranks of all nodes", leave, is_further_in },
	{ { 0 } },
};
