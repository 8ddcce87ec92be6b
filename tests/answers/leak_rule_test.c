/* Each promise about leaks, on a job that shows it. */
#include "loop.h"

#include "analysis/leak_leftovers.h"
#include "export/text_check.h"
#include "store/keyframe.h"

static void start(bool marks_steps, uint64_t round_ns)
{
	loop_draw(1);
	loop.allocator = ALLOCATOR_SEGMENTS;
	loop.marks_steps = marks_steps;
	loop.round_ns = round_ns;
	loop.layers = 4;
	loop.noise = 0;
}

static void leak_a_mib(void)
{
	loop_keep(&loop.pile, loop.suspect, MIB);
}

static size_t leak_count(void)
{
	return loop_leaks(job.model, NULL)->all.count;
}

static const struct leak *only_leak(const struct model *model, const struct moment *moment)
{
	const struct leaks *leaks = loop_leaks(model, moment);

	assert_int_equal(leaks->all.count, 1);
	assert_int_equal(loop_line_of(model, leaks->all.items), SUSPECT_LINE);
	return leaks->all.items;
}

static struct model *reloaded(void)
{
	struct buf bytes = { 0 };
	struct model *twin;

	keyframe_save(job.model, &bytes);
	twin = keyframe_load(bytes.data, bytes.len);
	assert_non_null(twin);
	buf_free(&bytes);
	return twin;
}

TEST(eight_steps_are_enough_however_fast)
{
	start(true, 100 * MICROSECOND);
	loop_run(7, leak_a_mib);
	assert_int_equal(leak_count(), 0);
	loop_run(1, leak_a_mib);
	assert_int_equal(only_leak(job.model, NULL)->bytes_per_step, MIB);
	assert_string_equal(leak_rate(only_leak(job.model, NULL)).text, "+1.0 MiB/step");
}

TEST(without_steps_the_rate_is_by_time)
{
	const struct leak *leak;

	start(false, 100 * MILLISECOND);
	loop_run(30, leak_a_mib);
	leak = only_leak(job.model, NULL);
	assert_true(leak->bytes_per_step == UNKNOWN);
	assert_in_range(leak->bytes_per_s, 9.99 * MIB, 10.01 * MIB);
	assert_in_range(leak->gained, 29 * MIB, 30 * MIB);
	start(false, 3600 * SECOND);
	loop_run(24 * 7, leak_a_mib);
	assert_string_equal(leak_rate(only_leak(job.model, NULL)).text, "+17.1 KiB/min");
}

static void leak_at_two_lines(void)
{
	loop_keep(&loop.other_pile, loop.weights, 3 * MIB);
	leak_a_mib();
}

TEST(the_faster_of_two_comes_first)
{
	const struct leaks *leaks;

	start(true, SECOND);
	loop_run(20, leak_at_two_lines);
	leaks = loop_leaks(job.model, NULL);
	assert_int_equal(leaks->all.count, 2);
	assert_int_equal(leaks->all.items[0].bytes_per_step, 3 * MIB);
	assert_int_equal(leaks->all.items[1].bytes_per_step, MIB);
}

TEST(a_leak_that_begins_in_the_last_minute_of_a_week_is_found)
{
	start(false, 600 * SECOND);
	loop_run(1000, NULL);
	loop.round_ns = SECOND;
	loop_run(60, leak_a_mib);
	assert_in_range(only_leak(job.model, NULL)->bytes_per_s, 0.99 * MIB, 1.01 * MIB);
}

TEST(a_stall_or_a_night_with_no_requests_hides_nothing)
{
	start(false, SECOND);
	loop_run(30, leak_a_mib);
	job_wait(20 * SECOND);
	loop_run(30, leak_a_mib);
	only_leak(job.model, NULL);
	start(true, SECOND);
	loop_run(30, leak_a_mib);
	job_wait(SECOND * 8 * 3600);
	only_leak(job.model, NULL);
}

TEST(one_tensor_of_a_thousand_pieces_hides_nothing)
{
	start(false, SECOND);
	loop.allocator = ALLOCATOR_EXPANDABLE;
	loop_run(30, leak_a_mib);
	loop_keep(&loop.other_pile, loop.activations, 1000 * PIECE);
	only_leak(job.model, NULL);
	loop_drop_all(&loop.other_pile);
	loop_run(1, leak_a_mib);
	only_leak(job.model, NULL);
}

TEST(a_suspicion_is_withdrawn_when_the_memory_comes_back_or_levels_off)
{
	for (int marks_steps = 0; marks_steps < 2; marks_steps++) {
		start(marks_steps, SECOND);
		loop_run(40, leak_a_mib);
		only_leak(job.model, NULL);
		loop_drop_all(&loop.pile);
		assert_int_equal(leak_count(), 0);
		loop_run(1, NULL);
		loop_tear_down();
		assert_int_equal(leak_count(), 0);

		start(marks_steps, SECOND);
		loop_run(40, leak_a_mib);
		loop_run(10, NULL);
		assert_int_equal(leak_count(), 0);
	}
}

