#include "unit.h"

#include "model/curve.h"

#define HOUR (3600 * SECOND)

struct point {
	uint64_t time_ns;
	int64_t value;
};

/* The true extremes, from every point. The first is the zero that a curve starts at. */
static struct span extremes(const struct point *points, size_t count, uint64_t from, uint64_t to)
{
	struct span span = { INT64_MAX, INT64_MIN };

	for (size_t i = 0; i < count && points[i].time_ns < to; i++) {
		if (i + 1 < count && points[i + 1].time_ns < from)
			continue;
		span.low = MIN(span.low, points[i].value);
		span.high = MAX(span.high, points[i].value);
	}
	return span;
}

TEST(a_spike_of_a_microsecond_is_still_there_after_months)
{
	struct curve *curve = xcalloc(1, sizeof(*curve));

	curve_set(curve, SECOND, 1000);
	curve_set(curve, SECOND + MICROSECOND, -7);
	for (uint64_t hour = 1; hour <= 24 * 200; hour++)
		curve_set(curve, hour * HOUR, (int64_t)hour % 10);
	assert_int_equal(curve_between(curve, 0, 2 * SECOND).high, 1000);
	assert_int_equal(curve_between(curve, 0, 2 * SECOND).low, -7);
	assert_int_equal(curve_between(curve, 24 * HOUR, 48 * HOUR).high, 9);
	free(curve);
}

TEST(a_value_holds_until_the_next_and_after_the_last)
{
	struct curve *curve = xcalloc(1, sizeof(*curve));

	curve_set(curve, SECOND, 5);
	curve_set(curve, 10 * SECOND, 9);
	assert_int_equal(curve_between(curve, 0, SECOND).high, 0);
	assert_int_equal(curve_between(curve, 2 * SECOND, 10 * SECOND).low, 5);
	assert_int_equal(curve_between(curve, 2 * SECOND, 10 * SECOND).high, 5);
	assert_int_equal(curve_between(curve, HOUR, 2 * HOUR).low, 9);
	assert_int_equal(curve_between(NULL, 0, HOUR).high, 0);
	free(curve);
}

TEST(any_window_holds_the_true_extremes_and_none_from_far_outside_it)
{
	static struct point points[2000];
	uint64_t seed = 1;

	for (int pace = 20; pace < 42; pace += 3) {
		struct curve *curve = xcalloc(1, sizeof(*curve));
		uint64_t end_ns = 0;

		for (size_t i = 1; i < ARRAY_LEN(points); i++) {
			end_ns += random_below(&seed, UINT64_C(1)
							      << (pace - random_below(&seed, 12)));
			points[i] = (struct point){ end_ns, random_below(&seed, 1000000) - 1000 };
			curve_set(curve, end_ns, points[i].value);
		}
		for (int i = 0; i < 500; i++) {
			uint64_t age = random_below(&seed, end_ns >> random_below(&seed, 12));
			uint64_t from = end_ns - age, to = from + 1 + random_below(&seed, age / 8);
			/* A bucket is a step, or at most a 255th of the window's age. */
			uint64_t slack = MAX(CURVE_STEP_NS, age / 250);
			struct span span = curve_between(curve, from, to);
			struct span inner = extremes(points, ARRAY_LEN(points), from, to);
			struct span outer = extremes(points, ARRAY_LEN(points),
						     from - MIN(from, slack), to + slack);

			assert_true(outer.low <= span.low && span.low <= inner.low);
			assert_true(inner.high <= span.high && span.high <= outer.high);
		}
		free(curve);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_spike_of_a_microsecond_is_still_there_after_months),
		cmocka_unit_test(a_value_holds_until_the_next_and_after_the_last),
		cmocka_unit_test(any_window_holds_the_true_extremes_and_none_from_far_outside_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
