/* Pieces that several views draw. */
#ifndef MEMTOP_TUI_WIDGETS_H
#define MEMTOP_TUI_WIDGETS_H

#include "tui/ui.h"

#define BYTES_WIDTH 9
#define POOL_WIDTH 9
#define LEDGER_WIDTH_FOR_PEAKS 38

/* Right-aligned, with the unit dimmed. */
void put_bytes(struct pen *pen, unsigned ink, int64_t bytes);

/* Fills the pen's room in the ratio of part to whole. */
void put_bar(struct pen *pen, unsigned ink, int64_t part, int64_t whole);

/* "infer.py:88 grow_cache", coloured by whose and what kind it is. */
void put_frame(struct ui *ui, struct pen *pen, uint32_t id);

/* The same as plain text, with the function first. */
void frame_put_label(struct buf *out, const struct defs *defs, uint32_t id);

/* A site's line, and as much as fits of what it called. */
void put_holder(struct ui *ui, struct pen *pen, const struct holder *holder);

void put_pool(struct pen *pen, const struct holder *holder);

unsigned ink_of_part(enum ledger_part part);
unsigned ink_of_key(const struct tally_key *key);

/* A ledger row's branches and label. */
void put_ledger_label(struct pen *pen, const struct ledger_row *row);

/* What a row holds. For one whose blocks last a kernel, the most since about the last redraw. */
int64_t ledger_row_bytes(const struct ui *ui, const struct ledger_row *row);
bool ledger_row_is_smoothed(const struct ui *ui, const struct ledger_row *row);

/* If not all rows fit, the deepest and the smallest go. With is_frozen, nothing is read as of now.
 */
void draw_ledger(const struct ui *ui, struct canvas *canvas, struct rect rect,
		 const struct ledger_rows *rows, bool is_frozen);

void draw_meters(const struct ui *ui, struct canvas *canvas, struct grid grid);

/* The line above a list: where the user is, what it is narrowed to, and its total. */
void draw_trail(struct ui *ui, const struct page *page, struct canvas *canvas, struct rect rect,
		const char *summary);

/* The trail, with the page's bytes and blocks as its summary. */
void draw_total(struct ui *ui, const struct page *page, struct canvas *canvas, struct rect rect);

void put_filter_mark(struct ui *ui, struct pen *pen);

/* In the middle of an empty view: why it is empty, and what to do. */
void draw_explanation(struct canvas *canvas, struct rect rect, const char *text);

/* Why a list of stacks has no rows. */
const char *why_no_stacks(const struct ui *ui);

/* Why some blocks have no stack. */
const char *why_no_frames(const struct ui *ui, bool is_other);

/* "[kv › layer 3] ", if the job has labelled the stack's blocks. */
void put_labels(const struct ui *ui, struct pen *pen, uint32_t stack);

/* Right-aligned. */
void put_length(struct pen *pen, int64_t ns);

/* Off the bottom of *rect, if the page has left rows out. */
void draw_left_out(const struct page *page, struct canvas *canvas, struct rect *rect,
		   const char *advice);

/* The text of a frame's own line, and as many around it as fit. */
void draw_source(struct ui *ui, struct canvas *canvas, struct rect rect, uint32_t id);

/* The same, off the bottom of *rect, if that leaves a list of list_rows enough room. */
void draw_source_below(struct ui *ui, struct canvas *canvas, struct rect *rect, size_t list_rows,
		       uint32_t frame);

#endif
