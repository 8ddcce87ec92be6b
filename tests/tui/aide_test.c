/* A screen that leaves copies and leaks to a thread must show what one that waits for them does. */
#include "stage.h"

#include "../unit/random_job.h"

static void settle(void)
{
	while (ui_is_reading(ui, SECOND))
		continue;
}

TEST(pauses_and_baselines_look_the_same_before_and_after_their_copies_are_ready)
{
	static const char keys[] = "   bbB12237vs";
	struct ui *screens[2];
	struct model *source;
	uint64_t seed = 3;
	int waits = 0;

	random_job_start(9);
	for (int i = 0; i < 2; i++)
		screens[i] = ui_new(job.model, FEED_LIVE, false);
	screens[1]->aide.least_size = 1;
	for (int round = 0; round < 120; round++) {
		char key[2] = { keys[random_below(&seed, sizeof(keys) - 1)] }, *expected = NULL;

		for (int i = 0; i < 2; i++) {
			ui = screens[i];
			ui->dialog = NULL;
			press(key);
			expected = i ? expected : xstrdup(screen());
		}
		assert_string_equal(screen(), expected);
		waits += ui->paused.copying && ui->baseline.kept.copying;
		if (round % 4 == 0)
			settle();
		ui_is_reading(ui, 0);
		ui_prepare_keys(ui, UINT64_MAX);
		assert_string_equal(screen(), expected);
		free(expected);
		if (round % 4)
			continue;
		for (int i = 0; i < 10; i++)
			random_job_act();
		source = job.model;
		job.model = round % 3 ? source : copy_of_model(source);
		for (int i = 0; i < 2; i++) {
			ui = screens[i];
			if (job.model != source)
				ui_take_keyframe(ui, job.model);
			catch_up();
		}
		if (job.model != source)
			model_free(source);
	}
	assert_true(waits > 0);
	ui_free(screens[0]);
}

TEST(a_baseline_outlives_the_earlier_model_that_it_is_still_being_copied_from)
{
	uint32_t line = job_line(10);

	hold(line, 3 * GIB);
	job_wait(10 * SECOND);
	open_screen();
	ui->aide.least_size = 1;
	press("2t5s\n");
	answer_with(job.model);
	press("bn");
	screen();
	settle();
	hold(line, 2 * GIB);
	catch_up();
	assert_line("5.0 GiB .*\\+2.0 GiB .*infer.py:10");
}

TEST(a_key_that_is_held_down_leaves_no_pile_of_copies)
{
	hold(job_line(10), 3 * GIB);
	open_screen();
	ui->aide.least_size = 1;
	for (int i = 0; i < 20; i++) {
		press("b");
		ui_is_reading(ui, i % 4 ? 0 : SECOND);
		assert_in_range(ui->aide.studies.count, 0, 3);
	}
	settle();
	press("b");
	assert_true(ui_is_reading(ui, 0));
	press("b  b  b  b");
	assert_in_range(ui->aide.studies.count, 2, 3); /* the begun, the newest, and the leaks */
	while (ui_is_reading(ui, SECOND))
		assert_in_range(ui->aide.discarded.count, 0, 1);
	assert_non_null(ui->baseline.kept.copy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ui_test(pauses_and_baselines_look_the_same_before_and_after_their_copies_are_ready),
		ui_test(a_baseline_outlives_the_earlier_model_that_it_is_still_being_copied_from),
		ui_test(a_key_that_is_held_down_leaves_no_pile_of_copies),
	};
	int failures;

	setlocale(LC_ALL, "C.UTF-8");
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	canvas_free(&canvas);
	buf_free(&shown);
	return failures;
}
