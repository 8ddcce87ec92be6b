/*
 * The rules of waste. A judged block is either in an operator's hands or at rest, and each rest
 * gets a verdict when it ends. Every function takes any life, and does nothing to one that is
 * unjudged.
 */
#ifndef MEMTOP_MODEL_OP_VERDICT_H
#define MEMTOP_MODEL_OP_VERDICT_H

#include "model/operators.h"

/* A rest between two uses is idleness from this many operators on, or this long with any. */
#define IDLE_CALLS 10
#define IDLE_NS SECOND

/* What a rest that has not ended is taken for. */
struct guess {
	uint64_t mark;
	unsigned kinds; /* a mask, which is empty if the block is taken to be needed */
	bool is_news;	/* it is idleness that the site has not shown before */
};

/* For the model's own files. */
void verdict_begin(struct model *model, struct life *life); /* an operator has allocated it */
void verdict_take(struct model *model, const struct watcher *watcher, struct life *life,
		  const struct touch *by);
void verdict_rest(struct model *model, const struct watcher *watcher, struct life *life,
		  enum life_state state, const struct touch *after);
void verdict_drop_birth(struct model *model, struct life *life); /* its making was needed */
void verdict_end(struct model *model, const struct watcher *watcher, struct life *life);

/* For an end that says nothing of the block's need. may_be_news allows a new verdict. */
void verdict_break_off(struct model *model, const struct watcher *watcher, struct life *life,
		       bool may_be_news);

/* No further verdict. */
void verdict_withhold(struct model *model, struct life *life, enum doubt doubt);

/* The doubt that a life has, or will have once it is next looked at. */
enum doubt verdict_doubt(const struct watcher *watcher, const struct life *life);

/* Until a block is touched again, it is taken to fare as its site's others have. */
struct guess verdict_guess(const struct watcher *watcher, const struct life *life,
			   const struct waste_site *site, uint64_t time_ns);

struct lull lull_until(const struct watcher *watcher, const struct life *life,
		       const struct touch *to);
void waste_count_add(struct waste_count *count, const struct lull *lull);

#endif
