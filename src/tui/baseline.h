/* The moment that lists compare with. It keeps a model of its own, so it outlives seeks and folds.
 */
#ifndef MEMTOP_TUI_BASELINE_H
#define MEMTOP_TUI_BASELINE_H

#include "tui/aide.h"
#include "tui/prints.h"

/* All zero is none. */
struct baseline {
	struct keepsake kept;
	struct moment moment; /* by that model's ids */
	uint32_t step;	      /* whose end it is, or 0 */
	struct prints prints;
	const struct prints *set_in; /* those of a model whose ids are still the same, or NULL */

	struct moment shown;	       /* by the ids of the model... */
	const struct prints *shown_in; /* ...that has these prints; NULL if it is another by now */
	size_t tally_count;	       /* that it had then */
	bool is_whole;		       /* it had all the baseline's tallies */
};

/* The moment and the prints are of that model. */
void baseline_set(struct baseline *baseline, struct aide *aide, const struct model *model,
		  const struct moment *moment, const struct prints *prints);
void baseline_clear(struct baseline *baseline, struct aide *aide);

/* The model that has those prints is another now. */
void baseline_forget(struct baseline *baseline, const struct prints *prints);

/* The baseline by the ids of model, whose prints those are. NULL if there is none. */
const struct moment *baseline_in(struct baseline *baseline, const struct model *model,
				 struct prints *prints);

#endif
