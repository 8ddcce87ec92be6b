#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ipc/ring_reader.h"

#define SLOTS 1024
#define WRITERS 8
#define RECORDS_EACH 20000

static struct ring ring;
static struct ring_reader reader;
static uint64_t now_ns;
static unsigned char got[WIRE_MAX_RECORD_BYTES];

static int open_ring(__attribute__((unused)) void **state)
{
	int fd = ring_create(&ring, SLOTS), err = ring_reader_open(&reader, fd);

	now_ns = SECOND;
	close(fd);
	return err;
}

static int close_ring(__attribute__((unused)) void **state)
{
	ring_unmap(&ring);
	ring_unmap(&reader.ring);
	return 0;
}

#define ring_test(name) cmocka_unit_test_setup_teardown(name, open_ring, close_ring)

static bool put(uint64_t number, bool urgent)
{
	return ring_put(&ring, &number, sizeof(number), urgent);
}

/* The next record's number, or 0. */
static uint64_t take(void)
{
	uint64_t number = 0;

	if (ring_reader_next(&reader, got, now_ns))
		memcpy(&number, got, sizeof(number));
	ring_reader_release(&reader, now_ns);
	return number;
}

static uint64_t take_after_waiting(void)
{
	assert_int_equal(take(), 0);
	now_ns += RING_PATIENCE_NS;
	return take();
}

/* These two are the halves of put(), for a writer that is stopped between them. */
static uint64_t claim(uint64_t slots)
{
	return atomic_fetch_add(&ring.shared->head, slots);
}

static void commit(uint64_t position, uint64_t number, size_t bytes)
{
	memcpy(ring_slot_at(&ring, position)->payload, &number, sizeof(number));
	atomic_store(&ring_slot_at(&ring, position)->sequence, (position + 1) << 16 | bytes);
}

TEST(records_of_any_length_come_out_whole_as_the_ring_wraps)
{
	static const size_t edges[] = { 1, 55, 56, 57, 112, 113, WIRE_MAX_RECORD_BYTES };
	unsigned char sent[WIRE_MAX_RECORD_BYTES];
	uint64_t seed = 1;

	for (size_t i = 0; i < 500; i++) {
		size_t bytes =
			i < ARRAY_LEN(edges) ? edges[i] : (size_t)random_below(&seed, 4000) + 1;

		for (size_t at = 0; at < bytes; at++)
			sent[at] = random_next(&seed);
		assert_true(ring_put(&ring, sent, bytes, false));
		assert_int_equal(ring_reader_next(&reader, got, now_ns), bytes);
		assert_memory_equal(got, sent, bytes);
		assert_int_equal(take(), 0);
	}
	assert_true(reader.cursor > 10 * SLOTS);
}

TEST(a_full_ring_keeps_a_sixteenth_for_urgent_records)
{
	uint64_t count = 0;

	while (put(count + 1, false))
		count++;
	assert_int_equal(count, 960);
	assert_true(ring_is_full(&ring, false));
	assert_false(ring_is_full(&ring, true));
	while (put(count + 1, true))
		count++;
	assert_int_equal(count, 1024);
	for (uint64_t number = 1; number <= 1024; number++)
		assert_int_equal(take(), number);
	assert_false(ring_is_full(&ring, false));
}

/* Each record is one word repeated: the writer's number above, and its count below. */
static void *write_many(void *argument)
{
	uint64_t words[40];

	for (uint64_t count = 0; count < RECORDS_EACH; count++) {
		size_t len = count % ARRAY_LEN(words) + 1;

		for (size_t i = 0; i < len; i++)
			words[i] = (uintptr_t)argument << 32 | count;
		while (!ring_put(&ring, words, len * sizeof(words[0]), false))
			sched_yield();
	}
	return NULL;
}

TEST(many_writers_lose_nothing_and_keep_their_own_order)
{
	uint64_t counts[WRITERS] = { 0 }, words[WIRE_MAX_RECORD_BYTES / 8];
	pthread_t threads[WRITERS];

	/* One mapping for both ends: ThreadSanitizer knows memory only by its address. */
	ring_unmap(&ring);
	ring = reader.ring;
	for (uintptr_t i = 0; i < WRITERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, write_many, (void *)i), 0);
	/* The clock stands still, so the reader waits for a writer however long it is off its core.
	 */
	for (int taken = 0; taken < WRITERS * RECORDS_EACH;) {
		size_t len = ring_reader_next(&reader, words, now_ns) / sizeof(words[0]);

		if (!len) {
			ring_reader_release(&reader, now_ns);
			sched_yield();
			continue;
		}
		assert_true(words[0] >> 32 < WRITERS);
		assert_int_equal((uint32_t)words[0], counts[words[0] >> 32]++);
		assert_int_equal(len, (uint32_t)words[0] % 40 + 1);
		for (size_t i = 1; i < len; i++)
			assert_int_equal(words[i], words[0]);
		taken++;
	}
	for (int i = 0; i < WRITERS; i++)
		pthread_join(threads[i], NULL);
	ring.shared = NULL;
	assert_int_equal(ring_reader_lost(&reader), 0);
}

TEST(an_unfinished_slot_is_passed_after_a_while_and_read_when_it_is_filled)
{
	uint64_t slow = claim(1);

	put(2, false);
	assert_int_equal(take_after_waiting(), 2);
	commit(slow, 1, 8);
	put(3, false); /* the slow writer's next */
	assert_int_equal(take(), 1);
	assert_int_equal(take(), 3);
	assert_int_equal(take(), 0);
	assert_int_equal(ring_reader_lost(&reader), 0);
}

