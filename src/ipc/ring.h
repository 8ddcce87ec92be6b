/*
 * The shared memory that carries one process's records to the collector: many writers, one reader.
 *
 * A writer claims slots by advancing head, fills them, and then stores the first slot's sequence
 * word. It never waits for another writer, and what it committed outlives its SIGKILL.
 */
#ifndef MEMTOP_IPC_RING_H
#define MEMTOP_IPC_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RING_PAYLOAD_BYTES 56
#define RING_MIN_SLOTS 1024
#define RING_MAX_SLOTS 262144 /* 16 MiB */
#define RING_SLOTS_AHEAD 8    /* are fetched early, since the other side has had them last */

/* The kernel maps so many at once for a read, and not for a write. */
#define RING_SLOTS_A_FAULT 1024

/* A sequence word is (position + 1) << 16, with the record's length and this mark below. */
#define RING_SEQUENCE_SHIFT 16
#define RING_TAKEN 0x8000u /* the reader took it while an earlier slot was unfinished */

struct ring_slot {
	_Atomic uint64_t sequence;
	unsigned char payload[RING_PAYLOAD_BYTES];
};

/* Whether the collector wants stacks: it says so at a pause and a resume. */
enum ring_stacks {
	RING_STACKS_UNTOLD,
	RING_STACKS_ON,
	RING_STACKS_OFF,
};

/* Each side's words have a cache line to themselves. */
struct ring_shared {
	_Alignas(128) _Atomic uint64_t head;
	_Atomic uint64_t dropped;	/* events that found no room */
	_Atomic uint64_t exit_ns;	/* when the process began to exit, or 0 */
	_Atomic uint32_t rank_plus_one; /* as the environment last had it, or 0 */
	_Alignas(128) _Atomic uint64_t tail;
	_Atomic uint64_t heartbeat_ns; /* when the reader last looked */
	_Atomic uint32_t stacks;       /* enum ring_stacks */
	_Alignas(128) struct ring_slot slots[];
};

/* The size is kept out of shared memory, where a stray write could change it. */
struct ring {
	struct ring_shared *shared;
	uint64_t slot_count; /* a power of two */
};

static inline size_t ring_file_bytes(uint64_t slot_count)
{
	return sizeof(struct ring_shared) + slot_count * sizeof(struct ring_slot);
}

static inline uint64_t ring_slots_for(size_t bytes)
{
	return (bytes + RING_PAYLOAD_BYTES - 1) / RING_PAYLOAD_BYTES;
}

static inline struct ring_slot *ring_slot_at(const struct ring *ring, uint64_t position)
{
	return &ring->shared->slots[position & (ring->slot_count - 1)];
}

/*
 * Makes an untouched ring of at most slot_count slots, fewer if RLIMIT_FSIZE demands it. A forked
 * child does not inherit the mapping. Returns its sealed descriptor or a negative errno.
 */
int ring_create(struct ring *ring, uint64_t slot_count);
void ring_unmap(struct ring *ring);

/* Whether ring_put() would now refuse even one slot. */
bool ring_is_full(const struct ring *ring, bool urgent);

/* False when there is no room. The last sixteenth is for urgent records: an OOM and its stacks. */
bool ring_put(const struct ring *ring, const void *record, size_t bytes, bool urgent);

static inline bool ring_fits(const struct ring *ring, uint64_t end, bool urgent)
{
	/* Acquire, with the reader's release of tail: it is done with the slots before that. */
	uint64_t tail = atomic_load_explicit(&ring->shared->tail, memory_order_acquire);
	uint64_t usable = ring->slot_count - (urgent ? 0 : ring->slot_count / 16);

	/* Signed, since a stale head may lie behind the tail. The exchange then fails. */
	return (int64_t)(end - tail) <= (int64_t)usable;
}

/* Relaxed: head only shares out positions, and the sequence word publishes the data. */
static inline bool ring_claim(const struct ring *ring, uint64_t count, bool urgent, uint64_t *start)
{
	*start = atomic_load_explicit(&ring->shared->head, memory_order_relaxed);
	do {
		if (!ring_fits(ring, *start + count, urgent))
			return false;
	} while (!atomic_compare_exchange_weak_explicit(&ring->shared->head, start, *start + count,
							memory_order_relaxed,
							memory_order_relaxed));
	return true;
}

static inline void ring_commit(const struct ring *ring, uint64_t start, size_t bytes)
{
	/* Release, with the reader's acquire of this word. */
	atomic_store_explicit(&ring_slot_at(ring, start)->sequence,
			      (start + 1) << RING_SEQUENCE_SHIFT | bytes, memory_order_release);
}

/* The compiler's own asks only for a copy to read, unless the build is for a recent x86-64. */
static inline void ring_fetch_to_write(const void *line)
{
#if defined(__x86_64__)
	__asm__("prefetchw (%0)" : : "r"(line));
#else
	__builtin_prefetch(line, 1);
#endif
}

/* Has the slot's page mapped, and if need be made. */
static inline void ring_touch(const struct ring *ring, uint64_t position)
{
	(void)*(const volatile _Atomic uint64_t *)&ring_slot_at(ring, position)->sequence;
}

/* ring_put() for a record that just fills a slot. */
static inline bool ring_put_slot(const struct ring *ring, const void *record, bool urgent)
{
	uint64_t start;

	if (!ring_claim(ring, 1, urgent, &start))
		return false;
	memcpy(ring_slot_at(ring, start)->payload, record, RING_PAYLOAD_BYTES);
	ring_commit(ring, start, RING_PAYLOAD_BYTES);
	ring_fetch_to_write(ring_slot_at(ring, start + RING_SLOTS_AHEAD));
	if (__builtin_expect(start % RING_SLOTS_A_FAULT == RING_SLOTS_A_FAULT - 1, 0))
		ring_touch(ring, start + RING_SLOTS_A_FAULT);
	return true;
}

#endif
