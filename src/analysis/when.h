/* The instants that a user can name. */
#ifndef MEMTOP_ANALYSIS_WHEN_H
#define MEMTOP_ANALYSIS_WHEN_H

#include "model/model.h"

enum when_kind {
	WHEN_NOW,
	WHEN_PEAK,
	WHEN_OOM,
	WHEN_TIME,
	WHEN_EXIT,
	WHEN_STEP,
	WHEN_MARK
};

struct when {
	enum when_kind kind;
	int device;	  /* of a peak; -1 for the fullest */
	bool is_any_kind; /* that device was named by its number alone */
	uint32_t number;  /* of an OOM, where 0 is the last; or of a step */
	uint64_t time_ns;
	bool must_seek;	    /* once resolved: only the recording has the job as it was then */
	uint64_t search_ns; /* once refused: the model of that instant may know more, or 0 */
	char name[256];	    /* of a mark. Of several with one name, the last is meant. */
};

#define WHEN_FORMS "now, peak[:DEVICE], oom[:N], step:N, mark:NAME, exit or a time such as 90s"

/* "now", "peak", "peak:npu:1", "oom", "oom:2", "step:3", "mark:loaded", "exit", "1m30s". */
bool when_parse(const char *text, struct when *when);

/* Where a finished job rests: on the last OOM that no retry cured, else on the peak. */
struct when when_at_rest(const struct model *model);

/*
 * Fills in the time, and the device or the number. Takes the moment unless it sets must_seek.
 * Returns NULL, or a sentence to be freed that says why there is no such instant.
 */
char *when_resolve(struct when *when, const struct model *model, struct moment *moment);

/*
 * Other events may have the same microsecond as a step's end or a mark. Whether a model that is in
 * that microsecond has got to it. `when` is a resolved struct when.
 */
bool when_is_reached(const struct model *model, const void *when);

/* "at the peak of npu:0", for one that is resolved. To be freed. */
char *when_describe(struct when when);

/* NULL if there is none. */
const struct incident *last_failed_incident(const struct model *model);

#endif
