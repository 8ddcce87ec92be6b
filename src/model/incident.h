/* The list of OOM incidents. */
#ifndef MEMTOP_MODEL_INCIDENT_H
#define MEMTOP_MODEL_INCIDENT_H

#include <stdbool.h>

#include "model/moment.h"
#include "model/record.h"
#include "model/usage.h"

#define MAX_INCIDENTS 256 /* past that, the oldest recovered one is only counted */

enum verdict {
	VERDICT_OPEN,
	VERDICT_RECOVERED,
	VERDICT_FAILED,
	VERDICT_COUNT
};

/* The driver failures of one request. */
struct incident {
	uint32_t number; /* from 1 */
	uint32_t verdict;
	struct event first; /* the first failure */
	int64_t requested;  /* a lower bound if that failure was of a pool's piece */
	int64_t failures;
	struct usage usage; /* the device's, at the first failure */
	struct moment moment;
};

/* Whether it is worth interrupting the user for. */
static inline bool incident_is_alarming(const struct incident *incident, bool even_if_recovered)
{
	return incident->verdict == VERDICT_FAILED ||
	       (even_if_recovered && incident->verdict == VERDICT_RECOVERED);
}

static inline bool incident_is_in_pieces(const struct incident *incident)
{
	return (incident->first.flags & ALLOC_HANDLE) && (incident->first.flags & ALLOC_POOLABLE);
}

/* The rest is for the model's own files. */

/* Freezes the job's figures, before the retries empty the cache. The event's device must exist. */
struct incident *incident_open(struct model *model, const struct event *failure);

/* Takes a piece that was rolled back out of the frozen figures: it was part of the request. */
void incident_forget_piece(struct incident *incident, const struct block *piece);

void incident_judge(struct model *model, struct incident *incident, enum verdict verdict);

#endif