TEST(memory_that_came_back_long_before_the_end_was_no_teardown)
{
	start(true, SECOND);
	loop_run(40, leak_a_mib);
	loop_drop_all(&loop.pile);
	job_wait(600 * SECOND);
	job_end_process();
	assert_int_equal(leak_count(), 0);
}

static void fill(uint32_t stack, int count, uint64_t every_ns)
{
	while (count--) {
		job_wait(every_ns);
		loop_keep(&loop.pile, stack, MIB);
	}
}

TEST(a_program_that_does_nothing_else_leaks_until_it_stops)
{
	start(false, SECOND);
	fill(loop.suspect, 300, 10 * MILLISECOND);
	assert_in_range(only_leak(job.model, NULL)->bytes_per_s, 99 * MIB, 101 * MIB);
	job_wait(2 * SECOND);
	assert_int_equal(leak_count(), 0);
}

TEST(such_a_program_may_also_free_each_request)
{
	start(false, SECOND);
	for (int request = 0; request < 3; request++) {
		loop_drop_all(&loop.pile);
		fill(loop.suspect, 500 + 250 * request, 4 * MILLISECOND);
		assert_int_equal(leak_count(), request == 0);
	}
}

TEST(minutes_of_loading_weights_are_neither_a_leak_nor_growth)
{
	struct site_cache sites = { 0 };
	struct leaks growth = { 0 };
	uint32_t frames[2] = { 0 };

	start(false, SECOND);
	frames[0] = job_python_frame("/srv/infer.py", "load_model", 31);
	fill(job_stack((struct stack){ .python = job_trace(frames) }), 300, SECOND);
	assert_int_equal(leak_count(), 0);
	leaks_find_growth(&growth, &sites, job.model, NULL, (struct scope){ ANY_DEVICE });
	assert_int_equal(growth.all.count, 0);
	site_cache_free(&sites);
}

TEST(a_fill_at_the_speed_of_a_disk_is_loading_whatever_it_is_called)
{
	start(false, SECOND);
	fill(loop.suspect, 2000, MILLISECOND);
	assert_int_equal(leak_count(), 0);
}

static void keep_the_output(void)
{
	loop_keep(&loop.other_pile, loop.activations, MIB); /* the batch */
	if (loop.other_pile.blocks.count > 1)
		loop_drop(&loop.other_pile, 0);
	leak_a_mib();
}

TEST(a_slow_first_pass_is_no_leak_but_keeping_every_output_is)
{
	struct buf said = { 0 };

	for (int loops = 0; loops < 2; loops++) {
		uint32_t frames[2] = { 0 };

		start(false, 100 * MILLISECOND);
		frames[0] = job_python_frame("/srv/net.py", "forward", SUSPECT_LINE);
		loop.suspect = job_stack((struct stack){ .python = job_trace(frames) });
		if (loops)
			loop_run(80, keep_the_output);
		else
			fill(loop.suspect, 80, 100 * MILLISECOND);
		assert_int_equal(leak_count(), loops);
		job_malloc_fails(GIB);
		loop_drop_all(&loop.pile);
		job_end_process();
		assert_int_equal(check_put_text(&said, &(struct conditions){ .no_leaks = true },
						job.model, NULL),
				 !loops);
	}
	buf_free(&said);
}

TEST(a_rise_within_one_step_counts_only_after_a_minute)
{
	start(true, SECOND);
	loop_run(3, NULL);
	job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = 4 });
	fill(loop.suspect, 50, SECOND);
	assert_int_equal(leak_count(), 0);
	fill(loop.suspect, 20, SECOND);
	assert_int_equal(only_leak(job.model, NULL)->steps, 0);
}

static void leak_in_three_ranks(int rounds)
{
	for (int round = 0; round < rounds; round++) {
		for (job.process = 1; job.process <= 3; job.process++) {
			loop.round = round;
			loop_run(1, leak_a_mib);
		}
	}
}

TEST(processes_add_up_and_one_that_lost_events_is_not_judged)
{
	start(true, SECOND);
	leak_in_three_ranks(20);
	assert_int_equal(only_leak(job.model, NULL)->bytes_per_step, 3 * MIB);
	assert_int_equal(only_leak(job.model, NULL)->processes, 3);
	for (job.process = 1; job.process <= 3; job.process++) {
		job_event(RECORD_LOST, (struct event){ .size = 5 });
		assert_int_equal(loop_leaks(job.model, NULL)->withheld, job.process);
		if (job.process < 3)
			assert_int_equal(only_leak(job.model, NULL)->bytes_per_step,
					 (3 - job.process) * MIB);
	}
	assert_int_equal(leak_count(), 0);
}

