/*
 * A run of one process's allocations and frees on the host, which is nearly all that --heap sends.
 * Its blocks and tallies change one by one, and the totals, peaks and curves above them only once.
 */
#ifndef MEMTOP_MODEL_STREAK_H
#define MEMTOP_MODEL_STREAK_H

#include "model/model.h"

#define RECORDS_AHEAD 8 /* have their blocks fetched early */

/* Whether a streak could have this record in it. */
static inline bool streak_may_have(const struct record *record)
{
	unsigned source = record->event.source;

	return (record->type == RECORD_BLOCK_FREE ||
		(record->type == RECORD_BLOCK_ALLOC && record->event.device == DEVICE_HOST)) &&
	       (source == SOURCE_HEAP || source == SOURCE_TORCH || source == SOURCE_MMAP);
}

/* Applies the first record, and all that follow in its streak, as model_apply() would. How many. */
size_t streak_apply(struct model *model, const struct record *records, size_t count);

#endif
