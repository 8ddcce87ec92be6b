/*
 * What the job and its user say about time: marks, phases (a named stretch on one thread) and
 * steps. All three grow without end, so past a cap the old ones are summed up.
 */
#ifndef MEMTOP_MODEL_TIMELINE_H
#define MEMTOP_MODEL_TIMELINE_H

#include "model/moment.h"
#include "model/record.h"

#define MAX_MARKS 4096
#define MAX_SNAPSHOTS 64 /* older ones become plain marks */
#define MAX_PHASES 4096
#define MAX_PHASE_SUMS 256
#define MAX_OPEN_PHASES 1024 /* of one process; past that, the oldest is given up */
#define MAX_STEPS 4096

struct process;

enum side {
	SIDE_ACCELERATORS,
	SIDE_HOST,
	SIDE_COUNT
};

/* Of one process's pools' used bytes plus its driver bytes outside pools, over a stretch. */
struct swing {
	int64_t start, peak, end;
};

struct mark {
	uint64_t time_ns;
	uint32_t kind; /* enum mark_kind */
	uint32_t name; /* a string */
	uint32_t pid;  /* 0 for the whole job */
	uint32_t tid;
	uint32_t has_moment; /* a snapshot's */
	struct moment moment;
};

struct phase {
	uint64_t id; /* the process's own */
	uint64_t start_ns, end_ns;
	uint32_t name; /* a string */
	uint32_t pid, tid;
	uint32_t depth;	     /* how many phases of its thread it lies in */
	uint32_t step;	     /* its number, if it is one process's part of a step */
	uint32_t unfinished; /* it was still open at end_ns */
	struct swing sides[SIDE_COUNT];
};

/* Phases of one name that are no longer listed. Name 0 takes those past the cap. */
struct phase_sum {
	uint32_t name;
	int64_t count;
	uint64_t total_ns;
	int64_t peak[SIDE_COUNT], growth[SIDE_COUNT]; /* the highest, and the total */
};

/* One step of the job, from the first process that began it to the last that ended it. */
struct step {
	uint32_t first, last; /* its number from 1, or the numbers of a run that was summed up */
	uint32_t open;	      /* processes that are still in it */
	uint32_t closed;      /* and that have left it */
	uint64_t start_ns, end_ns;
	struct swing sides[SIDE_COUNT]; /* each the highest of any process that has left it */
};

/* A process's part. */
struct progress {
	VEC(struct phase) open;	     /* oldest first; their peaks leave out `highest` */
	int64_t level[SIDE_COUNT];   /* now */
	int64_t highest[SIDE_COUNT]; /* since a phase last began or ended */
	struct pace pace, heap_pace;
};

struct timeline {
	VEC(struct mark) marks;	  /* by time */
	VEC(struct phase) phases; /* those that have ended, by their end; steps are not here */
	VEC(struct phase_sum) sums;
	VEC(struct step) steps; /* by number */
	int64_t marks_dropped;
	uint32_t paused; /* stacks are not being captured */
};

/* For the model's own files. process is NULL for a mark of the whole job. */
void timeline_mark(struct model *model, struct process *process, const struct event *event);
void timeline_begin(struct model *model, struct process *process, const struct event *event);
void timeline_end(struct model *model, struct process *process, const struct event *event);
void timeline_end_process(struct model *model, struct process *process);
void timeline_free(struct timeline *timeline);

/* The step with that number, which may be a run that holds it. NULL if there is none. */
struct step *timeline_step(const struct timeline *timeline, uint32_t number);

/* An open phase of the process as it stands now: unfinished, and with its figures so far. */
struct phase phase_so_far(const struct model *model, const struct process *process,
			  const struct phase *open);

struct phases {
	VEC(struct phase) all;
};

/* Replaces the list with the ended and the open phases of one pid, or 0 for all, by their start. */
void phases_list(struct phases *phases, const struct model *model, uint32_t pid);

/* "aclInit", "pause", or the job's own text. */
const char *mark_text(const struct model *model, const struct mark *mark);

/* "mark", "snapshot", "pause", "resume", "init", "finalize" */
const char *mark_kind_name(unsigned kind);

#endif
