/* Which driver failures make one OOM, and its verdict. */
#include "job.h"

#define A (64 * GIB)
#define B (128 * GIB)
#define C (192 * GIB)

static const struct incident *incident(uint32_t number)
{
	const struct incident *found = model_incident(job.model, number);

	assert_non_null(found);
	return found;
}

/* The driver fails twice for each attempt: with huge pages, and then with normal ones. */
static void attempt(int64_t size)
{
	job_malloc_fails(size);
	job_malloc_fails(size);
}

static void attempt_in_pieces(int pieces_that_fit)
{
	job_create_pieces(B, pieces_that_fit);
	job_create_fails(PIECE);
	job_roll_back_pieces(B, pieces_that_fit);
}

static void succeed_in_pieces(int count)
{
	job_create_pieces(B, count);
	job_map_pieces(B, count);
	job_block(SOURCE_PTA, B, count * PIECE - 512);
}

TEST(the_failures_of_one_request_are_one_incident_frozen_at_the_first)
{
	job.stack = job_line(1);
	job_tensor(A, 10 * GIB, 10 * GIB);
	job_tensor(B, 4 * GIB, 4 * GIB);
	job_block_free(SOURCE_PTA, B);
	attempt(6 * GIB);
	job_free(B);
	attempt(6 * GIB);
	assert_int_equal(job.model->incidents.count, 1);
	assert_int_equal(incident(1)->failures, 4);
	assert_int_equal(incident(1)->requested, 6 * GIB);
	assert_int_equal(incident(1)->usage.sources[SOURCE_PTA].reserved, 14 * GIB);
	assert_int_equal(job_ledger_at(&incident(1)->moment)->pools.reserved, 14 * GIB);
	assert_int_equal(job_held(&incident(1)->moment, job.stack, SOURCE_PTA), 10 * GIB);
	assert_int_equal(incident(1)->moment.blocks.count, 3);
}

TEST(another_process_thread_device_stack_or_size_is_another_incident)
{
	job.stack = job_line(1);
	attempt(GIB);
	job.process = 2;
	attempt(GIB);
	job.tid = 2;
	attempt(GIB);
	job.device = NPU1;
	attempt(GIB);
	job.stack = job_line(2);
	attempt(GIB);
	attempt(2 * GIB);
	assert_int_equal(job.model->incidents.count, 6);
	for (uint32_t number = 1; number <= 6; number++)
		assert_int_equal(incident(number)->failures, 2);
}

TEST(retries_by_another_native_path_are_the_same_request)
{
	struct stack stack = defs_stack(&job.model->defs, job.stack = job_line(1));

	attempt(GIB);
	stack.native = job_trace((uint32_t[]){ job_native_frame("libruntime.so", "retry"), 0 });
	job.stack = job_stack(stack);
	attempt(GIB);
	assert_int_equal(job.model->incidents.count, 1);
}

TEST(a_retry_that_succeeds_recovers_it)
{
	attempt(GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_OPEN);
	job_tensor(A, GIB - 512, GIB);
	job_wait(5 * SECOND);
	job_end_process();
	assert_int_equal(incident(1)->verdict, VERDICT_RECOVERED);
	assert_int_equal(job.model->verdicts[VERDICT_RECOVERED], 1);
	assert_int_equal(job.model->verdicts[VERDICT_FAILED], 0);
}

