#include "../unit/unit.h"

#include <poll.h>
#include <unistd.h>

#include "tui/busy.h"

#define PATIENCE_MS 60000
#define AMPLE_MS 100 /* for it to speak when it should not */

static int keys[2], words[2];
static struct busy *busy;

static void say_so(void)
{
	if (write(words[1], "!", 1) != 1)
		abort();
}

static bool speaks_within(int ms)
{
	char word;

	return poll(&(struct pollfd){ words[0], POLLIN }, 1, ms) > 0 &&
	       read(words[0], &word, 1) == 1;
}

static int set_up(void **state)
{
	(void)state;
	return pipe(keys) || pipe(words) || !(busy = busy_new(keys[0], say_so));
}

static int tear_down(void **state)
{
	(void)state;
	busy_free(busy);
	return close(keys[0]) || close(keys[1]) || close(words[0]) || close(words[1]);
}

TEST(long_work_for_a_key_is_announced_once)
{
	busy_begin(busy, true);
	assert_true(speaks_within(PATIENCE_MS));
	assert_false(speaks_within(AMPLE_MS));
	busy_end(busy);
}

TEST(other_work_is_announced_only_if_a_key_comes_while_it_lasts)
{
	busy_begin(busy, false);
	assert_false(speaks_within(AMPLE_MS));
	busy_end(busy);
	assert_int_equal(write(keys[1], "j", 1), 1);
	assert_false(speaks_within(AMPLE_MS));
	busy_begin(busy, false);
	assert_true(speaks_within(PATIENCE_MS));
	busy_end(busy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(long_work_for_a_key_is_announced_once, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			other_work_is_announced_only_if_a_key_comes_while_it_lasts, set_up,
			tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
