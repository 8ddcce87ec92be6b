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

bool ring_is_full(const struct ring *ring, bool urgent)
{
	return !ring_fits(ring, atomic_load_explicit(&ring->shared->head, memory_order_relaxed) + 1,
			  urgent);
}

bool ring_put(const struct ring *ring, const void *record, size_t bytes, bool urgent)
{
	const char *from = record;
	uint64_t start, position;
	size_t left = bytes;

	if (!ring_claim(ring, ring_slots_for(bytes), urgent, &start))
		return false;
	for (position = start; left >= RING_PAYLOAD_BYTES; position++) {
		memcpy(ring_slot_at(ring, position)->payload, from, RING_PAYLOAD_BYTES);
		from += RING_PAYLOAD_BYTES;
		left -= RING_PAYLOAD_BYTES;
	}
	if (left)
		memcpy(ring_slot_at(ring, position)->payload, from, left);
	ring_commit(ring, start, bytes);
	return true;
}
