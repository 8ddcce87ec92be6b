/* What the screen keeps from one refresh to the next must be what it would have worked out anew. */
#include "stage.h"

#include <stdio.h>
#include <unistd.h>

#include "../unit/random_job.h"
#include "store/keyframe.h"

static void poll_rss(int64_t bytes)
{
	uint16_t device = job.device;

	job.device = DEVICE_HOST;
	job_event(RECORD_RSS, (struct event){ .size = bytes });
	job.device = device;
}

static void assert_same_moment(const struct moment *kept)
{
	struct moment fresh = { 0 };

	moment_take_now(&fresh, job.model);
	assert_int_equal(kept->time_ns, fresh.time_ns);
	assert_int_equal(kept->holdings.count, fresh.holdings.count);
	assert_memory_equal(kept->holdings.items, fresh.holdings.items,
			    fresh.holdings.count * sizeof(struct holding));
	moment_free(&fresh);
}

static void assert_same_ledger(const struct moment *totals, const struct moment *moment,
			       uint16_t device)
{
	struct ledger ours, whole;

	ledger_compute(&ours, job.model, totals, (struct scope){ device });
	ledger_compute(&whole, job.model, moment, (struct scope){ device });
	assert_memory_equal(ours.sources, whole.sources, sizeof(ours.sources));
	assert_memory_equal(ours.modules, whole.modules, sizeof(ours.modules));
	assert_int_equal(ours.unbacked, whole.unbacked);
	assert_int_equal(ours.rss, whole.rss);
	ledger_free(&ours);
	ledger_free(&whole);
}

TEST(a_kept_moment_is_the_same_as_a_fresh_one_and_is_not_retaken_once_trends_are_flat)
{
	struct upkeep upkeep = { 0 };
	struct moment moment = { 0 };

	random_job_start(5);
	for (int round = 0; round < 10; round++) {
		for (int second = 0; second < 40; second++) {
			bool is_new;

			for (int i = 0; i < 10 && second < 8; i++)
				random_job_act();
			poll_rss((1 + second) * MIB);
			job_wait(SECOND);
			is_new = upkeep_take_now(&upkeep, &moment, job.model);
			assert_true(second < 30 || !is_new);
			assert_same_moment(&moment);
			for (int i = 0; i < RANDOM_DEVICES; i++)
				assert_same_ledger(&upkeep.totals, &moment, random_devices[i]);
		}
	}
	assert_true(upkeep.totals.holdings.count < moment.holdings.count);
	moment_free(&moment);
	moment_free(&upkeep.totals);
}

static void assert_keyframes_are_as_long(struct model *one, struct model *other)
{
	struct buf a = { 0 }, b = { 0 };

	keyframe_save(one, &a);
	keyframe_save(other, &b);
	assert_int_equal(a.len, b.len);
	buf_free(&a);
	buf_free(&b);
}

TEST(a_copy_has_every_block_and_stack_and_shares_no_memory)
{
	struct model *copy;

	random_job_start(7);
	for (int i = 0; i < 2000; i++)
		random_job_act();
	copy = copy_of_model(job.model);
	assert_keyframes_are_as_long(copy, job.model);
	model_free(job.model);
	job.model = copy;
	for (int i = 0; i < 2000; i++)
		random_job_act();
	for (int i = 0; i < RANDOM_DEVICES; i++) {
		job.device = random_devices[i];
		for (int source = 0; source < SOURCE_COUNT; source++)
			assert_int_equal(job_totals(source)->used,
					 random_job_figures(job.device).live[source]);
	}
	assert_int_equal(defs_trace(&copy->defs, defs_stack(&copy->defs, 1).python).depth, 1);
}

TEST(rss_moves_while_the_sites_rest_and_the_sites_move_with_the_next_block)
{
	job.device = DEVICE_HOST;
	job.stack = job_line(7);
	job_block(SOURCE_TORCH, BASE, 5 * MIB);
	poll_rss(100 * MIB);
	open_screen();
	for (int i = 1; i <= 12; i++) {
		char figure[16];

		job_wait(2 * SECOND);
		poll_rss((100 + i) * MIB);
		catch_up();
		snprintf(figure, sizeof(figure), "%d MiB", 100 + i);
		assert_shows(figure);
		assert_line("5.0 MiB.*infer.py:7");
	}
	press(" ");
	job_block(SOURCE_TORCH, BASE + GIB, 2 * MIB);
	catch_up();
	assert_line("5.0 MiB.*infer.py:7");
	press(" ");
	assert_line("7.0 MiB.*infer.py:7");
}

TEST(the_map_is_kept_from_key_to_key_and_follows_a_block_with_the_next_refresh)
{
	job.stack = job_line(7);
	job_tensor(BASE, 2 * MIB, 20 * MIB);
	open_screen();
	press("4s");
	assert_shows("2.0 MiB used");
	job_block(SOURCE_PTA, BASE + 4 * MIB, MIB);
	press("s");
	assert_shows("2.0 MiB used");
	catch_up();
	assert_shows("3.0 MiB used");
}

TEST(a_huge_tree_leaves_its_last_branches_closed_until_they_are_opened)
{
	uint32_t leaf = job_python_frame("job.py", "leaf", 1);
	const int branches = 11000;

	job.device = DEVICE_HOST;
	for (int i = 1; i <= branches; i++) {
		uint32_t frames[] = { leaf, job_python_frame("job.py", "branch", i), 0 };

		job.stack = job_stack((struct stack){ job_trace(frames) });
		job_block(SOURCE_TORCH, BASE + i * MIB, i);
	}
	open_screen();
	press("2v");
	screen();
	assert_int_equal(ui_page(ui)->rows.count, branches + 10000);
	ui_handle(ui, (struct input){ PRESS_END }, &canvas);
	press("l");
	screen();
	assert_int_equal(ui_page(ui)->rows.count, branches + 10001);
	press("j");
	assert_line("^▸ +1 B +1 B .*leaf");
}

