/* The job's living processes. One is a pid and a start time, and an exec ends it too. */
#ifndef MEMTOP_COLLECTOR_MEMBERS_H
#define MEMTOP_COLLECTOR_MEMBERS_H

#include "collector/aliases.h"
#include "collector/calls.h"
#include "collector/coverage.h"
#include "collector/heap_calls.h"
#include "collector/procfs.h"
#include "collector/translator.h"
#include "ipc/ring_reader.h"
#include "ipc/socket.h"

#define MAX_MEMBERS 4096

struct path_list {
	VEC(uint32_t) ids; /* strings */
};

struct member {
	uint32_t id; /* the model's */
	pid_t pid;
	uint64_t start_time; /* 0 if it was gone before we could look */
	pid_t parent;	     /* when it joined */
	uint32_t launch;     /* 0 if unknown */
	int claimed_rank;    /* what its environment says, or -1 */
	bool is_command, is_fork, was_polled;
	bool hands_out_ranks, is_a_rank_too;
	bool is_gone; /* it ends at end_ns, or once its ring is empty if that is later */
	uint64_t end_ns;
	uint64_t alive_ns; /* when it was last seen alive during its exit */

	struct ring_reader reader; /* unmapped if it has reported nothing */
	struct translator translator;
	struct calls calls;
	struct aliases aliases;
	struct heap_calls heap;
	struct wire_event next;
	bool has_next;
	uint64_t unsound;	       /* records that made no sense, and so count as lost */
	struct path_list mapped_paths; /* the data files that it had when last looked at */
};

struct members {
	struct journal *journal;
	struct namer *namer;
	const struct coverage *coverage;
	struct oom_killer *oom_killer;
	VEC(struct member *) all;
	VEC(uint32_t) launches; /* by id, for those that have ended */
	struct known_cards cards;
	int64_t captures[WAY_COUNT]; /* the model hears of them at each tick */
	uint64_t leave_ns;	     /* how much longer than usual the hooks are to wait for us */
	bool is_paused;
	bool has_new_claims; /* to a rank, since ranks_settle() */
};

/* What /proc says of a process. */
struct arrival {
	pid_t pid;
	struct identity identity;
	struct variables variables;
	char *command;
};

/* Whether it is alive and of that launch, or of any if that is 0. */
static inline bool member_survives(const struct member *member, uint32_t launch)
{
	return !member->is_gone && (!launch || member->launch == launch);
}

static inline bool member_has_ring(const struct member *member)
{
	return member->reader.ring.shared;
}

/* NULL if there is none, or it is gone. An id is used again, so it goes with a pid. */
struct member *members_by_pid(const struct members *members, pid_t pid);
struct member *members_by_id(const struct members *members, uint32_t id, pid_t pid);

/* Which launch the model's process is from, or 0. */
uint32_t members_launch_of(const struct members *members, uint32_t id);

/* A process that has not reported. Does nothing if the pid is a member's. */
void members_add(struct members *members, const struct arrival *arrival);

/* A hook's hello. ring_fd may be -1, and stays the caller's. */
void members_greet(struct members *members, pid_t pid, const struct hello *hello, int ring_fd);

/* One that has not reported may have called exec since it was added. */
void members_refresh(struct members *members, struct member *member, const struct arrival *arrival);

void members_claim_rank(struct members *members, struct member *member, int rank);
void members_set_rank(struct members *members, const struct member *member, int rank);

/* Switches the capture of stacks off or on, also for those who report later. */
void members_pause(struct members *members, bool is_paused);

/* It had died, or called exec, by seen_ns. If it said when it began to exit, that is nearer. */
void member_mark_gone(struct member *member, uint64_t seen_ns);

/* Looks whether one that has begun to exit is gone yet. */
void member_follow_exit(struct member *member, uint64_t now_ns);

/* Whether any that was gone by then still has events to be read. */
bool members_are_leaving(const struct members *members, uint64_t by_ns);

/* A number that stays the same while no event comes, RSS stays put and nobody joins or leaves. */
uint64_t members_signs_of_life(const struct members *members);

/* Stops the job as its user would: through its commands, which may have their own way to end. */
void members_signal(const struct members *members, int signal_number);

/* Tells the journal, and frees it. */
void members_end(struct members *members, struct member *member);
void members_free(struct members *members);

#endif
