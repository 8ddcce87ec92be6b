#include "unit.h"

#include "ipc/clock.h"
#include "util/format.h"

#define assert_reads(figure, expected) assert_string_equal((figure).text, expected)

TEST(bytes_have_at_most_three_digits)
{
	assert_reads(format_bytes(0), "0 B");
	assert_reads(format_bytes(999), "999 B");
	assert_reads(format_bytes(1000), "1.0 KiB");
	assert_reads(format_bytes(970981376), "926 MiB");
	assert_reads(format_bytes(100 * MIB - 1), "100 MiB");
	assert_reads(format_bytes(GIB - 1), "1.0 GiB");
	assert_reads(format_bytes(-25 * GIB / 2), "-12.5 GiB");
	assert_reads(format_bytes(INT64_MAX), "8.0 EiB");
	assert_reads(format_bytes_short(64 * GIB), "64G");
	assert_reads(format_bytes_short(1536 * KIB), "1.5M");
	assert_reads(format_change(28 * MIB), "+28.0 MiB");
	assert_reads(format_change(-512), "-512 B");
}

TEST(counts_are_grouped_or_shortened)
{
	assert_reads(format_count(0), "0");
	assert_reads(format_count(3344), "3,344");
	assert_reads(format_count(-123456), "-123,456");
	assert_reads(format_count(INT64_MAX), "9,223,372,036,854,775,807");
	assert_reads(format_count_short(999), "999");
	assert_reads(format_count_short(1260), "1.3k");
	assert_reads(format_count_short(-38000), "-38k");
	assert_reads(format_count_short(999999), "1.0M");
}

TEST(what_is_unknown_is_never_a_number)
{
	assert_reads(format_bytes(UNKNOWN), "?");
	assert_reads(format_bytes_short(UNKNOWN), "?");
	assert_reads(format_change(UNKNOWN), "?");
	assert_reads(format_count(UNKNOWN), "?");
	assert_reads(format_count_short(UNKNOWN), "?");
}

TEST(times_take_the_unit_that_suits_them)
{
	assert_reads(format_clock(192 * SECOND), "00:03:12");
	assert_reads(format_instant(41200 * MILLISECOND), "41.2 s");
	assert_reads(format_instant(155 * SECOND), "00:02:35");
	assert_reads(format_clock((52 * 3600 + 10) * SECOND), "2d 04:00:10");
	assert_reads(format_duration(20 * MILLISECOND), "20 ms");
	assert_reads(format_duration(SECOND - 1), "1.0 s");
	assert_reads(format_duration(41200 * MILLISECOND), "41.2 s");
	assert_reads(format_duration(360 * SECOND), "6 min");
	assert_reads(format_duration(12600 * SECOND), "3.5 h");
	assert_reads(format_duration(72 * 3600 * SECOND), "3.0 days");
}

TEST(durations_are_read_to_the_nanosecond)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} cases[] = {
		{ "90", 90000 },    { "90s", 90000 },	{ " 1.5 min ", 90000 }, { "1m30s", 90000 },
		{ "1m 30", 90000 }, { "01:30", 90000 }, { "1:02:03", 3723000 }, { "2H", 7200000 },
		{ "250ms", 250 },   { ".5", 500 },	{ "4.1", 4100 },	{ "8.2s", 8200 },
		{ "0", 0 },
	};
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(parse_duration(cases[i].text, &ns));
		assert_int_equal(ns, cases[i].ms * MILLISECOND);
	}
}

TEST(what_is_no_duration_is_refused)
{
	static const char *const cases[] = {
		"",	 "s",	    "-1",  "1x",    "1e3",   "1:",	    ":30",
		"1:30s", "1:2:3:4", "1 2", "1.5.3", "1:2 3", "99999999999",
	};
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		if (parse_duration(cases[i], &ns))
			fail_msg("'%s' was accepted", cases[i]);
}

TEST(an_integer_must_be_whole_and_in_range)
{
	long value;

	assert_true(parse_integer("-3", -3, 5, &value));
	assert_int_equal(value, -3);
	assert_false(parse_integer("6", -3, 5, &value));
	assert_false(parse_integer("2x", -3, 5, &value));
	assert_false(parse_integer("", -3, 5, &value));
	assert_false(parse_integer("99999999999999999999", 0, INT64_MAX, &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_have_at_most_three_digits),
		cmocka_unit_test(counts_are_grouped_or_shortened),
		cmocka_unit_test(what_is_unknown_is_never_a_number),
		cmocka_unit_test(times_take_the_unit_that_suits_them),
		cmocka_unit_test(durations_are_read_to_the_nanosecond),
		cmocka_unit_test(what_is_no_duration_is_refused),
		cmocka_unit_test(an_integer_must_be_whole_and_in_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
