/* The times that are reckoned from the CPU's counter, against the clock. */
#include "../unit/unit.h"

#include "hook/stamp.h"

#define SLACK_NS (2 * MICROSECOND)

static void assert_stamp_is_now(struct stamper *stamper)
{
	uint64_t before_ns = clock_now_ns(), stamp_ns = stamp_now_ns(stamper);

	assert_in_range(stamp_ns, before_ns - SLACK_NS, clock_now_ns() + SLACK_NS);
}

TEST(a_stamp_lies_between_two_readings_of_the_clock)
{
	struct stamper stamper = { 0 };

	for (unsigned i = 0; i < 1000000; i++) {
		if (i % 10000 == 0)
			clock_sleep_ns(i / 10000 * 20 * MICROSECOND);
		assert_stamp_is_now(&stamper);
	}
}

TEST(a_counter_that_has_jumped_is_not_believed)
{
	struct stamper stamper = { 0 };

	for (unsigned i = 0; i < 100000; i++) {
		if (i % 10000 == 0)
			stamper.ticks += i % 20000 ? UINT64_C(1) << 40 : -(UINT64_C(1) << 36);
		assert_stamp_is_now(&stamper);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stamp_lies_between_two_readings_of_the_clock),
		cmocka_unit_test(a_counter_that_has_jumped_is_not_believed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
