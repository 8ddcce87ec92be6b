/* Serves the stream to any number of viewers. A slow one misses events and then gets a keyframe. */
#ifndef MEMTOP_COLLECTOR_VIEWERS_H
#define MEMTOP_COLLECTOR_VIEWERS_H

#include <event2/event.h>

#include "model/model.h"
#include "util/buf.h"

struct viewers;

struct viewers *viewers_new(struct event_base *base, struct model *model);
void viewers_free(struct viewers *viewers);

/* Each takes over fd. A viewer that only glances is sent one keyframe. */
void viewers_add(struct viewers *viewers, int fd, bool only_glances);
void viewers_add_briefed(struct viewers *viewers, int fd); /* digests in place of events */
void viewers_answer(struct viewers *viewers, int fd, const struct buf *answer);

/* Call once the model has applied the record. before_ns was the model's time until then. */
void viewers_record(struct viewers *viewers, const struct record *record, uint64_t before_ns);
void viewers_record_events(struct viewers *viewers, const struct record *records, size_t count,
			   uint64_t before_ns);
void viewers_flush(struct viewers *viewers);

/* The signal that a viewer has asked to have sent to the job since the last call, or 0. */
int viewers_take_signal(struct viewers *viewers);

/* After the last record: hangs up on each viewer once it has it all. True when none is left. */
bool viewers_see_off(struct viewers *viewers);

#endif
