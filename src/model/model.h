/*
 * All that is known about a job: a state machine with records in and no I/O. The collector, every
 * viewer and every report run the same one, so they cannot disagree. Others read these structures
 * and never write them, except for the store when it loads a keyframe.
 */
#ifndef MEMTOP_MODEL_MODEL_H
#define MEMTOP_MODEL_MODEL_H

#include "model/curve.h"
#include "model/incident.h"
#include "model/moment.h"
#include "model/record.h"
#include "model/tally.h"
#include "model/timeline.h"
#include "util/number.h"

#define MAX_BLOCK_BYTES (INT64_C(1) << 50)
#define MAX_DEVICES 128
#define MAX_CURVES 96	 /* of one device */
#define MAX_REQUESTS 256 /* of one process; threads that died leave theirs behind */
/* Frozen figures are as large as the job has stacks, so their sum has a cap of its own. */
#define MAX_FROZEN_HOLDINGS 1000000

struct named_curve {
	uint32_t name;
	int64_t value; /* for a module, ahead of the curve while pieces may be rolled back */
	struct curve *curve;
};

struct device {
	struct usage usage;
	int64_t rss; /* the host's: summed over processes */
	/* The peak of pools' used bytes plus driver bytes outside pools, and the job as it was. */
	int64_t peak, peak_rss;
	uint64_t peak_ns;
	uint64_t moved_ns; /* when bytes last came or went. A peak may be known only later */
	struct tally_copy at_peak;
	VEC(struct named_curve) curves; /* the main series first */
	/* Derived. A bit for each curve that shows its value; the last stands for all the rest. */
	uint64_t drawn;
	uint8_t used_curves[SOURCE_COUNT]; /* where each source's is, or 0 */
};

enum segment_state {
	SEGMENT_SETTLED,
	SEGMENT_FRESH, /* a pool's block in it may be the thread's next event */
	SEGMENT_PIECE, /* fresh, and also an unmapped handle of a request that may fail */
	SEGMENT_STATE_COUNT,
};

/* Memory from the driver, by address or by handle. */
struct segment {
	struct block block;
	uint32_t references;
	uint32_t claims; /* its ranges that belong to a pool */
	uint32_t state;
	uint64_t token; /* by which processes share it, or 0 */
};

/* Finds a process's handle by its token. */
struct shared {
	uint64_t key, handle;
};

/* Addresses with a segment behind them. */
struct range {
	uint64_t start;
	int64_t size;
	uint64_t handle; /* 0 if the segment is the one at start */
	int64_t used;	 /* the bytes of the live pool blocks that lie in it */
	uint32_t blocks; /* and how many they are */
	uint16_t device;
	uint8_t owner;	/* a pool, or SOURCE_DRIVER for none */
	uint8_t hollow; /* the memory has gone from under the pool's blocks, as in vLLM's sleep */
};

struct segment_name {
	uint64_t key;
	uint32_t is_handle;
};

/* What a thread is in the middle of: getting memory for one request, and perhaps failing to. */
struct request {
	uint32_t tid;
	uint32_t python; /* the trace that asks */
	uint16_t device;
	VEC(struct segment_name) fresh;
	uint64_t active_ns;
	uint32_t incident;	/* a number, or 0 */
	uint32_t rolling_back;	/* its pieces belong to an attempt that failed */
	int64_t attempt_bytes;	/* what that attempt is known to have asked for */
	int64_t obtained_bytes; /* in pieces, since then */
};

struct process {
	struct process_info info;
	uint32_t ended;
	uint32_t folded; /* it stands for so many ended processes, and has no pid */
	uint64_t started_ns, ended_ns;
	int64_t lost_events;
	uint32_t verdicts[VERDICT_COUNT];  /* of its incidents, those no longer listed too */
	struct table blocks[SOURCE_COUNT]; /* of pools */
	struct table arenas;		   /* struct block: what a nested pool has borrowed */
	struct table segments, handles;
	struct table registered; /* struct segment: host memory that was pinned where it lay */
	struct table shares;
	VEC(struct range) ranges; /* sorted, and not overlapping */
	VEC(struct request) requests;
	VEC(uint32_t) usages, tallies; /* indexes into the model's */
	struct progress progress;
};

struct operators;

