#include "../unit/unit.h"

#include <stdio.h>

#include "tui/log.h"

/* Whole, and then a byte at a time, as a file that is still being written gives it. */
static void assert_becomes(const char *output, const char *expected)
{
	for (size_t step = strlen(output); step; step = step > 1) {
		struct log log = { 0 };
		struct buf lines = { 0 };

		for (const char *at = output; *at; at += step)
			log_feed(&log, at, step);
		for (size_t i = 0; i < log_count(&log); i++)
			buf_printf(&lines, "%s|", log.lines.items[i]);
		assert_string_equal(buf_text(&lines), expected);
		buf_free(&lines);
		log_free(&log);
	}
}

TEST(a_progress_bar_is_its_last_state)
{
	assert_becomes("\r 10%|█   \r 50%|██  \r100%|████\ndone\n", "100%|████|done|");
	assert_becomes("loading weights\r\x1b[Kready\r\n", "ready|");
	assert_becomes("long line\rshort", "shortline|");
	assert_becomes("a|\b/\b-\n", "a-|");
}

TEST(nested_bars_move_up_a_line_as_on_a_terminal)
{
	assert_becomes("epoch 1\n\rbatch 1\x1b[A\repoch 2\n\rbatch 9\x1b[A", "epoch 2|batch 9|");
}

TEST(colours_titles_and_bells_leave_no_trace)
{
	assert_becomes(
		"\x1b[1;31mERROR\x1b[0m \x1b]0;title\a\x1b]8;;x\x1b\\损失\x1b(B\a\x1b[?25l\n",
		"ERROR 损失|");
	assert_becomes("a\tb\xff\n", "a       b\ufffd|");
}

TEST(a_sequence_that_never_ends_takes_only_its_own_line)
{
	assert_becomes("one\x1b]0;unended\ntwo\x1b[12\nthree\n", "one|two|three|");
}

TEST(old_lines_are_dropped_and_counted)
{
	struct log log = { 0 };
	char last[32];

	for (int i = 0; i < 3 * LOG_MAX_LINES; i++)
		log_feed(&log, last, snprintf(last, sizeof(last), "%d\n", i));
	assert_in_range(log_count(&log), LOG_MAX_LINES / 2, LOG_MAX_LINES);
	assert_int_equal(log.dropped + log_count(&log), 3 * LOG_MAX_LINES);
	assert_int_equal(strtol(log.lines.items[0], NULL, 10), log.dropped);
	log_free(&log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_progress_bar_is_its_last_state),
		cmocka_unit_test(nested_bars_move_up_a_line_as_on_a_terminal),
		cmocka_unit_test(colours_titles_and_bells_leave_no_trace),
		cmocka_unit_test(a_sequence_that_never_ends_takes_only_its_own_line),
		cmocka_unit_test(old_lines_are_dropped_and_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
