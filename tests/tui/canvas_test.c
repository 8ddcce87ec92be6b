#include "../unit/unit.h"

#include <locale.h>

#include "tui/palette.h"

static struct canvas canvas;

static struct pen start_line(int width, bool is_ascii)
{
	canvas.is_ascii = is_ascii;
	canvas_resize(&canvas, width, 1);
	return pen_at(&canvas, canvas_rect(&canvas), 0);
}

static void assert_shows(const char *expected)
{
	struct buf text = { 0 };

	canvas_put_text(&text, &canvas);
	text.len--;
	assert_string_equal(buf_text(&text), expected);
	buf_free(&text);
}

static void assert_written(int width, bool is_ascii, const char *text, const char *expected)
{
	struct pen pen = start_line(width, is_ascii);

	pen_put(&pen, INK_TEXT, text);
	assert_shows(expected);
}

TEST(text_that_does_not_fit_ends_in_an_ellipsis)
{
	assert_written(5, false, "cache", "cache");
	assert_written(5, false, "caches", "cach…");
	assert_written(5, true, "caches", "cach~");
}

TEST(a_wide_character_takes_two_columns_and_is_never_split)
{
	struct pen pen;

	assert_written(6, false, "加载x", "加载x ");
	assert_written(4, false, "加载模型", "加… ");
	pen = start_line(4, false);
	pen_put(&pen, INK_TEXT, "加载");
	canvas_set(&canvas, 1, 0, '|', INK_TEXT);
	canvas_set(&canvas, 2, 0, '|', INK_TEXT);
	assert_shows(" || ");
}

TEST(a_combining_mark_joins_the_character_before_it)
{
	assert_written(3, false, "e\u0301x", "e\u0301x ");
}

TEST(what_a_terminal_would_act_on_is_spelled_out)
{
	assert_written(14, false, "\x1b[2J\a", "\\x1b[2J\\x07   ");
	assert_written(14, false, "\xc2\x9b\xff", "\\u009b\\xff    ");
	assert_written(8, false, "\xe2\x80\xa8", "\\u2028  ");
	assert_written(8, true, "加a", "\\u52a0a ");
}

TEST(a_path_keeps_its_end_and_a_figure_is_whole_or_absent)
{
	struct pen pen = start_line(12, false);

	assert_false(pen_put_right(&pen, INK_TEXT, "1,234,567,890"));
	assert_true(pen_put_right(&pen, INK_TEXT, " 64"));
	pen_put_tail(&pen, INK_TEXT, "/srv/models/infer.py");
	assert_shows("…infer.py 64");
}

TEST(with_no_colour_the_selection_and_the_alert_still_stand_out)
{
	struct palette none = palette_choose(256, "1", NULL);

	for (unsigned ink = 0; ink < INK_COUNT; ink++) {
		for (unsigned paper = 0; paper < PAPER_COUNT; paper++) {
			assert_int_equal(palette_look(none, ink, paper).foreground, DEFAULT_COLOUR);
			assert_int_equal(palette_look(none, ink, paper).background, DEFAULT_COLOUR);
		}
		assert_true(palette_look(none, ink, PAPER_SELECTED).is_reversed);
		assert_true(palette_look(none, ink, PAPER_ALERT).is_reversed);
	}
	assert_int_equal(palette_choose(256, "", NULL).colours, 256);
}

/* Or black text, on a light terminal, would land on a dark bar. */
TEST(a_coloured_background_never_takes_the_terminals_own_text_colour)
{
	static const int counts[] = { 8, 256 };

	for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
		for (unsigned ink = 0; ink < INK_COUNT; ink++) {
			for (unsigned paper = 0; paper < PAPER_COUNT; paper++) {
				struct look look = palette_look(
					palette_choose(counts[i], NULL, "0;15"), ink, paper);

				assert_true(look.background == DEFAULT_COLOUR ||
					    (look.foreground != DEFAULT_COLOUR &&
					     look.foreground != look.background));
				assert_true(MAX(look.foreground, look.background) < counts[i]);
			}
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_that_does_not_fit_ends_in_an_ellipsis),
		cmocka_unit_test(a_wide_character_takes_two_columns_and_is_never_split),
		cmocka_unit_test(a_combining_mark_joins_the_character_before_it),
		cmocka_unit_test(what_a_terminal_would_act_on_is_spelled_out),
		cmocka_unit_test(a_path_keeps_its_end_and_a_figure_is_whole_or_absent),
		cmocka_unit_test(with_no_colour_the_selection_and_the_alert_still_stand_out),
		cmocka_unit_test(a_coloured_background_never_takes_the_terminals_own_text_colour),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
