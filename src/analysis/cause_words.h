/* A cause in sentences, with its numbers. */
#ifndef MEMTOP_ANALYSIS_CAUSE_WORDS_H
#define MEMTOP_ANALYSIS_CAUSE_WORDS_H

#include "analysis/cause_facts.h"

void words_put_verdict(struct buf *out, const struct facts *facts, enum cause_id id);
void words_put_detail(struct buf *out, const struct facts *facts,
		      enum cause_id id); /* or nothing */
void words_put_second_factor(struct buf *out, const struct facts *facts, enum cause_id id);

#endif
