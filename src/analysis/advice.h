/* What to try about an OOM, in the terms of the framework at hand. */
#ifndef MEMTOP_ANALYSIS_ADVICE_H
#define MEMTOP_ANALYSIS_ADVICE_H

#include "analysis/cause_facts.h"

/* Fills cause->advice: the best two for its cause, then the best for its second factor. */
void advice_add(struct cause *cause, const struct facts *facts);

#endif
