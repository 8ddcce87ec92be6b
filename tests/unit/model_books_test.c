/* Peaks, moments, processes, and records that make no sense. */
#include "job.h"

#define A (16 * GIB)
#define B (32 * GIB)
#define C (48 * GIB)

TEST(the_peak_is_used_bytes_plus_driver_bytes_outside_pools)
{
	job_malloc(MODULE_HCCL, A, 400 * MIB);
	job_tensor(B, 2 * MIB, 20 * MIB);
	job_wait(2 * SECOND);
	assert_int_equal(job_device()->peak, 402 * MIB);
	assert_int_equal(job_totals(SOURCE_DRIVER)->peak_used, 420 * MIB);
}

TEST(the_moment_at_the_peak_is_the_whole_job_as_it_was)
{
	uint32_t weights = job_line(1), scratch = job_line(2), later = job_line(3);
	struct moment peak = { 0 };
	uint64_t peak_ns;

	job.stack = weights;
	job_tensor(A, 100 * MIB, 100 * MIB);
	job.device = DEVICE_HOST;
	job_block(SOURCE_TORCH, 0x1000, 64);
	job.device = NPU0;
	job.stack = scratch;
	job_tensor(B, 50 * MIB, 50 * MIB);
	peak_ns = job.time_ns;
	job_block_free(SOURCE_PTA, B);
	job_block_free(SOURCE_TORCH, 0x1000);
	job.stack = later;
	job_block(SOURCE_PTA, B, 49 * MIB);

	moment_take_peak(&peak, job.model, job_device());
	assert_int_equal(peak.time_ns, peak_ns);
	assert_int_equal(job_held(&peak, weights, SOURCE_PTA), 100 * MIB);
	assert_int_equal(job_held(&peak, weights, SOURCE_TORCH), 64);
	assert_int_equal(job_held(&peak, scratch, SOURCE_PTA), 50 * MIB);
	assert_int_equal(job_held(&peak, later, SOURCE_PTA), 0);

	job_tensor(C, 2 * MIB, 2 * MIB);
	moment_take_peak(&peak, job.model, job_device());
	assert_int_equal(job_held(&peak, scratch, SOURCE_PTA), 0);
	assert_int_equal(job_held(&peak, later, SOURCE_PTA), 51 * MIB);
	moment_free(&peak);
}

TEST(a_devices_peak_is_the_peak_of_the_sum_over_processes)
{
	job_tensor(A, 30 * MIB, 30 * MIB);
	job_block_free(SOURCE_PTA, A);
	job_block(SOURCE_PTA, A, 10 * MIB);
	job.process = 2;
	job_tensor(A, 26 * MIB, 26 * MIB);
	assert_int_equal(job_device()->peak, 36 * MIB);
	assert_int_equal(model_usage(job.model, 1, NPU0)->sources[SOURCE_PTA].peak_used, 30 * MIB);
}

TEST(memory_that_no_pool_claims_makes_a_peak_however_briefly_it_lives)
{
	job_malloc(MODULE_APP, A, GIB);
	job_free(A);
	assert_int_equal(job_device()->peak, GIB);
	job_create(1, 2 * GIB);
	job_release(1);
	assert_int_equal(job_device()->peak, 2 * GIB);
}

TEST(unclaimed_memory_counts_before_another_process_frees_a_block)
{
	job_tensor(A, GIB, GIB);
	job.process = 2;
	job_malloc(MODULE_APP, A, 2 * GIB);
	job.process = 1;
	job_block_free(SOURCE_PTA, A);
	job_wait(2 * SECOND);
	assert_int_equal(job_device()->peak, 3 * GIB);
}

TEST(unclaimed_memory_counts_before_another_process_ends)
{
	job_tensor(A, GIB, GIB);
	job.process = 2;
	job_malloc(MODULE_APP, A, 2 * GIB);
	job.process = 1;
	job_end_process();
	job_wait(2 * SECOND);
	assert_int_equal(job_device()->peak, 3 * GIB);
}

TEST(emptying_an_expandable_cache_makes_no_peak)
{
	job_create_pieces(A, 2);
	job_map_pieces(A, 2);
	job_block(SOURCE_PTA, A + PIECE - 512, 1024);
	job_block_free(SOURCE_PTA, A + PIECE - 512);
	job_tensor(B, GIB, GIB);
	job_unmap_pieces(A, 2);
	assert_int_equal(job_device()->peak, GIB);
}

TEST(the_hosts_peak_is_tensors_plus_pinned_memory_with_the_rss_that_follows)
{
	struct moment peak = { 0 };

	job.device = DEVICE_HOST;
	job_malloc(MODULE_APP, A, 3 * MIB);
	job_block(SOURCE_TORCH, B, 4 * MIB);
	job_event(RECORD_RSS, (struct event){ .size = 90 * MIB });
	job_block_free(SOURCE_TORCH, B);
	job_event(RECORD_RSS, (struct event){ .size = 95 * MIB });
	assert_int_equal(job_device()->peak, 7 * MIB);
	moment_take_peak(&peak, job.model, job_device());
	assert_int_equal(job_ledger_at(&peak)->rss, 90 * MIB);
	moment_free(&peak);
}