struct model {
	struct defs defs;
	struct job_info job;
	VEC(uint32_t) arguments, notices; /* strings */
	struct job_exit exit;
	uint32_t exited; /* the command has, though other processes may live on */
	uint32_t ended;	 /* the stream is whole */
	uint64_t time_ns;
	int64_t events, lost_events;
	int64_t captures[WAY_COUNT]; /* of native stacks */

	VEC(struct process) processes; /* by id; the first is unused */
	uint32_t skipped_processes;    /* ids that were jumped over */
	VEC(struct device) devices;    /* in order of appearance */
	VEC(struct usage) usages;      /* of processes */
	struct tallies tallies;
	VEC(struct incident) incidents;
	uint32_t verdicts[VERDICT_COUNT]; /* of all incidents, those no longer listed too */
	uint64_t deadline_ns;		  /* of the first request that may time out */
	struct timeline timeline;
	struct operators *operators; /* NULL until a record of --ops comes */
	uint64_t folds; /* when this rises, ids of tallies, stacks and ended processes mean other
			   things */
};

struct model *model_new(void);
void model_free(struct model *model); /* accepts NULL */

/* Accepts anything: a record that makes no sense changes nothing. */
void model_apply(struct model *model, const struct record *record);

/* The same for each in turn, but faster. */
void model_apply_all(struct model *model, const struct record *records, size_t count);

/* Each gives NULL for what does not exist. */
static inline struct process *model_process(const struct model *model, uint32_t id)
{
	return id && id < model->processes.count ? &model->processes.items[id] : NULL;
}

struct device *model_device(const struct model *model, unsigned id);
struct incident *model_incident(const struct model *model, uint32_t number);
struct usage *model_usage(const struct model *model, uint32_t process, unsigned device);
const struct curve *device_curve(const struct device *device, uint32_t name);

/* The id of the job's accelerator, of whatever kind, that has that id's number. Else that id. */
unsigned model_device_numbered(const struct model *model, unsigned id);

/* Whether a polled series was unknown for any part of that stretch. */
bool device_curve_has_gap(const struct device *device, uint32_t name, uint64_t from_ns,
			  uint64_t to_ns);

/* The id for a process that joins now. Ids of processes that were folded are used again. */
uint32_t model_next_process_id(const struct model *model);

/* An id that stands for no process just now. Lists leave it out. */
static inline bool process_is_vacant(const struct process *process)
{
	return process->ended && !process->info.pid && !process->folded;
}

/* Each makes it if need be, and gives NULL only past a limit. */
struct process *model_add_process(struct model *model, uint32_t id);
struct device *model_add_device(struct model *model, unsigned id);
struct usage *model_add_usage(struct model *model, uint32_t process, unsigned device);
struct tally *model_add_tally(struct model *model, const struct tally_key *key);
struct named_curve *device_add_curve(struct device *device, uint32_t name); /* to be changed */

static inline uint64_t device_curve_bit(size_t index)
{
	return UINT64_C(1) << MIN(index, 63);
}

/* Calls visit for every live block of a process, the driver's included. */
void process_each_block(const struct process *process,
			void (*visit)(const struct block *block, void *context), void *context);

/* Leaves nothing of an ended process, so that its id can be used again. */
void process_vacate(struct process *process);

/* Drops its blocks, segments and requests, and leaves the books alone. */
void process_free_memory(struct process *process);

static inline const char *model_string(const struct model *model, uint32_t id)
{
	return defs_string(&model->defs, id);
}

/* Whether a process of the job has, or had, that pid. */
bool model_has_pid(const struct model *model, uint32_t pid);

/* A notice that begins so says that the pools report to somebody else. Recordings have it too. */
#define NOTICE_OF_MSTX_RIVAL "Another tool owns MSTX_INJECTION_PATH"
bool model_has_mstx_rival(const struct model *model);

/* The accelerators, if the job has used any. */
enum side model_main_side(const struct model *model);

/* How many ended processes are summed up, and no longer listed. */
uint32_t model_folded_processes(const struct model *model);

/* How many there have been, listed or not. It is also the newest one's number. */
uint32_t model_incident_count(const struct model *model);

/* Until the last process ended, which may be well before the collector did. */
uint64_t model_duration_ns(const struct model *model);

#endif
