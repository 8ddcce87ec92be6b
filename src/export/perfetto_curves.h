/* The counters of a Perfetto trace: each device's curves, and each process's share of them. */
#ifndef MEMTOP_EXPORT_PERFETTO_CURVES_H
#define MEMTOP_EXPORT_PERFETTO_CURVES_H

#include "export/perfetto_wire.h"
#include "export/replay.h"

/* Of the values in each so long a part of the trace, the lowest, highest and last are written. */
#define PERFETTO_CURVE_PARTS 20000

struct perfetto_curves {
	struct perfetto_wire *wire;
	uint64_t root; /* the track that devices go under */
	uint64_t (*process_track)(struct replay *replay, uint32_t process);
	uint64_t part_ns;
	uint64_t devices[MAX_DEVICES]; /* tracks, by the index in the report's model */
	VEC(struct table) by_process;  /* of struct counter. The first is the devices' own */
};

/* Takes the values that the event may have changed, or with NULL all of them. */
void perfetto_curves_follow(struct perfetto_curves *curves, struct replay *replay,
			    const struct event *event);

/* Draws what a model has of the time from from_ns to its own, whose events are gone. */
void perfetto_curves_recall(struct perfetto_curves *curves, struct replay *replay,
			    uint64_t from_ns);

/* Writes what is held back. If the process has ended, its counters drop to 0. */
void perfetto_curves_close(struct perfetto_curves *curves, struct replay *replay, uint32_t process,
			   bool has_ended);
void perfetto_curves_free(struct perfetto_curves *curves);

#endif