TEST(success_on_another_thread_or_device_recovers_nothing)
{
	attempt(GIB);
	job.tid = 2;
	job_tensor(A, GIB, GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_OPEN);
	job.tid = 1;
	job.device = NPU1;
	job_tensor(B, GIB, GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(it_fails_after_a_second_of_silence_from_its_own_thread)
{
	attempt(GIB);
	job.tid = 2;
	job_wait(990 * MILLISECOND);
	job_tensor(A, MIB, 2 * MIB);
	assert_int_equal(incident(1)->verdict, VERDICT_OPEN);
	job_wait(10 * MILLISECOND);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(a_thread_that_empties_its_cache_is_not_silent)
{
	job_malloc(MODULE_APP, A, GIB);
	attempt(GIB);
	job_wait(600 * MILLISECOND);
	job_free(A);
	job_wait(600 * MILLISECOND);
	assert_int_equal(incident(1)->verdict, VERDICT_OPEN);
}

TEST(a_thread_that_fails_for_ever_is_reported_within_two_seconds_and_once)
{
	for (int i = 0; i < 100; i++) {
		attempt(GIB);
		job_wait(100 * MILLISECOND);
		if (i >= 15)
			assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
	}
	assert_int_equal(job.model->incidents.count, 1);
}

TEST(it_fails_when_its_process_dies)
{
	attempt(GIB);
	job_end_process();
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(it_fails_as_soon_as_the_thread_allocates_at_another_line)
{
	job.stack = job_line(1);
	attempt(GIB);
	job.stack = job_line(2);
	job_tensor(A, GIB, GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(a_late_success_corrects_the_verdict)
{
	attempt(GIB);
	job_wait(8 * SECOND);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
	job_tensor(A, GIB, GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_RECOVERED);
	assert_int_equal(job.model->verdicts[VERDICT_FAILED], 0);
}

TEST(a_success_minutes_later_is_another_request)
{
	attempt(GIB);
	job_wait(120 * SECOND);
	job_tensor(A, GIB, GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(a_caught_error_and_a_smaller_request_is_no_recovery)
{
	job.stack = job_line(1);
	attempt(2 * GIB);
	job_tensor(A, GIB, GIB);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(a_small_block_from_the_cache_does_not_recover_a_small_segment)
{
	job_tensor(A, 512, 2 * MIB);
	attempt(2 * MIB);
	job_block(SOURCE_PTA, A + 512, 512);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(a_request_of_absurd_size_is_still_an_incident)
{
	job_malloc_fails(INT64_MAX);
	assert_int_equal(incident(1)->requested, INT64_MAX);
}

static void check_that_pieces_left_no_trace(int pieces)
{
	const struct ledger *frozen = job_ledger_at(&incident(1)->moment);

	assert_true(incident_is_in_pieces(incident(1)));
	assert_int_equal(incident(1)->requested, (pieces + 1) * PIECE);
	assert_int_equal(incident(1)->usage.sources[SOURCE_DRIVER].used, GIB);
	assert_int_equal(incident(1)->moment.blocks.count, 2);
	assert_int_equal(frozen->sources[SOURCE_DRIVER].used, GIB);
	assert_int_equal(frozen->free, 3 * GIB);
	assert_int_equal(job_device()->peak, GIB);
	assert_int_equal(job_totals(SOURCE_DRIVER)->peak_used, GIB);
	assert_int_equal(job_curve(SERIES_DRIVER).high, GIB);
	assert_int_equal(job_curve(series_name(SERIES_MODULE, MODULE_APP, 0)).high, GIB);
}

static void fill_a_quarter(void)
{
	job_tensor(A, GIB, GIB);
	job_sample(4 * GIB, 3 * GIB);
}

TEST(pieces_add_up_to_the_request_and_count_in_no_figure_once_rolled_back)
{
	fill_a_quarter();
	attempt_in_pieces(153);
	attempt_in_pieces(153);
	job_wait(SECOND);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
	assert_int_equal(incident(1)->failures, 2);
	check_that_pieces_left_no_trace(153);
}

TEST(pieces_add_up_when_only_the_failure_has_a_stack)
{
	fill_a_quarter();
	job_create_pieces(B, 153);
	job.stack = job_line(1);
	job_create_fails(PIECE);
	job_roll_back_pieces(B, 153);
	check_that_pieces_left_no_trace(153);
}

TEST(pieces_add_up_when_rolled_back_from_the_end_while_another_thread_frees)
{
	fill_a_quarter();
	job_create_pieces(B, 3);
	job_create_fails(PIECE);
	job_roll_back_pieces(B + 2 * PIECE, 1);
	job.tid = 2;
	job_malloc(MODULE_APP, C, 0);
	job_block_free(SOURCE_PTA, A);
	job.tid = 1;
	job_roll_back_pieces(B, 2);
	check_that_pieces_left_no_trace(3);
}

TEST(the_request_is_the_most_that_any_attempt_asked_for)
{
	attempt_in_pieces(10);
	attempt_in_pieces(30);
	attempt_in_pieces(20);
	assert_int_equal(incident(1)->requested, 31 * PIECE);
}

TEST(only_the_pools_block_recovers_a_request_in_pieces)
{
	attempt_in_pieces(10);
	job_create_pieces(B, 12);
	job_map_pieces(B, 12);
	assert_int_equal(incident(1)->verdict, VERDICT_OPEN);
	job_block(SOURCE_PTA, B, 12 * PIECE);
	assert_int_equal(incident(1)->verdict, VERDICT_RECOVERED);
	assert_int_equal(job_totals(SOURCE_DRIVER)->peak_used, 12 * PIECE);
}

TEST(with_no_pool_events_pieces_that_add_up_recover_it)
{
	attempt_in_pieces(10);
	job_create_pieces(B, 11);
	job_map_pieces(B, 11);
	job_wait(SECOND);
	assert_int_equal(incident(1)->verdict, VERDICT_RECOVERED);
}

TEST(a_smaller_request_in_pieces_is_no_recovery)
{
	attempt_in_pieces(10);
	succeed_in_pieces(10);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
}

TEST(a_failed_first_piece_is_recovered_by_that_piece_and_its_block)
{
	attempt_in_pieces(0);
	succeed_in_pieces(1);
	assert_int_equal(incident(1)->verdict, VERDICT_RECOVERED);
}

TEST(a_failed_first_piece_is_not_recovered_by_a_small_block)
{
	job_tensor(A, 512, 2 * MIB);
	attempt_in_pieces(0);
	job_block(SOURCE_PTA, A + 512, 512);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);

	attempt_in_pieces(0);
	job_create(C + 1, 2 * MIB);
	job_map(C, 2 * MIB, C + 1);
	job_block(SOURCE_PTA, C, 512);
	assert_int_equal(incident(2)->verdict, VERDICT_FAILED);
}

TEST(past_the_limit_recovered_incidents_go_first_and_are_still_counted)
{
	attempt(3 * GIB);
	for (int i = 0; i < 2 * MAX_INCIDENTS; i++) {
		attempt(GIB);
		job_malloc(MODULE_APP, A, GIB);
		job_free(A);
	}
	assert_int_equal(job.model->incidents.count, MAX_INCIDENTS);
	assert_int_equal(job.model->verdicts[VERDICT_RECOVERED], 2 * MAX_INCIDENTS);
	assert_int_equal(incident(1)->verdict, VERDICT_FAILED);
	assert_int_equal(incident(2 * MAX_INCIDENTS + 1)->verdict, VERDICT_RECOVERED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(the_failures_of_one_request_are_one_incident_frozen_at_the_first),
		job_test(another_process_thread_device_stack_or_size_is_another_incident),
		job_test(retries_by_another_native_path_are_the_same_request),
		job_test(a_retry_that_succeeds_recovers_it),
		job_test(success_on_another_thread_or_device_recovers_nothing),
		job_test(it_fails_after_a_second_of_silence_from_its_own_thread),
		job_test(a_thread_that_empties_its_cache_is_not_silent),
		job_test(a_thread_that_fails_for_ever_is_reported_within_two_seconds_and_once),
		job_test(it_fails_when_its_process_dies),
		job_test(it_fails_as_soon_as_the_thread_allocates_at_another_line),
		job_test(a_late_success_corrects_the_verdict),
		job_test(a_success_minutes_later_is_another_request),
		job_test(a_caught_error_and_a_smaller_request_is_no_recovery),
		job_test(a_small_block_from_the_cache_does_not_recover_a_small_segment),
		job_test(a_request_of_absurd_size_is_still_an_incident),
		job_test(pieces_add_up_to_the_request_and_count_in_no_figure_once_rolled_back),
		job_test(pieces_add_up_when_only_the_failure_has_a_stack),
		job_test(pieces_add_up_when_rolled_back_from_the_end_while_another_thread_frees),
		job_test(the_request_is_the_most_that_any_attempt_asked_for),
		job_test(only_the_pools_block_recovers_a_request_in_pieces),
		job_test(with_no_pool_events_pieces_that_add_up_recover_it),
		job_test(a_smaller_request_in_pieces_is_no_recovery),
		job_test(a_failed_first_piece_is_recovered_by_that_piece_and_its_block),
		job_test(a_failed_first_piece_is_not_recovered_by_a_small_block),
		job_test(past_the_limit_recovered_incidents_go_first_and_are_still_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
