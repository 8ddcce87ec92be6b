/*
 * The screen's state. Keys change it and drawing reads it; neither touches a terminal, so tests can
 * do both at any size. A view is a table row: how to fill its rows, how to draw them, and its keys.
 */
#ifndef MEMTOP_TUI_UI_H
#define MEMTOP_TUI_UI_H

#include "analysis/call_tree.h"
#include "analysis/gaps.h"
#include "analysis/leaks.h"
#include "analysis/prose.h"
#include "analysis/when.h"
#include "tui/baseline.h"
#include "tui/census.h"
#include "tui/chart.h"
#include "tui/cursor.h"
#include "tui/diagnosis.h"
#include "tui/filter.h"
#include "tui/input.h"
#include "tui/landmarks.h"
#include "tui/list.h"
#include "tui/log.h"
#include "tui/op_review.h"
#include "tui/upkeep.h"
#include "tui/whereabouts.h"

struct ui;
struct page;
struct column;

/* The footer, the help and the dispatch all read these. A table of them ends with an empty one. */
struct binding {
	int keys[12];
	const char *label;
	const char *hint; /* for the footer; NULL keeps it out of there */
	const char *help; /* NULL keeps it out of the help */
	void (*act)(struct ui *ui, int key);
	bool (*applies)(const struct ui *ui); /* NULL for always */
};

struct view {
	const char *title;
	/* Rebuilds the page's rows. Not called for a key that only moves the cursor. */
	void (*update)(struct ui *ui, struct page *page);
	void (*draw)(struct ui *ui, struct page *page, struct canvas *canvas, struct rect rect);
	const struct column *const *columns; /* up to a NULL; or NULL */
	const struct binding *bindings[5];
	bool spans_run; /* it is of the whole run, wherever the time cursor stands */
	/* For a view that needs every block, and so a whole model: of which instant. Else NULL. */
	uint64_t (*blocks_at)(const struct ui *ui);
	bool is_of_blocks;  /* its rows stay while only the time and the polled figures move */
	bool rests_on_run;  /* with blocks_at: a job that has ended is shown whole until the user
			       says when */
	bool is_plain_list; /* its order bears on nothing else, so a sort needs no update */
};

/* One line of any list. Each view uses the fields that its columns show. */
struct row {
	struct holder holder; /* its identity keeps the cursor on it */
	int64_t own;
	uint32_t frame;
	uint32_t index; /* of a tree node, a ledger row, an incident, a process or a landmark */
	uint16_t depth;
	bool has_children, is_open;
	struct block block;
	int64_t sort_value;
};

/* A view and what it is looking at. Enter makes a new one from the row under the cursor. */
struct page {
	const struct view *view;
	char *crumb; /* what led here */
	struct scope scope;
	uint64_t site, stack; /* prints to keep to, or 0 */
	struct table stacks;  /* the prints of the frames of stacks to keep to, if there are any */
	char *owner;	      /* to keep to, or NULL */
	uint32_t step;	      /* whose leftovers are listed, or 0 for any */
	uint64_t maker;	      /* the identity of an operator to keep to, or 0 */
	uint64_t subject;     /* for the view's own use */
	struct block slice;   /* of a pool, whose blocks and gaps are listed */

	VEC(struct row) rows;
	struct amount total;
	size_t most_rows; /* ever: a layout that followed the count would jitter */
	size_t left_out;  /* rows past the limit */
	struct list list;
	uint64_t selected; /* the row that the user has moved to, or 0 */
	const struct column *sorted_by;
	bool is_reversed;
	uint64_t frames;      /* the print of the stack whose frames are shown... */
	uint32_t stack_id;    /* ...and its id when last found */
	size_t common_frames; /* outer ones that all its stacks share */
	bool is_apart;	      /* of a stack's frames */
	size_t folded;
};

struct bar {
	uint32_t node;
	double left, width; /* in columns */
};

struct toggle {
	uint64_t identity; /* of a node */
	bool is_open;
};

struct quiet_stack {
	uint64_t key;
	uint64_t until_ns;
};

struct forecast {
	uint16_t device;
	int64_t full_in_ns; /* or UNKNOWN */
};

