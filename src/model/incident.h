/* The list of OOM incidents. */
#ifndef MEMTOP_MODEL_INCIDENT_H
#define MEMTOP_MODEL_INCIDENT_H

#include <stdbool.h>

#include "model/evidence.h"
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

/* In the flags of a RECORD_REFUSAL: the kernel has killed the process. aux is the cgroup's limit.
 */
#define REFUSAL_KILL 128

/* Who had the last word. Recordings hold these numbers. */
enum refuser {
	REFUSER_DRIVER,
	REFUSER_FRAMEWORK, /* it raised an error, with or without asking the driver */
	REFUSER_KERNEL,	   /* it killed the process. No size and no stack are known */
	REFUSER_COUNT,
};

/* The failures of one request. */
struct incident {
	uint32_t number; /* from 1 */
	uint32_t verdict;
	struct event first; /* the first failure */
	int64_t requested;  /* see incident_is_lower_bound() */
	int64_t failures;   /* of the driver */
	struct usage usage; /* the device's, at the first failure */
	struct moment moment;
	uint32_t refuser;
	int64_t limit;	     /* that the refuser named, or 0 */
	int64_t served_size; /* of the pool's block that ended it, if one did */
	struct evidence evidence;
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

/* Only the pieces that it got are known, unless the framework has told the size. */
static inline bool incident_is_lower_bound(const struct incident *incident)
{
	return incident_is_in_pieces(incident) && incident->refuser == REFUSER_DRIVER;
}

/* The size is the framework's, and good to a hundredth of a GiB. */
static inline bool incident_is_rounded(const struct incident *incident)
{
	return incident->first.flags & ALLOC_ROUNDED;
}

static inline bool incident_is_kill(const struct incident *incident)
{
	return incident->refuser == REFUSER_KERNEL;
}

/* The rest is for the model's own files. */

/* Freezes the job's figures, before the retries empty the cache. The event's device must exist. */
struct incident *incident_open(struct model *model, const struct event *failure);

/* Takes a piece that was rolled back out of the frozen figures: it was part of the request. */
void incident_forget_piece(struct incident *incident, const struct block *piece);

void incident_judge(struct model *model, struct incident *incident, enum verdict verdict);
void incident_free(struct incident *incident);

#endif
