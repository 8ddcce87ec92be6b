/*
 * The time cursor. A peak, an OOM or a snapshot is a moment that the present model keeps. Any other
 * instant is a whole model of its own, which the screen asks for and is handed some time later.
 */
#ifndef MEMTOP_TUI_CURSOR_H
#define MEMTOP_TUI_CURSOR_H

#include "analysis/when.h"

/* The answer to a seek: a model, or else a sentence on why there is none. */
struct finding {
	uint64_t time_ns;
	struct model *model;
	char *why;
	bool is_approximate;
};

static inline void finding_free(struct finding *finding)
{
	model_free(finding->model);
	free(finding->why);
	*finding = (struct finding){ 0 };
}

struct cursor {
	struct when kept;     /* the last that needed no seek; it is shown until the first answer */
	struct when goal;     /* the step or mark that its time stands for, if any */
	struct when searched; /* one that only an earlier model may know */
	int searches_left;
	uint32_t then_step; /* to go on to, once the goal has become the baseline; or 0 */
	bool is_adrift;	    /* the instant is one that the present model does not keep */
	bool has_asked, is_waiting;
	uint64_t asked_ns;
	uint64_t earliest_ns;	   /* of the recording */
	uint64_t waiting_since_ns; /* on the monotonic clock */
	struct finding found;	   /* the last answer, perhaps to an earlier question */
};

#endif