/* Of the moment that is shown. Their identities are prints. */
struct suspects {
	struct leaks leaks;
	VEC(struct forecast) forecasts;
	const struct prints *prints; /* of the model that they were found in */
	uint64_t key;		     /* of what is judged; 0 drops the verdict */
	uint64_t due_ns;	     /* of the next review, on the job's clock */
	bool has_moved;		     /* the moment has, since the last */
	bool is_judging;	     /* there is no verdict on it yet */
	bool is_owed;		     /* a review is, whatever the time */
	bool has_new_ids;	     /* the verdict's may mean other things by now */

	bool is_opening;	 /* the aide gathers what an inquiry needs */
	struct worker *worker;	 /* NULL until an inquiry is too large to wait for */
	struct inquiry *inquiry; /* that it has been given, or NULL */
	bool is_moot;		 /* that one is of something that is no longer shown */
};

struct map {
	uint32_t pid; /* of the pool that the user has picked */
	uint8_t source;
	struct pool_names pools; /* the device's... */
	size_t index;		 /* ...and the one that is shown */
	struct gaps gaps;
	uint64_t stamp;	     /* of what those were found from; 0 if the model is another by now */
	int64_t slice_bytes; /* of a row of an expandable segment */
};

enum tab {
	TAB_OVERVIEW,
	TAB_STACKS,
	TAB_POOLS,
	TAB_MAP,
	TAB_STEPS,
	TAB_OOM,
	TAB_PROCESSES,
	TAB_LOG,
	TAB_TIMELINE,
	TAB_COUNT
};

struct tab_info {
	int key;
	const char *name;
	const struct view *view;
};

extern const struct tab_info tab_infos[TAB_COUNT];

/* Which line the keys go into. */
enum typing {
	TYPING_NOTHING,
	TYPING_TEXT, /* the filter, or the log's search */
	TYPING_WHEN
};

/* What the screen asks of whoever runs it. */
struct wishes {
	bool leave, ring;
	bool seek;  /* to cursor.asked_ns; the answer goes to ui_arrive() */
	int signal; /* for the job */
};

enum feed {
	FEED_LIVE,
	FEED_ENDED,
	FEED_BROKEN,
	FEED_RECORDING
};

struct ui {
	const struct model *source;  /* the stream's */
	struct keepsake paused;	     /* of that */
	const struct model *present; /* the one of those that is shown; curves are always its */
	const struct model *model;   /* what views read: that, or the one at the time cursor */
	uint64_t folds;		     /* the present's, when ids were last cached */
	bool has_new_source;	     /* since then */
	enum feed feed;
	const char *shortfall; /* or NULL */
	uint64_t now_ns;       /* on the monotonic clock */
	struct wishes wishes;
	struct whereabouts whereabouts;
	struct aide aide;
	bool has_moved;	  /* the moment and the ledgers must be taken again */
	bool is_stale;	  /* the rows need an update */
	uint64_t subject; /* what they were last of */

	/* What is looked at. */
	struct when when;
	enum tab came_from;   /* whose row led to the instant, for Escape; else the Overview */
	uint32_t picked_step; /* the first of two to compare, or 0 */
	bool is_resting;      /* on the end of a job, and not by the user's choice */
	struct cursor cursor;
	struct moment moment;
	struct upkeep upkeep;
	struct baseline baseline;
	uint32_t pid; /* the process that every view keeps to, or 0 */
	uint16_t devices[MAX_DEVICES];
	struct ledger *ledgers; /* of those devices, at the moment */
	int device_count;
	uint16_t device;
	bool device_was_chosen, all_devices;
	int zoom; /* a level plus one, or 0 for the whole run */
	bool shows_grid, shows_used_only;
	int grid_columns;     /* as last drawn */
	enum measure measure; /* of the table of processes by device */
	int landmark_group;   /* the only one that the Timeline lists, plus one; or 0 */
	struct path_style style;

	enum tab tab;
	struct page tabs[TAB_COUNT];
	VEC(struct page) trail; /* opened from the tab's page */
	const struct view *dialog;
	struct list help;
	uint64_t clicked; /* the hotspot's value */
	struct filter filter;
	struct buf
		parked_filters[TAB_COUNT]; /* the texts of lists of other things than this tab's */
	enum typing typing;
	struct buf typed_when;
	struct buf message;
	uint64_t message_until_ns;
	int proposed_signal;
	bool was_told_to_stop;

