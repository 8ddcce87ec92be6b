/* The few packets of Perfetto's protocol buffers that a trace of tracks needs. */
#ifndef MEMTOP_EXPORT_PERFETTO_WIRE_H
#define MEMTOP_EXPORT_PERFETTO_WIRE_H

#include "export/export.h"

/* A trace needs no end. Its events may come in any order, once their track has. */
struct perfetto_wire {
	struct export_job *job;
	uint64_t tracks;    /* how many there are */
	uint64_t offset_ns; /* added to each time */
	struct buf details, inner, packet, text;
};

void perfetto_wire_free(struct perfetto_wire *wire);

/* Each returns the new track. parent may be 0. Children are listed by rising rank. */
uint64_t perfetto_track(struct perfetto_wire *wire, uint64_t parent, int rank, const char *format,
			...) PRINTF_LIKE(4, 5);

/* Counters of bytes. Those with one parent and one `scale`, which may be NULL, are drawn alike. */
uint64_t perfetto_counter(struct perfetto_wire *wire, uint64_t parent, int rank, const char *name,
			  const char *scale);

/* Each adds to what the next event shows when it is selected. A number may be UNKNOWN. */
void perfetto_number(struct perfetto_wire *wire, const char *name, int64_t value);
void perfetto_text(struct perfetto_wire *wire, const char *name, const char *text);

/* Slices of one track must nest. */
void perfetto_begin(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns, const char *name);
void perfetto_end(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns);
void perfetto_instant(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns,
		      const char *name);
void perfetto_value(struct perfetto_wire *wire, uint64_t track, uint64_t time_ns, int64_t bytes);

#endif
