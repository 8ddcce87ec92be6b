/* The views of waste, of blocks' lives, and of operators and kernels. */
#ifndef MEMTOP_TUI_OP_VIEWS_H
#define MEMTOP_TUI_OP_VIEWS_H

#include "tui/steps.h"

/* Forms of the Steps tab. */
extern const struct view waste_view, lives_view, operators_view, kernels_view;

/* A form of the Stacks tab, which needs no --ops. */
extern const struct view by_operator_view;

/* What Enter leads to. The page's subject is a waste site's key, or the print of an operator. */
extern const struct view site_lives_view, operator_lives_view, stack_lives_view;

void act_show_waste(struct ui *ui, int key);
bool ui_has_ops(const struct ui *ui);

void open_life(struct ui *ui, uint32_t pid, const struct block *block);
void open_step_diff(struct ui *ui, uint32_t first, uint32_t second);

uint64_t print_of_operator(const struct model *model, uint32_t name);

/* A stack's line, the operator that it ran, and as much of the code as fits. */
void put_call_site(struct ui *ui, struct pen *pen, uint32_t stack, uint32_t name);
void put_site_of_operator(struct ui *ui, struct pen *pen, struct site site, uint32_t name);

/* An operator, and in a column beside it where it was called. */
void put_operator_at(struct ui *ui, struct pen *pen, const char *name, uint32_t stack);

#endif