	/* The OOM panel. */
	bool shows_recovered;
	uint32_t incident;
	bool shows_findings; /* all its words and its notable blocks, in place of the stacks */
	VEC(uint32_t) announced;
	struct table quiet_stacks; /* that have had the panel, and until when they need not again */
	uint64_t flash_until_ns;

	struct prints present_prints, past_prints;
	struct prints *prints;	  /* the model's... */
	struct site_cache *sites; /* ...and their part */
	struct census census;
	struct suspects suspects;
	struct op_review ops;
	struct map map;
	struct diagnoses diagnoses;
	struct landmarks landmarks;
	struct shares shares;
	struct holders holders;
	uint32_t holders_pid;		 /* whose they are, in the Processes view */
	int64_t free_bytes[MAX_DEVICES]; /* of all devices in order, for its table */
	struct ledger_rows ledger_rows;
	struct call_tree tree, other_tree; /* the one from the other end is kept too */
	struct table toggled;		   /* tree nodes that the user has opened or closed */
	uint64_t flame_root;
	VEC(uint64_t) flame_path; /* the identities of the nodes down to the selected one */
	VEC(struct bar) bars;	  /* of the flame graph, as last drawn */
	struct caveats caveats;
	struct log log;
	int64_t event_rate, counted_events;
	uint64_t counted_ns;
};

struct ui *ui_new(const struct model *model, enum feed feed, bool shows_recovered);
void ui_free(struct ui *ui);

/* The model has moved on. */
void ui_follow(struct ui *ui, enum feed feed, uint64_t now_ns);

/* A keyframe has replaced the model, which may well have been given the old one's address. */
void ui_take_keyframe(struct ui *ui, const struct model *model);

/* The answer to a wish to seek, which becomes the screen's. */
void ui_arrive(struct ui *ui, struct finding finding);

/* As aide_is_reading(). While it is true, the stream's model must not change. */
bool ui_is_reading(struct ui *ui, uint64_t patience_ns);

/* Does for a short while what later keys would have to wait for. */
void ui_prepare_keys(struct ui *ui, uint64_t until_ns);

/* Keeps every view to one process, or with 0 to none. */
void ui_focus(struct ui *ui, uint32_t pid);

/* Returns NULL, or a sentence to be freed on why there is no such instant. */
char *ui_go_to(struct ui *ui, struct when when);

void ui_draw(struct ui *ui, struct canvas *canvas);
void ui_handle(struct ui *ui, struct input input, const struct canvas *canvas);

/* For views. */
void ui_update(struct ui *ui);
struct page *ui_page(const struct ui *ui);
const struct row *ui_row(const struct ui *ui); /* under the cursor, or NULL */
int ui_device_index(const struct ui *ui);      /* -1 if there is no device */
struct window ui_window(const struct ui *ui);
struct chart ui_chart(const struct ui *ui, unsigned device); /* with the moment marked */
bool ui_is_quitting(const struct ui *ui);		     /* a question on that is open */
bool ui_job_runs(const struct ui *ui);
const char *ui_shortfall(const struct ui *ui); /* of the instant that is shown; or NULL */

/* The new page starts with the present one's narrowing. Earlier page pointers may go stale. */
struct page *ui_open(struct ui *ui, const struct view *view, const char *crumb);
void ui_reform(struct ui *ui, const struct view *view); /* the page shows something else */

/* Makes the model that a view reads, and its caches, the ones at hand. NULL is for the moment. */
void ui_turn_to(struct ui *ui, const struct view *view);
void ui_close(struct ui *ui);
void ui_switch(struct ui *ui, enum tab tab);
void ui_look_at(struct ui *ui, struct when when);
struct prints *ui_prints_of(struct ui *ui, const struct model *model);
void ui_forget_ids(struct ui *ui, struct prints *prints); /* their model is another now */
void ui_set_paused(struct ui *ui, bool paused);
void ui_say(struct ui *ui, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
