/* The operators of each process's recent steps in order, with what each did to its memory. */
#ifndef MEMTOP_MODEL_OP_SEQUENCE_H
#define MEMTOP_MODEL_OP_SEQUENCE_H

#include "model/timeline.h"

#define MAX_SEQUENCE_ENTRIES 200000 /* of one; later operators are only counted */
#define MAX_KEPT_ENTRIES 400000	    /* of all; past that the oldest sequences go */
#define MAX_SEQUENCES 1024

/* In bytes of the process's level, on the sequence's side. */
struct op_entry {
	uint32_t name, stack;
	int64_t allocated; /* since the operator before it ended, and in it */
	int64_t freed;	   /* in it, and until the next */
	int64_t peak;
};

struct sequence {
	uint64_t serial;
	uint32_t pid;
	int32_t rank;
	uint32_t step;	    /* 0 for operators outside any */
	uint32_t side;	    /* the accelerators, once the process has used one */
	uint32_t has_gaps;  /* something ran in it unwatched */
	uint32_t is_in_use; /* its process's last, or the last but one */
	uint64_t start_ns, end_ns;
	int64_t start_level;
	int64_t dropped;
	VEC(struct op_entry) entries;
};

struct sequences {
	VEC(struct sequence) all; /* by serial */
	size_t entry_count;
};

/* Where a process is in its own. */
struct sequence_place {
	uint64_t serial, previous;
	int64_t level[SIDE_COUNT];
	int64_t unassigned; /* allocated between operators */
};

/* The step that a process is in, or 0. */
uint32_t process_step(const struct process *process);

struct sequence *sequences_find(const struct sequences *sequences, uint64_t serial);
void sequences_free(struct sequences *sequences);

/*
 * level is what the process needs now. entry has the name and the stack. serial is for a new
 * sequence, should one begin.
 */
void sequence_append(struct sequences *sequences, struct sequence_place *place,
		     const struct process *process, const int64_t level[SIDE_COUNT],
		     struct op_entry entry, uint64_t serial, uint64_t time_ns);

/* After anything that may have changed the process's level. */
void sequence_follow(struct sequences *sequences, struct sequence_place *place,
		     const struct process *process, const int64_t level[SIDE_COUNT],
		     bool is_in_operator);

void sequence_note_gap(struct sequences *sequences, const struct sequence_place *place,
		       const struct process *process);

/* The process has ended, so its sequences may go like any other. */
void sequence_leave(struct sequences *sequences, const struct sequence_place *place);

#endif
