/*
 * A machine's history, told to a format event by event. What begins is sure to end: blocks, phases
 * and operators are closed before a gap and at the end, and restated at the start and after a gap.
 * It takes memory for what is live, however long the run.
 */
#ifndef MEMTOP_EXPORT_REPLAY_H
#define MEMTOP_EXPORT_REPLAY_H

#include "export/export.h"
#include "export/replay_stacks.h"

/* A block, from its arrival to its departure. */
struct replayed_life {
	uint64_t addr;
	int64_t size;
	uint64_t time_ns;
	struct tally_key key;
	uint32_t tid;
	bool is_handle;
	bool is_restated; /* it is older than the start, or than the end of a gap */
	int64_t kept[4];  /* for the format's own use */
};

enum departure {
	DEPARTURE_FREED,
	DEPARTURE_WITH_PROCESS,
	DEPARTURE_AT_GAP, /* it may be restated */
	DEPARTURE_NONE,	  /* it is live at the last instant */
};

struct replayed_op {
	char *name;
	uint32_t process, tid;
	uint32_t depth; /* how many of its thread's it lies in */
	enum op_kind kind;
	uint16_t device;
};

struct replay;

/* Any may be NULL. Each is called only for the processes and devices that the user asked for. */
struct replay_listener {
	void (*resume)(struct replay *replay); /* at the start and after a gap, before all else */
	void (*pause)(struct replay *replay, enum departure why); /* the reverse */
	void (*finish)(struct replay *replay); /* last of all. It must look at no id */
	void (*end_process)(struct replay *replay, uint32_t process, enum departure why);

	void (*arrive)(struct replay *replay, struct replayed_life *life);
	void (*relabel)(struct replay *replay, struct replayed_life *life);
	void (*depart)(struct replay *replay, struct replayed_life *life, enum departure why);

	void (*mark)(struct replay *replay, uint32_t process, const struct mark *mark);
	void (*begin_phase)(struct replay *replay, uint32_t process, const struct phase *phase);
	void (*end_phase)(struct replay *replay, uint32_t process, const struct phase *phase);
	void (*begin_op)(struct replay *replay, const struct replayed_op *op);
	void (*end_op)(struct replay *replay, const struct replayed_op *op);

	/* whole has the final verdict. It is of the report's model, or NULL if no longer listed. */
	void (*incident)(struct replay *replay, const struct incident *incident,
			 const struct incident *whole);

	/* After each event, of whatever process. */
	void (*event)(struct replay *replay, enum record_type type, const struct event *event);
};

struct replay {
	struct export_job *job;
	const struct export_machine *machine;
	const struct replay_listener *listener;
	void *context;

	const struct model *model; /* as of now_ns. Ids are this model's */
	const struct event *event; /* the one being told, or NULL */
	uint64_t now_ns;
	struct replay_stacks stacks;

	VEC(struct replayed_process) processes;
	uint32_t told_incidents;
};

struct replayed_process {
	struct table lives[SOURCE_COUNT + 3]; /* by the tables of a process that hold blocks */
	VEC(struct replayed_op) ops;	      /* of all its threads, oldest first */
};

void replay_run(struct export_job *job, const struct export_machine *machine,
		const struct replay_listener *listener, void *context);

/* Whether the user asked for it. 0 is the job as a whole. */
bool replay_wants_process(const struct replay *replay, uint32_t process);

static inline uint32_t replay_pid(const struct replay *replay, uint32_t process)
{
	const struct process *found = model_process(replay->model, process);

	return found ? found->info.pid : 0;
}

/* The id of a stack in replay->stacks.model. */
static inline uint32_t replay_stack(struct replay *replay, uint32_t stack)
{
	return replay_stacks_copy(&replay->stacks, &replay->model->defs, stack);
}

/* The stack that frees a block that is departing, or 0. */
static inline uint32_t replay_freeing_stack(const struct replay *replay, enum departure why)
{
	return why == DEPARTURE_FREED ? replay->event->stack : 0;
}

/* "step 12", or the job's own name for it. */
void replay_put_phase_name(struct buf *out, const struct replay *replay, const struct phase *phase);

/* The thread's innermost, or NULL. */
const struct replayed_op *replay_op(const struct replay *replay, uint32_t process, uint32_t tid);

/* What the device had free at the incident, or UNKNOWN. */
int64_t replay_free_at(const struct replay *replay, const struct incident *incident);

#endif
