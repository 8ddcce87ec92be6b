/*
 * Where every record goes: into the model, the recording and the viewers' stream. It also numbers
 * definitions by their content, so that all of a job's processes share them.
 */
#ifndef MEMTOP_COLLECTOR_JOURNAL_H
#define MEMTOP_COLLECTOR_JOURNAL_H

#include "collector/registry.h"
#include "collector/viewers.h"
#include "model/reach.h"
#include "store/record_codec.h"
#include "store/recorder.h"

#define RECENT_STACKS 16384
#define QUEUED_EVENTS 256

/* How much there was after the last fold, and what has happened since. */
struct tidiness {
	size_t tallies, definitions;
	uint32_t processes_ended;
};

struct journal {
	struct model *model;
	struct recorder *recorder; /* or NULL */
	struct viewers *viewers;
	uint64_t started_ns;		  /* on the monotonic clock */
	uint64_t sampled_ns[MAX_DEVICES]; /* by device id, modulo: the job's last exact figure */
	struct registry registries[DEF_KIND_COUNT];
	uint32_t recent_stacks[RECENT_STACKS]; /* ids, by hash: faster than the registry */
	struct intern notices;
	struct tidiness tidiness;
	struct record queue[QUEUED_EVENTS];
	size_t queued;
	uint64_t queued_ns; /* the time of the last that was */
};

void journal_init(struct journal *journal, struct event_base *base, uint64_t started_ns);
void journal_free(struct journal *journal);

void journal_put(struct journal *journal, const struct record *record);

/* The event's time is on the monotonic clock, or 0 for that of the event before. */
void journal_event(struct journal *journal, enum record_type type, struct event event);

/* The job's time for an event at time_ns on that clock, which is never before one that is told. */
static inline uint64_t journal_time(const struct journal *journal, uint64_t time_ns)
{
	uint64_t since_ns = time_ns - MIN(time_ns, journal->started_ns);

	return MAX(since_ns - since_ns % RECORD_TIME_UNIT_NS,
		   MAX(journal->model->time_ns, journal->queued_ns));
}

/* Tells what is queued. Any other event does that first too, but a definition goes ahead. */
void journal_flush(struct journal *journal);

/* Room for an event that is told with others, which is faster. The model lags until the flush. */
static inline struct record *journal_queue(struct journal *journal, uint64_t time_ns)
{
	if (journal->queued == QUEUED_EVENTS)
		journal_flush(journal);
	journal->queued_ns = journal->queue[journal->queued].event.time_ns =
		journal_time(journal, time_ns);
	return &journal->queue[journal->queued++];
}

/* Each gives the id, and defines it if it is new. */
uint32_t journal_bytes(struct journal *journal, const char *bytes, size_t len);
uint32_t journal_string(struct journal *journal, const char *text); /* accepts NULL */
uint32_t journal_trace(struct journal *journal, const uint32_t *frames, size_t depth);
uint32_t journal_add_stack(struct journal *journal, struct stack stack); /* not an empty one */

static inline uint32_t journal_stack(struct journal *journal, struct stack stack)
{
	const struct defs *defs = &journal->model->defs;
	uint64_t traces = (uint64_t)stack.python << 32 | stack.native;
	uint64_t rest = (uint64_t)stack.origin << 32 | stack.labels;
	uint32_t *recent = &journal->recent_stacks[hash_pair(traces, rest) % RECENT_STACKS];
	const struct stack *known =
		*recent < defs->stacks.count ? &defs->stacks.items[*recent] : NULL;

	if (!traces && !rest)
		return 0;
	/* The id may have been forgotten since, or given to another. */
	if (!known || known->python != stack.python || known->native != stack.native ||
	    known->origin != stack.origin || known->labels != stack.labels)
		*recent = journal_add_stack(journal, stack);
	return *recent;
}

/* Frames that differ only in `build`, two files at one path, are kept apart. added may be NULL. */
uint32_t journal_frame(struct journal *journal, const struct frame *frame, uint32_t build,
		       bool *added);

/* Has every definition forgotten that is not needed. */
void journal_forget(struct journal *journal, struct reach *reach);

/* Tells the user something, once. */
void journal_notice(struct journal *journal, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
