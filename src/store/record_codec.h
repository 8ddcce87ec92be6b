/* Records as bytes. */
#ifndef MEMTOP_STORE_RECORD_CODEC_H
#define MEMTOP_STORE_RECORD_CODEC_H

#include <string.h>

#include "model/record.h"
#include "store/codec.h"

/* Times are stored in this unit, so whoever makes records rounds down to it first. */
#define RECORD_TIME_UNIT_NS 1000

#define RECENT_TRACES 4

/* An event is stored as its difference from the one before, and a trace from a recent one. */
struct record_context {
	struct event last;
	uint32_t oldest, depths[RECENT_TRACES];
	uint32_t frames[RECENT_TRACES][MAX_TRACE_FRAMES]; /* each ends where its row does */
};

/* As at the start of a chunk. All zero is that too. */
static inline void record_context_reset(struct record_context *context)
{
	memset(context, 0, offsetof(struct record_context, frames));
}

/*
 * A record that is read holds pointers into the input and the context. One of an unknown type is
 * passed over, and the model ignores it.
 */
void codec_record(struct codec *codec, struct record_context *context, struct record *record);

/* The row of the recent trace with the most outer frames in common, or else one to give up. */
size_t record_find_kin(struct record_context *context, struct trace trace, size_t *most);

void record_put_event(struct buf *out, struct event *last, const struct record *record);

void codec_event(struct codec *codec, struct event *last, struct event *event);

#endif
