/* Keeps a moment of a model's latest state up to date, for next to nothing while its job rests. */
#ifndef MEMTOP_TUI_UPKEEP_H
#define MEMTOP_TUI_UPKEEP_H

#include "model/model.h"

/* All zero knows nothing. */
struct upkeep {
	/* The moment with its stacks summed, one tally standing for all that are otherwise alike.
	 * Ledgers and the census come out the same from it. It has no trends but growth. */
	struct moment totals;
	const struct model *model; /* whose latest state the moment is, or NULL */
	uint64_t stamp, trend_step, changed_step;
};

/* As moment_take_now(). False if only the time and the polled figures had to be renewed. */
bool upkeep_take_now(struct upkeep *upkeep, struct moment *moment, const struct model *model);

/* Differs once the blocks do: as of the moment if that is of this model, and else as of now. */
uint64_t upkeep_stamp(const struct upkeep *upkeep, const struct model *model);

/* The moment was taken in another way. */
void upkeep_adopt(struct upkeep *upkeep, const struct moment *moment, const struct model *model);

/* The model is another, though it may have the same address. */
static inline void upkeep_forget(struct upkeep *upkeep)
{
	upkeep->model = NULL;
}

#endif
