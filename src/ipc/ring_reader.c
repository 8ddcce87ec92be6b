#include "ipc/ring_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SLOTS_A_PAGE (4096 / sizeof(struct ring_slot))
#define MOST_SLOTS_PREPARED 32768

int ring_reader_open(struct ring_reader *reader, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	uint64_t slot_count = RING_MIN_SLOTS;
	struct stat file;
	void *shared;

	/* A file that could shrink would let the job end the collector with SIGBUS. */
	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0)
		return -EINVAL;
	while (slot_count < RING_MAX_SLOTS && ring_file_bytes(slot_count) < (size_t)file.st_size)
		slot_count *= 2;
	if (ring_file_bytes(slot_count) != (size_t)file.st_size)
		return -EINVAL;
	shared = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return -errno;
	*reader = (struct ring_reader){ .ring = { .shared = shared, .slot_count = slot_count } };
	return 0;
}

/* The length of the record that was committed at position, or 0. */
static size_t committed_bytes(const struct ring *ring, uint64_t position)
{
	/* Acquire, with the release in ring_commit(). */
	uint64_t word =
		atomic_load_explicit(&ring_slot_at(ring, position)->sequence, memory_order_acquire);
	uint64_t bytes = word - ((position + 1) << RING_SEQUENCE_SHIFT);

	return bytes <= WIRE_MAX_RECORD_BYTES ? bytes : 0;
}

static void copy_out(const struct ring *ring, uint64_t position, char *record, size_t bytes)
{
	for (; bytes >= RING_PAYLOAD_BYTES; position++) {
		memcpy(record, ring_slot_at(ring, position)->payload, RING_PAYLOAD_BYTES);
		record += RING_PAYLOAD_BYTES;
		bytes -= RING_PAYLOAD_BYTES;
	}
	if (bytes)
		memcpy(record, ring_slot_at(ring, position)->payload, bytes);
}

static void forget_hole(struct ring_reader *reader, unsigned index)
{
	memmove(&reader->holes[index], &reader->holes[index + 1],
		(--reader->hole_count - index) * sizeof(reader->holes[0]));
}

static void abandon_oldest_hole(struct ring_reader *reader)
{
	forget_hole(reader, 0);
	reader->abandoned++;
}

/* A hole may hide several records, which can be finished in any order. */
static size_t take_from_hole(struct ring_reader *reader, unsigned index, void *record)
{
	struct ring_hole *hole = &reader->holes[index];
	size_t found = 0;

	for (uint64_t at = hole->start; at < hole->end;) {
		_Atomic uint64_t *sequence = &ring_slot_at(&reader->ring, at)->sequence;
		uint64_t mark = (at + 1) << RING_SEQUENCE_SHIFT | RING_TAKEN;
		/* Relaxed: only this reader writes the mark. */
		uint64_t taken = atomic_load_explicit(sequence, memory_order_relaxed) - mark;

		if (!found && (found = committed_bytes(&reader->ring, at))) {
			copy_out(&reader->ring, at, record, found);
			atomic_store_explicit(sequence, mark | found, memory_order_relaxed);
			taken = found;
		}
		if (!taken || taken > WIRE_MAX_RECORD_BYTES) {
			at++;
			continue;
		}
		if (at == hole->start)
			hole->start += ring_slots_for(taken);
		at += ring_slots_for(taken);
	}
	if (hole->start >= hole->end)
		forget_hole(reader, index);
	return found;
}

/*
 * Moves the cursor past unfinished slots once they have had their time. That keeps the order that
 * matters: an unfinished free has not happened yet, and an unfinished allocation has not returned.
 */
static size_t pass_unfinished(struct ring_reader *reader, uint64_t now_ns)
{
	/* Relaxed: it only bounds the search. */
	uint64_t head = atomic_load_explicit(&reader->ring.shared->head, memory_order_relaxed);
	uint64_t claimed = head - reader->cursor;

	reader->is_scribbled |= claimed > reader->ring.slot_count;
	if (claimed < 2 || claimed > reader->ring.slot_count)
		return 0;
	if (!reader->stalled_since_ns)
		reader->stalled_since_ns = now_ns;
	if (!reader->writer_gone && now_ns - reader->stalled_since_ns < RING_PATIENCE_NS)
		return 0;
	for (uint64_t at = reader->cursor + 1; at < head; at++) {
		size_t bytes = committed_bytes(&reader->ring, at);

		if (!bytes)
			continue;
		if (reader->hole_count == RING_MAX_HOLES)
			abandon_oldest_hole(reader);
		reader->holes[reader->hole_count++] = (struct ring_hole){ reader->cursor, at };
		reader->cursor = at;
		return bytes;
	}
	reader->stalled_since_ns = now_ns;
	return 0;
}

size_t ring_reader_next(struct ring_reader *reader, void *record, uint64_t now_ns)
{
	size_t bytes = committed_bytes(&reader->ring, reader->cursor);

	if (!bytes)
		bytes = pass_unfinished(reader, now_ns);
	/* After the cursor's record was seen, so that whatever caused it is seen too. */
	for (unsigned i = 0; i < reader->hole_count; i++) {
		size_t late = take_from_hole(reader, i, record);

		if (late)
			return late;
	}
	if (!bytes)
		return 0;
	copy_out(&reader->ring, reader->cursor, record, bytes);
	reader->cursor += ring_slots_for(bytes);
	reader->stalled_since_ns = 0;
	return bytes;
}

/* A new page costs as much as hundreds of events, so a busy writer is spared making them. */
static void prepare_pages(struct ring_reader *reader)
{
	uint64_t ahead =
		reader->cursor < MOST_SLOTS_PREPARED ? reader->cursor : MOST_SLOTS_PREPARED;

	if (reader->cursor < RING_SLOTS_A_FAULT || reader->writer_gone)
		return;
	for (; reader->prepared < reader->cursor + ahead &&
	       reader->prepared < reader->ring.slot_count;
	     reader->prepared += SLOTS_A_PAGE)
		ring_touch(&reader->ring, reader->prepared);
}

void ring_reader_release(struct ring_reader *reader, uint64_t now_ns)
{
	struct ring_shared *shared = reader->ring.shared;

	/* A writer that never comes back (it left a signal handler by longjmp) must not jam it. */
	while (reader->hole_count && !reader->writer_gone &&
	       reader->cursor - reader->holes[0].start > reader->ring.slot_count / 8 * 7)
		abandon_oldest_hole(reader);
	/* Release, with the acquire in the writer's test for room. */
	atomic_store_explicit(&shared->tail,
			      reader->hole_count ? reader->holes[0].start : reader->cursor,
			      memory_order_release);
	atomic_store_explicit(&shared->heartbeat_ns, now_ns, memory_order_relaxed);
	prepare_pages(reader);
}

uint64_t ring_reader_lost(const struct ring_reader *reader)
{
	uint64_t dropped =
		atomic_load_explicit(&reader->ring.shared->dropped, memory_order_relaxed);

	/* Capped, so that the sum cannot wrap round to "none". */
	return (dropped > INT64_MAX ? INT64_MAX : dropped) + reader->abandoned +
	       reader->is_scribbled;
}
