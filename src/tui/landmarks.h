/* All that has a place in time, as one list: for the charts, the Timeline view and the cursor. */
#ifndef MEMTOP_TUI_LANDMARKS_H
#define MEMTOP_TUI_LANDMARKS_H

#include "model/model.h"
#include "tui/canvas.h"

/* Of several on one spot, the later is drawn. */
enum landmark_group {
	GROUP_RANGES,
	GROUP_STEPS,
	GROUP_MARKS,
	GROUP_PEAKS,
	GROUP_OOMS,
	GROUP_COUNT
};

struct landmark {
	enum landmark_group group;
	uint32_t kind;		   /* a mark's, or an OOM's verdict */
	uint64_t start_ns, end_ns; /* the cursor goes to the end */
	uint32_t number, last;	   /* of an OOM, or of a run of steps */
	uint32_t name;		   /* a string */
	uint32_t pid, tid;	   /* 0 for the whole job */
	uint32_t depth;
	uint64_t elsewhere;   /* a bit for each device that its process makes little use of */
	uint16_t device;      /* of an OOM or a peak */
	bool is_open;	      /* it has not ended yet */
	bool is_at_least;     /* an OOM asked for that much or more */
	bool is_kept;	      /* its figures outlive the recording */
	int64_t held;	      /* at its end, or UNKNOWN */
	int64_t peak, growth; /* either may be UNKNOWN; for an OOM the first is what was asked */
};

/* All zero is empty. Good until the model folds. */
struct landmarks {
	VEC(struct landmark) all; /* by group; marks and steps by time */
	size_t counts[GROUP_COUNT];
	enum side side;	       /* that their figures are of */
	bool steps_are_shared; /* a step's figures are the highest of several processes */
};

/* Replaces the list. A pid leaves out what is of other processes. */
void landmarks_find(struct landmarks *landmarks, const struct model *model, uint32_t pid);

/* Whether the cursor names it by more than its time. */
static inline bool landmark_is_moment(const struct landmark *landmark)
{
	return landmark->group >= GROUP_PEAKS;
}

/* With sixteen ranks, a device's chart has the marks and ranges of its own. */
bool landmark_concerns(const struct landmark *landmark, int device);

struct landmark_look {
	const char *kind; /* "snapshot" */
	uint32_t glyph;
	unsigned ink;
};

struct landmark_look landmark_look(const struct landmark *landmark);

/* "step 7", "aclInit", "OOM 2". Appends the job's raw text. */
void landmark_put_name(struct buf *out, const struct model *model, const struct landmark *landmark);

/* Whether capture was paused for the whole job at that time. */
bool is_paused_at(const struct model *model, uint64_t time_ns);

#endif
