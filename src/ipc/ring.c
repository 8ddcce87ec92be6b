#include "ipc/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ipc/clock.h"

int ring_create(struct ring *ring, uint64_t slot_count)
{
	struct rlimit limit;
	void *shared;
	int fd, err;

	/* Sizing a file past the limit would kill the job with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) < 0)
		return -errno;
	while (slot_count >= RING_MIN_SLOTS && ring_file_bytes(slot_count) > limit.rlim_cur)
		slot_count /= 2;
	if (slot_count < RING_MIN_SLOTS)
		return -EFBIG;

	fd = memfd_create("memtop-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)ring_file_bytes(slot_count)) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		goto fail;
	shared = mmap(NULL, ring_file_bytes(slot_count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		goto fail;
	madvise(shared, ring_file_bytes(slot_count), MADV_DONTFORK);
	*ring = (struct ring){ .shared = shared, .slot_count = slot_count };
	/* The reader gets the benefit of the doubt until it has had time to look. */
	atomic_store_explicit(&ring->shared->heartbeat_ns, clock_now_ns(), memory_order_relaxed);
	return fd;

fail:
	err = -errno;
	close(fd);
	return err;
}

void ring_unmap(struct ring *ring)
{
	if (ring->shared)
		munmap(ring->shared, ring_file_bytes(ring->slot_count));
	ring->shared = NULL;
}

static bool fits(const struct ring *ring, uint64_t end, bool urgent)
{
	/* Acquire, with the reader's release of tail: it is done with the slots before that. */
	uint64_t tail = atomic_load_explicit(&ring->shared->tail, memory_order_acquire);
	uint64_t usable = ring->slot_count - (urgent ? 0 : ring->slot_count / 16);

	/* Signed, since a stale head may lie behind the tail. The exchange then fails. */
	return (int64_t)(end - tail) <= (int64_t)usable;
}

bool ring_is_full(const struct ring *ring, bool urgent)
{
	return !fits(ring, atomic_load_explicit(&ring->shared->head, memory_order_relaxed) + 1,
		     urgent);
}

bool ring_put(const struct ring *ring, const void *record, size_t bytes, bool urgent)
{
	uint64_t start = atomic_load_explicit(&ring->shared->head, memory_order_relaxed);
	uint64_t count = ring_slots_for(bytes), position;
	const char *from = record;
	size_t left = bytes;

	/* Relaxed: head only shares out positions, and the sequence word publishes the data. */
	do {
		if (!fits(ring, start + count, urgent))
			return false;
	} while (!atomic_compare_exchange_weak_explicit(&ring->shared->head, &start, start + count,
							memory_order_relaxed,
							memory_order_relaxed));

	for (position = start; left >= RING_PAYLOAD_BYTES; position++) {
		memcpy(ring_slot_at(ring, position)->payload, from, RING_PAYLOAD_BYTES);
		from += RING_PAYLOAD_BYTES;
		left -= RING_PAYLOAD_BYTES;
	}
	if (left)
		memcpy(ring_slot_at(ring, position)->payload, from, left);
	/* Release, with the reader's acquire of this word. */
	atomic_store_explicit(&ring_slot_at(ring, start)->sequence,
			      (start + 1) << RING_SEQUENCE_SHIFT | bytes, memory_order_release);
	return true;
}
