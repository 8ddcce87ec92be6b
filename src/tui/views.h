/* Every view and dialog, and the tables of keys that several share. */
#ifndef MEMTOP_TUI_VIEWS_H
#define MEMTOP_TUI_VIEWS_H

#include "tui/ui.h"

extern const struct view overview_view, pools_view, ooms_view, log_view, timeline_view;

/* The Processes tab takes these two in turn. */
extern const struct view processes_view, matrix_view;

/* The Stacks tab takes these four in turn. */
extern const struct view sites_view, tree_view, callers_view, flame_view;

/* The forms of the Map tab, and of the Steps tab. */
extern const struct view map_view, pinners_view;
extern const struct view steps_view, spans_view, leaks_view, outlived_view, unfreed_view;

/* What Enter leads to. */
extern const struct view pool_sites_view, stacks_view, frames_view, blocks_view, segment_view,
	step_sites_view;

/* A dialog is drawn over the page, and only its own keys work. */
extern const struct view oom_panel, help_dialog, quit_dialog, stop_dialog;

extern const struct binding global_bindings[], list_bindings[], chart_bindings[], style_bindings[],
	table_bindings[], sort_bindings[], site_bindings[], stacks_tab_bindings[], time_bindings[],
	focus_bindings[], node_bindings[];

/* Those that work in every view, up to a NULL. */
extern const struct binding *const common_bindings[5];

static inline bool binding_applies(const struct ui *ui, const struct binding *binding)
{
	return !binding->applies || binding->applies(ui);
}

/* NULL if none applies. */
const struct binding *binding_for_key(const struct ui *ui, const struct binding *table, int key);

/* A view that has nothing to show takes only the keys that lead to another form or device. */
bool view_takes_key(const struct ui *ui, int key);

bool ui_has_row(const struct ui *ui);
struct buf *typed_line(const struct ui *ui);

/* The time cursor. */
bool ui_is_in_the_past(const struct ui *ui); /* by the user's choice */
bool ui_is_blind(const struct ui *ui);	     /* the page needs an instant that cannot be had */
bool ui_is_long_in_seeking(const struct ui *ui);
uint64_t ui_cursor_ns(const struct ui *ui);
uint64_t ui_step_ns(const struct ui *ui); /* how far one key moves it */
const struct model *ui_model_of_moment(const struct ui *ui);
bool ui_needs_seek(const struct ui *ui); /* for the page, which the present model cannot fill */
bool ui_needs_blocks(const struct ui *ui,
		     const struct view *view); /* of another instant than now */
void cursor_seek_blocks(struct ui *ui);
void ui_compare_steps(struct ui *ui, uint32_t first, uint32_t second);
bool cursor_resolve(struct ui *ui); /* takes the moment; false as for upkeep_take_now() */
int ui_zoom_level(const struct ui *ui);
int ui_whole_level(const struct ui *ui);		 /* the one that shows the whole run */
const struct landmark *ui_landmark(const struct ui *ui); /* that it stands on, or NULL */
struct figure ui_format_time(const struct ui *ui, uint64_t time_ns); /* as fine as its step */

/* The job at that instant; else NULL, and it is sought unless cursor.found says why not. */
const struct model *cursor_seek(struct ui *ui, uint64_t time_ns);
void ui_go_to_goal(struct ui *ui, struct when goal); /* one that has its time */
void go_to_landmark(struct ui *ui, const struct landmark *landmark);
void go_to_typed(struct ui *ui);

/* The process that views keep to. */
bool ui_has_focus(const struct ui *ui);
bool ui_is_of_focus(const struct ui *ui, const struct model *model, uint32_t process);
bool ui_shares_device(const struct ui *ui, unsigned device); /* its curves are of others too */
unsigned ui_main_device(const struct ui *ui);
void ui_put_focus(struct buf *out, const struct ui *ui);
void ui_find_ledgers(struct ui *ui);

/* For a ledger of that model, with the peaks of the whole run. in_full is as Pools has them. */
void ui_find_ledger_rows(const struct ui *ui, struct ledger_rows *rows, const struct model *model,
			 const struct ledger *ledger, bool in_full);

/* Acts that more than one table binds. */
void act_move(struct ui *ui, int key);
void act_step_device(struct ui *ui, int key);
void act_filter(struct ui *ui, int key);
void act_save_report(struct ui *ui, int key);
void act_open_site(struct ui *ui, int key);
void act_close_dialog(struct ui *ui, int key);
void act_switch_tab(struct ui *ui, int key);
void act_toggle_findings(struct ui *ui, int key);
void act_quit(struct ui *ui, int key);

/* The shares of the moment that the page, and the filter, keep to. Leaves them in ui->shares. */
void page_find_shares(struct ui *ui, struct page *page);
void add_site_row(struct ui *ui, struct page *page, const struct holder *holder, size_t index);
void open_stack_of(struct ui *ui, struct tally_key key);
struct page *open_frames(struct ui *ui, uint32_t stack, const char *crumb);
void sites_update(struct ui *ui, struct page *page);
void tree_sum(struct ui *ui, struct page *page, bool from_innermost);
uint32_t largest_child(struct call_tree *tree, uint32_t parent); /* 0 if it has none */
void open_node(struct ui *ui, uint32_t node);

void put_stack_line(struct ui *ui, struct pen *pen, uint32_t id);

extern const struct column *const site_columns[];

bool suspects_review(struct ui *ui, bool is_new_moment); /* true if they may be others now */
bool suspects_have_news(struct suspects *suspects);	 /* for a review to take in */
void suspects_forget_ids(struct ui *ui, const struct prints *prints);
void suspects_free(struct suspects *suspects);
struct figure ui_forecast(const struct ui *ui, unsigned device); /* "full in ~6 min", or "" */

/* Shows the panel for the newest OOM that has not had it yet. */
void oom_panel_announce(struct ui *ui, bool has_just_ended);
void oom_panel_show(struct ui *ui, const struct incident *incident);
void draw_incident(struct ui *ui, struct canvas *canvas, struct rect rect,
		   const struct incident *incident, bool is_panel);

/* An incident in sentences. If not all fit, the lesser go. Returns the rows that all would take. */
int draw_findings(struct ui *ui, struct canvas *canvas, struct rect rect,
		  const struct incident *incident, const struct ledger *ledger);
void draw_notable_blocks(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct incident *incident);
void explore_incident(struct ui *ui, uint32_t number);

void chrome_draw(struct ui *ui, struct canvas *canvas, const struct screen_layout *layout);

/* The row under the tabs that says which process and which instant the views are of. */
bool strip_is_shown(const struct ui *ui);
void strip_draw(struct ui *ui, struct canvas *canvas, struct rect rect);

/* In place of a view, for an instant that cannot be had. */
void draw_refusal(struct ui *ui, struct canvas *canvas, struct rect rect);

#define TAB_KEYS '1', '2', '3', '4', '5', '6', '7', '8', '9'

#define MOVE_KEYS                                                                              \
	PRESS_UP, PRESS_DOWN, 'k', 'j', PRESS_PAGE_UP, PRESS_PAGE_DOWN, PRESS_HOME, PRESS_END, \
		WHEEL_UP, WHEEL_DOWN

#endif
