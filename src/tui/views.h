/* Every view and dialog, and the tables of keys that several share. */
#ifndef MEMTOP_TUI_VIEWS_H
#define MEMTOP_TUI_VIEWS_H

#include "tui/ui.h"

extern const struct view overview_view, pools_view, ooms_view, log_view;

/* The Stacks tab takes these four in turn. */
extern const struct view sites_view, tree_view, callers_view, flame_view;

/* What Enter leads to. */
extern const struct view pool_sites_view, stacks_view, frames_view, blocks_view;

/* A dialog is drawn over the page, and only its own keys work. */
extern const struct view oom_panel, help_dialog, quit_dialog, stop_dialog;

extern const struct binding global_bindings[], list_bindings[], chart_bindings[], style_bindings[],
	table_bindings[], stacks_tab_bindings[];

static inline bool binding_applies(const struct ui *ui, const struct binding *binding)
{
	return !binding->applies || binding->applies(ui);
}

bool ui_has_row(const struct ui *ui);
bool ui_is_in_the_past(const struct ui *ui);

/* Acts that more than one table binds. */
void act_move(struct ui *ui, int key);
void act_step_device(struct ui *ui, int key);
void act_filter(struct ui *ui, int key);
void act_save_report(struct ui *ui, int key);
void act_open_site(struct ui *ui, int key);
void act_close_dialog(struct ui *ui, int key);
void act_quit(struct ui *ui, int key);

/* The shares of the moment that the page, and the filter, keep to. Leaves them in ui->shares. */
void page_find_shares(struct ui *ui, struct page *page);
void sites_update(struct ui *ui, struct page *page);
void tree_sum(struct ui *ui, struct page *page, bool from_innermost);
uint32_t largest_child(const struct call_tree *tree, uint32_t parent); /* 0 if it has none */
void open_node(struct ui *ui, uint32_t node);

void put_stack_line(struct ui *ui, struct pen *pen, uint32_t id);

extern const struct column *const site_columns[];

/* Shows the panel for the newest OOM that has not had it yet. */
void oom_panel_announce(struct ui *ui, bool has_just_ended);
void oom_panel_show(struct ui *ui, const struct incident *incident);
void draw_incident(struct ui *ui, struct canvas *canvas, struct rect rect,
		   const struct incident *incident, bool is_panel);
void explore_incident(struct ui *ui, uint32_t number);

void chrome_draw(struct ui *ui, struct canvas *canvas, const struct screen_layout *layout);

#define MOVE_KEYS                                                                              \
	PRESS_UP, PRESS_DOWN, 'k', 'j', PRESS_PAGE_UP, PRESS_PAGE_DOWN, PRESS_HOME, PRESS_END, \
		WHEEL_UP, WHEEL_DOWN

#endif