static void leak_from_many_stacks(void)
{
	uint32_t line = job_python_frame("job.py", "hoard", 9), first = 0;
	const int stacks = 2000;

	job.device = DEVICE_HOST;
	for (int i = 0; i < stacks; i++) {
		uint32_t frames[] = { line, job_python_frame("job.py", "main", 100 + i), 0 };
		uint32_t stack = job_stack((struct stack){ job_trace(frames) });

		first = first ? first : stack;
	}
	for (int step = 1; step <= 20; step++) {
		begin_phase(step, "step", step);
		for (int i = 0; i < stacks; i++) {
			job.stack = first + i;
			job_block(SOURCE_TORCH, BASE + (step * stacks + i) * MIB, KIB);
		}
		job_wait(SECOND);
		end_phase(step);
	}
}

static void await_verdict(void)
{
	screen();
	while (ui_is_reading(ui, 0) || !suspects_have_news(&ui->suspects))
		usleep(1000);
	ui->has_moved = true;
}

TEST(a_large_inquiry_is_awaited_and_its_verdict_is_shown_only_for_what_it_was_of)
{
	leak_from_many_stacks();
	become(2, 4242, 1, "bystander");
	open_screen();
	ui->tab = TAB_STEPS;
	ui_reform(ui, &leaks_view);
	assert_shows("Judging the sites");
	await_verdict();
	assert_line("2.0 MiB/step.*job.py:9 hoard");
	ui->suspects.key = 0;
	ui->has_moved = true;
	assert_shows("Judging the sites");
	await_verdict();
	ui_focus(ui, 4242);
	assert_shows("No site is suspected");
}

static void open_on_a_leak(void)
{
	leak_from_many_stacks();
	open_screen();
	ui->aide.least_size = 1;
	ui->tab = TAB_STEPS;
	ui_reform(ui, &leaks_view);
	await_verdict();
	assert_line("2.0 MiB/step.*job.py:9 hoard");
}

TEST(a_verdict_stays_through_a_pause_a_fold_and_the_wait_for_a_seek)
{
	open_on_a_leak();
	press(" ");
	assert_line("2.0 MiB/step.*job.py:9 hoard");
	await_verdict();
	press(" ");
	assert_line("2.0 MiB/step.*job.py:9 hoard");
	job_event(RECORD_FOLD, (struct event){ 0 });
	assert_int_equal(job.model->folds, 1);
	assert_line("2.0 MiB/step.*job.py:9 hoard");
	await_verdict();
	press("t1s\n");
	assert_line("2.0 MiB/step.*job.py:9 hoard");
	answer_with(job.model);
	assert_shows("Judging the sites");
}

TEST(a_verdict_goes_when_its_stack_has_become_another)
{
	struct model *first = job.model;

	open_on_a_leak();
	job.model = NULL;
	job_restart();
	for (int line = 1; line <= 2000; line++)
		job_line(line);
	ui_take_keyframe(ui, job.model);
	model_free(first);
	assert_lacks("MiB/step");
}

TEST(a_site_that_gets_the_id_of_a_forgotten_leak_has_its_own_name)
{
	uint32_t frames[2] = { 0 };

	job.device = DEVICE_HOST;
	job.stack = job_line(9);
	for (int step = 1; step <= 20; step++) {
		begin_phase(step, "step", step);
		job_block(SOURCE_TORCH, BASE + step * GIB, 2 * MIB);
		job_wait(SECOND);
		end_phase(step);
	}
	open_screen();
	press("2");
	assert_shows("LEAK?");
	for (int step = 1; step <= 20; step++)
		job_block_free(SOURCE_TORCH, BASE + step * GIB);
	job_event(RECORD_FOLD, (struct event){ 0 });
	job_event(RECORD_FORGET,
		  (struct event){ .addr = job.stack, .size = 1, .module = DEF_STACK });
	catch_up();
	assert_lacks("infer.py:9");
	frames[0] = job_python_frame("new.py", "fresh", 77);
	job_record((struct record){ RECORD_STACK, job.stack, .stack = { job_trace(frames) } });
	job_block(SOURCE_TORCH, BASE, GIB);
	job_wait(SECOND);
	catch_up();
	assert_line("1.0 GiB .*new.py:77 fresh");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(
			a_kept_moment_is_the_same_as_a_fresh_one_and_is_not_retaken_once_trends_are_flat),
		job_test(a_copy_has_every_block_and_stack_and_shares_no_memory),
		ui_test(rss_moves_while_the_sites_rest_and_the_sites_move_with_the_next_block),
		ui_test(the_map_is_kept_from_key_to_key_and_follows_a_block_with_the_next_refresh),
		ui_test(a_huge_tree_leaves_its_last_branches_closed_until_they_are_opened),
		ui_test(a_large_inquiry_is_awaited_and_its_verdict_is_shown_only_for_what_it_was_of),
		ui_test(a_verdict_stays_through_a_pause_a_fold_and_the_wait_for_a_seek),
		ui_test(a_verdict_goes_when_its_stack_has_become_another),
		ui_test(a_site_that_gets_the_id_of_a_forgotten_leak_has_its_own_name),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
