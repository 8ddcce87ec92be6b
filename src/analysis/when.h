/* The instants that a user can name. */
#ifndef MEMTOP_ANALYSIS_WHEN_H
#define MEMTOP_ANALYSIS_WHEN_H

#include "model/model.h"

enum when_kind {
	WHEN_NOW,
	WHEN_PEAK,
	WHEN_OOM,
	WHEN_TIME,
	WHEN_EXIT
};

struct when {
	enum when_kind kind;
	int device;	 /* of a peak; -1 for the fullest */
	uint32_t number; /* of an OOM; 0 for the last */
	uint64_t time_ns;
};

/* "now", "peak", "peak:npu:1", "oom", "oom:2", "exit", "90s". */
bool when_parse(const char *text, struct when *when);

/* Where a finished job rests: on the last OOM that no retry cured, else on the peak. */
struct when when_at_rest(const struct model *model);

/*
 * Fills in the device or the number, and takes the moment. A time is the stream's to find. Returns
 * NULL, or a sentence to be freed that says why there is no such instant.
 */
char *when_resolve(struct when *when, const struct model *model, struct moment *moment);

/* "at the peak of npu:0", for one that is resolved. To be freed. */
char *when_describe(struct when when);

/* NULL if there is none. */
const struct incident *last_failed_incident(const struct model *model);

#endif
