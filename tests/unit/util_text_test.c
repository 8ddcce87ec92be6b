#include "unit.h"

#include "util/text.h"

#define BAD "\xef\xbf\xbd"

static void check(void (*put)(struct buf *, const char *), const char *text, const char *expected)
{
	struct buf out = { 0 };

	put(&out, text);
	assert_string_equal(buf_text(&out), expected);
	buf_free(&out);
}

TEST(characters_of_each_length_are_decoded)
{
	static const uint32_t expected[] = { 0x24, 0xa3, 0x20ac, 0x10348 };
	const char *text = "$\xc2\xa3\xe2\x82\xac\xf0\x90\x8d\x88";

	check(text_put_valid, text, text);
	for (size_t i = 0; i < ARRAY_LEN(expected); i++)
		assert_int_equal(utf8_next(&text), expected[i]);
	assert_string_equal(text, "");
}

TEST(each_byte_that_is_not_utf8_is_replaced)
{
	check(text_put_valid, "x\x80y\xff", "x" BAD "y" BAD);
	check(text_put_valid, "\xc0\xaf", BAD BAD);		    /* overlong */
	check(text_put_valid, "\xed\xa0\x80", BAD BAD BAD);	    /* a surrogate */
	check(text_put_valid, "\xf4\x90\x80\x80", BAD BAD BAD BAD); /* past U+10FFFF */
	check(text_put_valid, "\xe2\x82", BAD BAD);		    /* cut short */
}

TEST(nothing_printable_can_drive_a_terminal)
{
	check(text_put_printable, "\x1b[2J\a", "\\x1b[2J\\x07");
	check(text_put_printable, "x\ny\tz\r", "x\\ny z\\x0d");
	check(text_put_printable, "\x7f\xc2\x9b", "\\x7f\\x9b");
	check(text_put_printable, "\x9b", BAD);
	check(text_put_printable, "\xe2\x80\xae\xe2\x80\xac", "\\u202e\\u202c");
	check(text_put_printable, "推理.py", "推理.py");
}

TEST(ends_of_text_are_compared_within_its_bounds)
{
	assert_true(text_ends_with("a.memtop", ".memtop"));
	assert_false(text_ends_with("top", ".memtop"));
	assert_true(text_starts_with("libc.so", "libc"));
	assert_false(text_starts_with("lib", "libc"));
	assert_string_equal(path_base("/srv/infer.py"), "infer.py");
	assert_string_equal(path_base("infer.py"), "infer.py");
	assert_string_equal(path_base("/"), "/");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(characters_of_each_length_are_decoded),
		cmocka_unit_test(each_byte_that_is_not_utf8_is_replaced),
		cmocka_unit_test(nothing_printable_can_drive_a_terminal),
		cmocka_unit_test(ends_of_text_are_compared_within_its_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
