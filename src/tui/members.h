/* What the two forms of the Processes tab are made of. */
#ifndef MEMTOP_TUI_MEMBERS_H
#define MEMTOP_TUI_MEMBERS_H

#include "tui/columns.h"

extern const struct binding member_bindings[];
extern const struct column rank_column, pid_column;
extern const struct column *const member_columns[];

void members_update(struct ui *ui, struct page *page);
const struct member *member_of(const struct ui *ui, const struct row *row);

/* "rank 3", "pid 4102" */
void put_member_name(struct buf *out, const struct member *member);

/* The line above the rows. A note takes the place of the counts. */
void draw_census_line(struct ui *ui, const struct page *page, struct canvas *canvas,
		      struct rect rect, const char *note);
void draw_member_details(struct ui *ui, struct canvas *canvas, struct rect rect,
			 const struct member *member);
void explain_no_members(const struct ui *ui, struct canvas *canvas, struct rect rect);

#endif
