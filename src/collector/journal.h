/*
 * Where every record goes: into the model, the recording and the viewers' stream. It also numbers
 * definitions by their content, so that all of a job's processes share them.
 */
#ifndef MEMTOP_COLLECTOR_JOURNAL_H
#define MEMTOP_COLLECTOR_JOURNAL_H

#include "collector/registry.h"
#include "collector/viewers.h"
#include "model/reach.h"
#include "store/recorder.h"

#define RECENT_STACKS 16384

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
};

void journal_init(struct journal *journal, struct event_base *base, uint64_t started_ns);
void journal_free(struct journal *journal);

void journal_put(struct journal *journal, const struct record *record);

/* The event's time is on the monotonic clock, or 0 for that of the event before. */
void journal_event(struct journal *journal, enum record_type type, struct event event);
void journal_put_event(struct journal *journal, struct record *record); /* changes the time */

/* Each gives the id, and defines it if it is new. */
uint32_t journal_bytes(struct journal *journal, const char *bytes, size_t len);
uint32_t journal_string(struct journal *journal, const char *text); /* accepts NULL */
uint32_t journal_trace(struct journal *journal, const uint32_t *frames, size_t depth);
uint32_t journal_stack(struct journal *journal, struct stack stack);

/* Frames that differ only in `build`, two files at one path, are kept apart. added may be NULL. */
uint32_t journal_frame(struct journal *journal, const struct frame *frame, uint32_t build,
		       bool *added);

/* Has every definition forgotten that is not needed. */
void journal_forget(struct journal *journal, struct reach *reach);

/* Tells the user something, once. */
void journal_notice(struct journal *journal, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