TEST(lost_events_are_no_clean_bill)
{
	struct conditions conditions = { .no_leaks = true };
	struct moment now = { 0 };
	struct buf out = { 0 };

	start(true, SECOND);
	loop_run(20, NULL);
	assert_true(check_put_text(&out, &conditions, job.model, NULL));
	job_event(RECORD_LOST, (struct event){ .size = 5 });
	assert_false(check_put_text(&out, &conditions, job.model, NULL));
	assert_non_null(strstr(buf_text(&out), "FAIL  no-leaks"));
	assert_false(check_put_text(&out, &(struct conditions){ .no_oom = true }, job.model, NULL));
	moment_take_now(&now, job.model);
	report_put_json(&out, &(struct report){ job.model, .moment = &now });
	assert_non_null(strstr(buf_text(&out), "\"leaks\": null"));
	moment_free(&now);
	buf_free(&out);
}

TEST(processes_that_ran_one_after_the_other_do_not_add_up)
{
	start(true, SECOND);
	for (job.process = 1; job.process <= 3; job.process++) {
		loop.round = 0;
		loop_run(20, leak_a_mib);
		loop_tear_down();
	}
	assert_int_equal(only_leak(job.model, NULL)->bytes_per_step, MIB);
	assert_true(only_leak(job.model, NULL)->has_ended);
}

TEST(nor_does_a_rank_that_died_early)
{
	start(true, SECOND);
	leak_in_three_ranks(10);
	for (job.process = 2; job.process <= 3; job.process++)
		job_end_process();
	job.process = 1;
	loop_run(100, leak_a_mib);
	assert_int_equal(only_leak(job.model, NULL)->bytes_per_step, MIB);
}

TEST(an_incident_keeps_its_verdict_through_a_fold_and_a_keyframe)
{
	struct model *twin;
	int64_t gained;

	start(true, SECOND);
	for (int i = 0; i < 20; i++) {
		loop_keep(&loop.pile, job_line(100 + i), MIB);
		loop_drop_all(&loop.pile);
	}
	loop_run(100, leak_a_mib);
	gained = only_leak(job.model, NULL)->gained;
	job_malloc_fails(GIB);
	job_wait(2 * SECOND);
	job_event(RECORD_FOLD, (struct event){ 0 });
	assert_int_equal(only_leak(job.model, NULL)->gained, gained);
	loop_drop_all(&loop.pile);
	loop_run(50, NULL);
	job_event(RECORD_FOLD, (struct event){ 0 });
	twin = reloaded();
	assert_int_equal(loop_leaks(twin, NULL)->all.count, 0);
	assert_int_equal(only_leak(twin, &twin->incidents.items->moment)->gained, gained);
	model_free(twin);
}

TEST(an_ended_processes_leak_outlasts_the_stacks_that_are_folded)
{
	start(true, SECOND);
	loop_run(30, leak_a_mib);
	loop_tear_down();
	job.process = 2;
	for (int i = 0; i < 50; i++) {
		loop_keep(&loop.pile, job_line(100 + i), GIB);
		loop_drop_all(&loop.pile);
		job_wait(10 * SECOND);
	}
	job_event(RECORD_FOLD, (struct event){ .size = 8, .aux = 8 });
	assert_int_equal(only_leak(job.model, NULL)->bytes_per_step, MIB);
}

static void leak_any_size(void)
{
	loop_keep(&loop.pile, loop.suspect, loop_between(MIB, 2 * MIB));
}

/* Every few rounds the job carries on from a keyframe, as a late viewer does. */
static struct leak verdict_with_reloads(uint64_t seed, int every)
{
	loop_draw(seed);
	while (loop.round < loop.rounds) {
		loop_run(1, leak_any_size);
		if (loop.round % every == 0) {
			struct model *twin = reloaded();

			model_free(job.model);
			job.model = twin;
		}
	}
	loop_tear_down();
	return *only_leak(job.model, NULL);
}

TEST(a_late_viewer_reaches_the_same_verdict)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct leak early = verdict_with_reloads(seed, INT32_MAX);
		struct leak late = verdict_with_reloads(seed, 37);

		assert_int_equal(late.gained, early.gained);
		assert_int_equal(late.since_ns, early.since_ns);
		assert_true(late.bytes_per_s == early.bytes_per_s);
	}
}

TEST(the_history_is_bounded_and_an_idle_tally_has_none)
{
	struct climbs climbs = { 0 };

	start(false, SECOND);
	loop_run(3000, leak_a_mib);
	vec_each(tally, &job.model->tallies.all)
		assert_true(tally->climb.stairs.room <= MAX_STAIRS);
	climbs_take(&climbs, job.model, true);
	assert_int_equal(climbs.all.count, 2); /* the weights and the leak */
	climbs_free(&climbs);
}