TEST(a_process_that_ends_gives_all_back_without_freeing_it)
{
	struct moment at_exit = { 0 };

	job_tensor(A, MIB, 2 * MIB);
	job.process = 2;
	job.stack = job_line(1);
	job_tensor(A, 5 * MIB, 20 * MIB);
	job_end_process();
	job_block(SOURCE_PTA, B, MIB); /* the dead say nothing */
	assert_int_equal(job_totals(SOURCE_PTA)->used, MIB);
	assert_int_equal(job_totals(SOURCE_PTA)->reserved, 2 * MIB);
	assert_int_equal(job_totals(SOURCE_PTA)->frees, 0);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, 2 * MIB);
	moment_take_exit(&at_exit, job.model);
	assert_int_equal(job_held(&at_exit, job.stack, SOURCE_PTA), 5 * MIB);
	moment_free(&at_exit);
}

TEST(lost_events_are_summed_over_processes)
{
	job_event(RECORD_LOST, (struct event){ .size = 5 });
	job_event(RECORD_LOST, (struct event){ .size = 7 });
	job.process = 2;
	job_event(RECORD_LOST, (struct event){ .size = 1 });
	assert_int_equal(job.model->lost_events, 8);
}

TEST(growth_follows_the_low_water_mark_and_not_the_spikes)
{
	uint32_t leak = job_line(1), scratch = job_line(2);
	struct moment now = { 0 };

	job.device = DEVICE_HOST;
	for (int second = 1; second <= 20; second++) {
		job.stack = leak;
		job_block(SOURCE_TORCH, A + second * MIB, MIB);
		job.stack = scratch;
		job_block(SOURCE_TORCH, B, second * GIB);
		job_block_free(SOURCE_TORCH, B);
		job_wait(SECOND);
	}
	job_block(SOURCE_TORCH, B, 64);
	moment_take_now(&now, job.model);
	assert_int_equal(now.holdings.count, 2);
	assert_int_equal(now.holdings.items[0].growth, MIB);
	assert_int_equal(now.holdings.items[1].growth, 0);
	moment_free(&now);
}

TEST(an_event_that_makes_no_sense_changes_nothing)
{
	job_block(SOURCE_PTA, 0, MIB);
	job_block(SOURCE_PTA, A, -1);
	job_block(SOURCE_PTA, A, MAX_BLOCK_BYTES + 1);
	job_block(SOURCE_DRIVER, A, MIB);
	job_block(SOURCE_COUNT, A, MIB);
	job_event(RECORD_RESERVED, (struct event){ .size = MIB, .source = SOURCE_TORCH });
	job_event(RECORD_ARENA_BEGIN, (struct event){ .addr = A, .source = SOURCE_PTA });
	job_event(RECORD_DRIVER_ALLOC, (struct event){ .addr = A, .source = SOURCE_PTA });
	job_event(RECORD_TYPE_LIMIT, (struct event){ .addr = A, .size = MIB });
	job.device = DEVICE_UNKNOWN;
	job_block(SOURCE_PTA, A, MIB);
	job_malloc_fails(MIB);
	assert_int_equal(job.model->devices.count, 0);
	assert_int_equal(job.model->incidents.count, 0);
}

TEST(ids_that_keep_jumping_cannot_take_absurd_memory)
{
	for (uint32_t i = 1; i <= 200; i++) {
		job_record((struct record){ RECORD_FRAME, i * 250000 });
		job_record((struct record){ RECORD_PROCESS, i * 4000 });
	}
	assert_int_equal(job.model->defs.frames.count, 1000001);
	assert_int_equal(job.model->processes.count, 4001);
	assert_string_equal(defs_string(&job.model->defs, 77), "");
	assert_int_equal(defs_frame(&job.model->defs, 77)->kind, FRAME_GAP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(the_peak_is_used_bytes_plus_driver_bytes_outside_pools),
		job_test(the_moment_at_the_peak_is_the_whole_job_as_it_was),
		job_test(a_devices_peak_is_the_peak_of_the_sum_over_processes),
		job_test(memory_that_no_pool_claims_makes_a_peak_however_briefly_it_lives),
		job_test(unclaimed_memory_counts_before_another_process_frees_a_block),
		job_test(unclaimed_memory_counts_before_another_process_ends),
		job_test(emptying_an_expandable_cache_makes_no_peak),
		job_test(the_hosts_peak_is_tensors_plus_pinned_memory_with_the_rss_that_follows),
		job_test(a_process_that_ends_gives_all_back_without_freeing_it),
		job_test(lost_events_are_summed_over_processes),
		job_test(growth_follows_the_low_water_mark_and_not_the_spikes),
		job_test(an_event_that_makes_no_sense_changes_nothing),
		job_test(ids_that_keep_jumping_cannot_take_absurd_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