TEST(records_in_one_hole_are_each_read_once_in_whatever_order_they_finish)
{
	uint64_t first = claim(2), second = claim(3), third = claim(1);

	put(4, false);
	assert_int_equal(take_after_waiting(), 4);
	commit(second, 2, 150);
	assert_int_equal(take(), 2);
	assert_int_equal(take(), 0);
	commit(third, 3, 8);
	commit(first, 1, 100);
	assert_int_equal(take(), 1);
	assert_int_equal(take(), 3);
	assert_int_equal(take(), 0);
	assert_int_equal(atomic_load(&ring.shared->tail), 7);
}

TEST(a_slot_that_is_never_filled_jams_nothing_and_counts_as_lost)
{
	claim(1);
	put(1, false);
	assert_int_equal(take_after_waiting(), 1);
	for (uint64_t number = 2; number < 3 * SLOTS; number++) {
		assert_true(put(number, false));
		assert_int_equal(take(), number);
	}
	assert_int_equal(ring_reader_lost(&reader), 1);
}

TEST(holes_past_the_limit_count_as_lost)
{
	for (uint64_t number = 1; number <= RING_MAX_HOLES + 3; number++) {
		claim(1);
		put(number, false);
		assert_int_equal(take_after_waiting(), number);
	}
	assert_int_equal(ring_reader_lost(&reader), 3);
}

TEST(what_a_killed_process_committed_is_read_at_once)
{
	claim(5);
	put(1, false);
	claim(1);
	ring_unmap(&ring);
	reader.writer_gone = true;
	assert_int_equal(take(), 1);
	assert_int_equal(take(), 0);
	assert_int_equal(ring_reader_lost(&reader), 0);
}

TEST(a_head_that_was_scribbled_on_counts_as_a_loss)
{
	put(1, false);
	put(2, false);
	assert_int_equal(take(), 1);
	assert_int_equal(take(), 2);
	atomic_store(&ring.shared->head, 0);
	assert_true(put(3, false)); /* into a slot that the reader has left behind */
	assert_int_equal(take(), 0);
	assert_int_equal(ring_reader_lost(&reader), 1);
	atomic_store(&ring.shared->dropped, UINT64_MAX);
	assert_true(ring_reader_lost(&reader) >= INT64_MAX);
}

TEST(garbage_in_the_shared_memory_never_gives_an_overlong_record)
{
	uint64_t seed = 1, records = 0;

	for (int round = 0; round < 20000; round++) {
		uint64_t position = reader.cursor + random_below(&seed, 64) - 32;
		size_t bytes;

		/* Nearly right, since mere noise would never pass for a sequence word. */
		commit(position, random_next(&seed), random_below(&seed, 1 << (round % 17)));
		atomic_store(&ring.shared->head, round % 9 ? position + 40 : random_next(&seed));
		atomic_store(&ring.shared->tail, random_next(&seed));
		bytes = ring_reader_next(&reader, got, now_ns += RING_PATIENCE_NS);
		ring_reader_release(&reader, now_ns);
		assert_true(bytes <= WIRE_MAX_RECORD_BYTES);
		records += bytes > 0;
	}
	assert_true(records > 1000);
}

static int create_under_limit(struct ring *limited, rlim_t bytes)
{
	struct rlimit before;
	int fd;

	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes, before.rlim_max });
	fd = ring_create(limited, RING_MAX_SLOTS);
	setrlimit(RLIMIT_FSIZE, &before);
	return fd;
}

TEST(a_ring_stays_within_the_file_size_limit)
{
	struct ring limited;
	int fd = create_under_limit(&limited, MIB);

	assert_true(fd >= 0);
	/* 16,384 slots of 64 bytes would leave no room for the header. */
	assert_int_equal(limited.slot_count, 8192);
	ring_unmap(&limited);
	close(fd);
	assert_int_equal(create_under_limit(&limited, 64 * KIB), -EFBIG);
}

TEST(a_file_that_could_shrink_or_has_an_odd_size_is_no_ring)
{
	int fd = memfd_create("test", MFD_ALLOW_SEALING);
	struct ring_reader other;

	assert_int_equal(ftruncate(fd, ring_file_bytes(SLOTS)), 0);
	assert_int_equal(ring_reader_open(&other, fd), -EINVAL);
	assert_int_equal(ftruncate(fd, ring_file_bytes(SLOTS) + 64), 0);
	assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	assert_int_equal(ring_reader_open(&other, fd), -EINVAL);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ring_test(records_of_any_length_come_out_whole_as_the_ring_wraps),
		ring_test(a_full_ring_keeps_a_sixteenth_for_urgent_records),
		ring_test(many_writers_lose_nothing_and_keep_their_own_order),
		ring_test(an_unfinished_slot_is_passed_after_a_while_and_read_when_it_is_filled),
		ring_test(records_in_one_hole_are_each_read_once_in_whatever_order_they_finish),
		ring_test(a_slot_that_is_never_filled_jams_nothing_and_counts_as_lost),
		ring_test(holes_past_the_limit_count_as_lost),
		ring_test(what_a_killed_process_committed_is_read_at_once),
		ring_test(a_head_that_was_scribbled_on_counts_as_a_loss),
		ring_test(garbage_in_the_shared_memory_never_gives_an_overlong_record),
		ring_test(a_ring_stays_within_the_file_size_limit),
		ring_test(a_file_that_could_shrink_or_has_an_odd_size_is_no_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
