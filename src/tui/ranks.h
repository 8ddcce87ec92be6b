/*
 * The screen on several nodes: a table of all their ranks, from which Enter opens one node in the
 * ordinary screen. Keys change this state and drawing reads it; neither touches a terminal.
 */
#ifndef MEMTOP_TUI_RANKS_H
#define MEMTOP_TUI_RANKS_H

#include "analysis/league.h"
#include "nodes/cluster.h"
#include "tui/input.h"
#include "tui/list.h"
#include "tui/screen.h"

/* A rank, or a node: in the table of nodes, or for want of any rank of its. */
struct ranks_row {
	struct node *node;
	const struct placing *placing; /* for a node, its worst; NULL if it has none */
};

struct row_identity {
	const struct node *node; /* NULL for none */
	uint32_t pid;
	uint16_t device;
};

enum ranks_dialog {
	RANKS_NO_DIALOG,
	RANKS_HELP,
	RANKS_QUIT,
	RANKS_STOP,
	RANKS_TYPING_FILTER,
	RANKS_TYPING_WHEN,
	RANKS_DIALOG_COUNT
};

struct ranks {
	struct cluster *cluster;
	uint64_t now_ns;

	struct league league;
	VEC(struct ranks_row) rows;
	struct list list;
	struct row_identity selected; /* until the user moves, the cursor stays on the worst */
	bool lists_nodes, is_in_order;
	struct buf filter, typed_when, message;
	uint64_t message_until_ns;

	enum ranks_dialog dialog;
	int proposed_signal;
	bool was_told_to_stop, wishes_leave;

	/* The node that is open, or being opened while there is no screen yet. */
	struct node *open;
	struct screen_config entry;
	struct screen *screen;
	uint64_t started_unix_ns; /* of the job that the screen is on */
	int entry_device;	  /* or -1 */
	uint32_t entry_oom;	  /* whose panel comes up, or 0 */
	bool came_for_news;
};

struct ranks_key {
	int keys[12];
	const char *label;
	const char *hint, *help; /* NULL keeps it out of the footer, or of the help */
	void (*act)(struct ranks *ranks, int key);
	bool (*applies)(const struct ranks *ranks); /* NULL for always */
};

/* The keys that work just now, up to an empty one. */
const struct ranks_key *ranks_keys(enum ranks_dialog dialog);

static inline bool ranks_key_applies(const struct ranks *ranks, const struct ranks_key *key)
{
	return !key->applies || key->applies(ranks);
}

/* Makes the rows anew. They point into the nodes' digests, so it must follow every step. */
void ranks_update(struct ranks *ranks);
const struct ranks_row *ranks_row(const struct ranks *ranks); /* under the cursor, or NULL */
void ranks_select(struct ranks *ranks);			      /* that one */

void ranks_handle(struct ranks *ranks, struct input input, const struct canvas *canvas);
void ranks_open(struct ranks *ranks, const struct ranks_row *row);
void ranks_close(struct ranks *ranks);
void ranks_quit(struct ranks *ranks, int key);
void ranks_say(struct ranks *ranks, const char *format, ...) PRINTF_LIKE(2, 3);

void ranks_draw(struct ranks *ranks, struct canvas *canvas); /* or the node that is open */
void ranks_draw_table(struct ranks *ranks, struct canvas *canvas, struct rect rect);

/* Why a node's row has no figures, or NULL. */
const char *ranks_excuse(const struct ranks *ranks, const struct node *node);

void ranks_free(struct ranks *ranks);

/*
 * Returns as loop_run() does. `first` has the choice of OOMs, and for a lone node, which is opened
 * at once, the instant and the process.
 */
int ranks_run(struct cluster *cluster, const struct screen_config *first);

#endif