static void leak_a_piece(void)
{
	loop_keep(&loop.pile, loop.suspect, PIECE);
}

TEST(the_device_is_full_when_the_next_peak_no_longer_fits)
{
	const int64_t weights = 8 * PIECE, pass = 32 * MIB, capacity = 10 * GIB;
	const struct leaks *leaks;
	struct moment now = { 0 };
	double expected_s;

	start(true, SECOND);
	loop_run(100, leak_a_piece);
	leaks = loop_leaks(job.model, NULL);
	moment_take_now(&now, job.model);
	assert_true(leaks_full_in_ns(leaks, job.model, &now, NPU0) == UNKNOWN);
	job_sample(capacity, capacity - weights - 100 * PIECE);
	moment_take_now(&now, job.model);
	expected_s = (double)(capacity - 128 * MIB - pass - 100 * PIECE) / PIECE;
	assert_in_range(leaks_full_in_ns(leaks, job.model, &now, NPU0), (expected_s - 1) * SECOND,
			(expected_s + 1) * SECOND);
	assert_string_equal(leak_forecast(leaks_full_in_ns(leaks, job.model, &now, NPU0)).text,
			    "full in ~7 min");
	assert_true(leaks_full_in_ns(leaks, job.model, &now, NPU1) == UNKNOWN);
	moment_free(&now);
}

TEST(leftovers_are_the_blocks_of_steps_that_have_ended)
{
	struct scope all = { ANY_DEVICE };
	struct leftovers leftovers = { 0 };
	struct site_cache sites = { 0 };
	struct holders holders = { 0 };

	start(true, SECOND);
	loop_run(3, leak_a_mib);
	job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = 4 });
	leak_a_mib();
	leftovers_of_steps(&leftovers, job.model, all, 0);
	assert_int_equal(leftovers.all.count, 3);
	leftovers_of_steps(&leftovers, job.model, all, 2);
	assert_int_equal(leftovers.all.count, 1);
	assert_int_equal(leftovers.all.items->block.addr, loop.pile.blocks.items[1].addr);
	leftovers_by_site(&holders, &sites, job.model, all, 0);
	assert_int_equal(holders.all.count, 1);
	assert_int_equal(holders.all.items->amount.bytes, 3 * MIB);

	job_malloc(MODULE_HCCL, 0x1000, 200 * MIB);
	job_end_process();
	leftovers_never_freed(&holders, &sites, job.model, all);
	assert_int_equal(holders.all.count, 1);
	assert_int_equal(holders.all.items->amount.bytes, 200 * MIB);
	vec_free(&leftovers.all);
	vec_free(&holders.all);
	site_cache_free(&sites);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		loop_test(eight_steps_are_enough_however_fast),
		loop_test(without_steps_the_rate_is_by_time),
		loop_test(the_faster_of_two_comes_first),
		loop_test(a_leak_that_begins_in_the_last_minute_of_a_week_is_found),
		loop_test(a_stall_or_a_night_with_no_requests_hides_nothing),
		loop_test(one_tensor_of_a_thousand_pieces_hides_nothing),
		loop_test(such_a_program_may_also_free_each_request),
		loop_test(a_suspicion_is_withdrawn_when_the_memory_comes_back_or_levels_off),
		loop_test(memory_that_came_back_long_before_the_end_was_no_teardown),
		loop_test(a_program_that_does_nothing_else_leaks_until_it_stops),
		loop_test(minutes_of_loading_weights_are_neither_a_leak_nor_growth),
		loop_test(a_slow_first_pass_is_no_leak_but_keeping_every_output_is),
		loop_test(a_rise_within_one_step_counts_only_after_a_minute),
		loop_test(processes_add_up_and_one_that_lost_events_is_not_judged),
		loop_test(lost_events_are_no_clean_bill),
		loop_test(processes_that_ran_one_after_the_other_do_not_add_up),
		loop_test(nor_does_a_rank_that_died_early),
		loop_test(a_fill_at_the_speed_of_a_disk_is_loading_whatever_it_is_called),
		loop_test(an_incident_keeps_its_verdict_through_a_fold_and_a_keyframe),
		loop_test(an_ended_processes_leak_outlasts_the_stacks_that_are_folded),
		loop_test(a_late_viewer_reaches_the_same_verdict),
		loop_test(the_history_is_bounded_and_an_idle_tally_has_none),
		loop_test(the_device_is_full_when_the_next_peak_no_longer_fits),
		loop_test(leftovers_are_the_blocks_of_steps_that_have_ended),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
