/* The collector's end of a ring. It trusts nothing in the shared memory. */
#ifndef MEMTOP_IPC_RING_READER_H
#define MEMTOP_IPC_RING_READER_H

#include "ipc/clock.h"
#include "ipc/ring.h"
#include "ipc/wire.h"

/* How long an unfinished slot may hold up those behind it. */
#define RING_PATIENCE_NS (100 * MILLISECOND)
#define RING_MAX_HOLES 64

struct ring_hole {
	uint64_t start, end;
};

struct ring_reader {
	struct ring ring;
	uint64_t cursor;	   /* all before it has been read, or lies in a hole */
	uint64_t prepared;	   /* the pages of all slots before it exist */
	uint64_t stalled_since_ns; /* at the cursor, or 0 */
	/* Slots that were passed while unfinished, oldest first. They may yet be finished. */
	struct ring_hole holes[RING_MAX_HOLES];
	unsigned hole_count;
	uint64_t abandoned; /* holes given up while their writer lived: lost records */
	bool is_scribbled;  /* head has been where no writer can put it: records may be lost */
	bool writer_gone;   /* set by the owner: no hole will ever be filled */
};

/* Maps the ring behind fd, which stays the caller's. Returns 0 or a negative errno. */
int ring_reader_open(struct ring_reader *reader, int fd);

/* Copies out the next record, into WIRE_MAX_RECORD_BYTES. Returns its length, or 0 for none yet. */
size_t ring_reader_next(struct ring_reader *reader, void *record, uint64_t now_ns);

/* The same for the usual case, an event with no text and no hole before it. Else false. */
static inline bool ring_reader_next_event(struct ring_reader *reader, struct wire_event *event)
{
	struct ring_slot *slot = ring_slot_at(&reader->ring, reader->cursor);

	/* Acquire, with the release in ring_commit(). */
	if (atomic_load_explicit(&slot->sequence, memory_order_acquire) !=
		    ((reader->cursor + 1) << RING_SEQUENCE_SHIFT | sizeof(*event)) ||
	    reader->hole_count)
		return false;
	memcpy(event, slot->payload, sizeof(*event));
	if (event->type < WIRE_FIRST_EVENT)
		return false;
	__builtin_prefetch(ring_slot_at(&reader->ring, ++reader->cursor + RING_SLOTS_AHEAD));
	reader->stalled_since_ns = 0;
	return true;
}

/* Hands read slots back to the writers, and tells them that the reader is alive. */
void ring_reader_release(struct ring_reader *reader, uint64_t now_ns);

uint64_t ring_reader_lost(const struct ring_reader *reader);

#endif
