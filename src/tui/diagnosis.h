/* The causes of OOMs, each worked out once, since that costs as much as a list of holders. */
#ifndef MEMTOP_TUI_DIAGNOSIS_H
#define MEMTOP_TUI_DIAGNOSIS_H

#include "analysis/cause.h"

/* All zero is empty. */
struct diagnoses {
	VEC(struct diagnosis *) all;
};

/* Good until the next call. */
const struct cause *diagnoses_find(struct diagnoses *diagnoses, struct site_cache *sites,
				   const struct model *model, const struct incident *incident);
void diagnoses_free(struct diagnoses *diagnoses);

#endif
