#include "collector/pace.h"

#include "unit.h"

#include "ipc/ring.h"

/* The gap at which the collector settles, when it begins idle and a job keeps to that rate. */
static uint64_t settled_gap_ns(uint64_t events_a_second, uint64_t slots)
{
	uint64_t gap_ns = IDLE_GAP_NS;

	for (int i = 0; i < 20; i++)
		gap_ns = pace_next_gap_ns(gap_ns, events_a_second * gap_ns / SECOND, slots);
	return gap_ns;
}

TEST(an_idle_job_is_looked_at_least_often_and_a_flood_most)
{
	assert_int_equal(settled_gap_ns(0, RING_MAX_SLOTS), 50 * MILLISECOND);
	assert_int_equal(settled_gap_ns(250000, RING_MAX_SLOTS), 16 * MILLISECOND);
	assert_int_equal(settled_gap_ns(2000000, RING_MAX_SLOTS), 2 * MILLISECOND);
}

TEST(no_ring_fills_between_two_looks_if_the_shortest_gap_would_do)
{
	for (uint64_t slots = RING_MIN_SLOTS; slots <= RING_MAX_SLOTS; slots *= 2)
		for (uint64_t rate = 1000; rate * BUSY_GAP_NS / SECOND < slots; rate += rate / 4)
			assert_in_range(rate * settled_gap_ns(rate, slots) / SECOND, 1, slots - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_idle_job_is_looked_at_least_often_and_a_flood_most),
		cmocka_unit_test(no_ring_fills_between_two_looks_if_the_shortest_gap_would_do),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
