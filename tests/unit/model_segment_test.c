/* The driver's memory, and whose it is. */
#include "job.h"

#define A (16 * GIB)
#define B (32 * GIB)
#define HANDLE 0x5000

TEST(a_handle_lives_until_its_last_reference_goes)
{
	job_create(HANDLE, PIECE);
	job_map(A, PIECE, HANDLE);
	job_event(RECORD_HANDLE_RETAIN, (struct event){ .addr = HANDLE });
	job_release(HANDLE);
	job_release(HANDLE);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, PIECE);
	assert_int_equal(job_totals(SOURCE_DRIVER)->frees, 0);
	job_unmap(A);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, 0);
	assert_int_equal(job_totals(SOURCE_DRIVER)->frees, 1);
}

TEST(memory_that_was_never_seen_allocated_changes_nothing)
{
	job_malloc(MODULE_HCCL, A, MIB);
	job_map(B, PIECE, HANDLE); /* an import */
	job_unmap(B);
	job_release(HANDLE);
	job_release(A); /* handles and addresses are apart */
	job_unmap(A);
	job_free(A + 4096);
	job_block_free(SOURCE_PTA, A);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, MIB);
	assert_int_equal(job_totals(SOURCE_DRIVER)->frees, 0);
	assert_int_equal(job_totals(SOURCE_PTA)->frees, 0);
}

TEST(a_reused_address_replaces_the_block_whose_free_was_missed)
{
	job_malloc(MODULE_APP, A, 4 * MIB);
	job_malloc(MODULE_APP, A, 2 * MIB);
	job_block(SOURCE_PTA, A, 1024);
	job_block(SOURCE_PTA, A, 512);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, 2 * MIB);
	assert_int_equal(job_totals(SOURCE_PTA)->used, 512);
}

TEST(a_segment_becomes_the_pools_with_its_first_block_and_stays_so)
{
	job_malloc(MODULE_APP, A, 20 * MIB);
	job_malloc(MODULE_APP, A + 20 * MIB, 3 * MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 0);
	job_block(SOURCE_PTA, A + 19 * MIB, MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 20 * MIB);
	job_block_free(SOURCE_PTA, A + 19 * MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 20 * MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].live, 23 * MIB);
}

TEST(a_block_claims_every_piece_that_it_lies_in)
{
	job_create_pieces(A, 4);
	job_map_pieces(A, 4);
	job_block(SOURCE_PTA, A + PIECE - 512, PIECE + 1024);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 3 * PIECE);
}

TEST(a_handle_that_is_mapped_twice_is_in_the_pool_once)
{
	job_create(HANDLE, PIECE);
	job_map(A, PIECE, HANDLE);
	job_map(B, PIECE, HANDLE);
	job_block(SOURCE_PTA, A, 512);
	job_block(SOURCE_PTA, B, 512);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, PIECE);
	job_unmap(A);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, PIECE);
}

TEST(another_process_claims_nothing_at_the_same_address)
{
	job_malloc(MODULE_APP, A, 6 * MIB);
	job.process = 2;
	job_tensor(A, 512, 2 * MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].live, 8 * MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 2 * MIB);
}

TEST(reserved_falls_when_the_pool_silently_empties_its_cache)
{
	job_tensor(A, 512, 2 * MIB);
	job_tensor(B, 30 * MIB, 30 * MIB);
	job_malloc(MODULE_APP, A + GIB, 5 * MIB);
	job_block_free(SOURCE_PTA, B);
	assert_int_equal(job_totals(SOURCE_PTA)->reserved, 32 * MIB);
	job_free(B);
	job_free(A + GIB); /* never the pool's */
	assert_int_equal(job_totals(SOURCE_PTA)->reserved, 2 * MIB);
	job_reserved(2 * MIB); /* the pool's own word, at its next event */
	assert_int_equal(job_totals(SOURCE_PTA)->reserved, 2 * MIB);
	assert_int_equal(job_totals(SOURCE_PTA)->peak_reserved, 32 * MIB);
	assert_int_equal(job_ledger()->unbacked, 0);
}

TEST(memory_taken_from_under_live_blocks_is_unbacked_until_it_returns)
{
	job_create(HANDLE, GIB);
	job_map(A, GIB, HANDLE);
	job_reserved(GIB);
	job_block(SOURCE_PTA, A, GIB);

	job_unmap(A); /* as vLLM goes to sleep */
	job_release(HANDLE);
	assert_int_equal(job_totals(SOURCE_DRIVER)->used, 0);
	assert_int_equal(job_totals(SOURCE_PTA)->used, GIB);
	assert_int_equal(job_ledger()->unbacked, GIB);

	job_create(HANDLE + 8, GIB);
	job_map(A, GIB, HANDLE + 8);
	job_wait(2 * SECOND);
	assert_int_equal(job_ledger()->unbacked, 0);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, GIB);
	assert_int_equal(job_device()->peak, GIB);
}

TEST(a_hollow_range_is_forgotten_with_its_last_block)
{
	job_tensor(A, MIB, 2 * MIB);
	job_free(A);
	job_block_free(SOURCE_PTA, A);
	job_malloc(MODULE_APP, A, 2 * MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 0);
}

TEST(a_free_that_is_taken_back_leaves_no_trace_in_the_counts)
{
	job_tensor(A, MIB, 2 * MIB);
	job_free(A);
	job_event(RECORD_DRIVER_ALLOC, (struct event){ .addr = A,
						       .size = 2 * MIB,
						       .aux = SOURCE_PTA,
						       .module = MODULE_APP,
						       .flags = ALLOC_RESTORED });
	assert_int_equal(job_totals(SOURCE_DRIVER)->allocs, 1);
	assert_int_equal(job_totals(SOURCE_DRIVER)->frees, 0);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 2 * MIB);
}

static void begin_arena(uint64_t addr, int64_t size)
{
	job_event(RECORD_ARENA_BEGIN,
		  (struct event){ .addr = addr, .size = size, .source = SOURCE_ATB });
}

TEST(atb_lies_inside_pta_and_adds_to_no_total)
{
	job_tensor(A, 8 * MIB, 20 * MIB);
	job.device = DEVICE_UNKNOWN; /* a thread with no context */
	begin_arena(A, 8 * MIB);
	job_block(SOURCE_ATB, A, 3 * MIB);
	job.device = NPU0;
	assert_int_equal(job_ledger()->nested[SOURCE_ATB][SOURCE_PTA].reserved, 8 * MIB);
	assert_int_equal(job_ledger()->nested[SOURCE_ATB][SOURCE_PTA].used, 3 * MIB);
	assert_int_equal(job_ledger()->pools.used, 8 * MIB);
	assert_int_equal(job_ledger()->pools.reserved, 20 * MIB);
	assert_int_equal(job_device()->peak, 8 * MIB);
	assert_int_equal(job_curve(SERIES_USED).high, 8 * MIB);
}

TEST(atb_in_plain_driver_memory_does_not_make_it_a_pools)
{
	job_malloc(MODULE_APP, A, 8 * MIB);
	begin_arena(A, 8 * MIB);
	job_block(SOURCE_ATB, A, MIB);
	assert_int_equal(job_ledger()->nested[SOURCE_ATB][SOURCE_DRIVER].used, MIB);
	assert_int_equal(job_ledger()->modules[MODULE_APP].in_pools, 0);
}

TEST(the_end_of_an_arena_frees_the_blocks_left_in_it_and_no_others)
{
	job_tensor(A, 16 * MIB, 16 * MIB);
	begin_arena(A, 8 * MIB);
	begin_arena(A + 8 * MIB, 8 * MIB);
	for (int i = 0; i < 9; i++)
		job_block(SOURCE_ATB, A + i * MIB, MIB);
	job_event(RECORD_ARENA_END, (struct event){ .addr = A, .source = SOURCE_ATB });
	assert_int_equal(job_totals(SOURCE_ATB)->used, MIB);
	assert_int_equal(job_totals(SOURCE_ATB)->reserved, 8 * MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_handle_lives_until_its_last_reference_goes),
		job_test(memory_that_was_never_seen_allocated_changes_nothing),
		job_test(a_reused_address_replaces_the_block_whose_free_was_missed),
		job_test(a_segment_becomes_the_pools_with_its_first_block_and_stays_so),
		job_test(a_block_claims_every_piece_that_it_lies_in),
		job_test(a_handle_that_is_mapped_twice_is_in_the_pool_once),
		job_test(another_process_claims_nothing_at_the_same_address),
		job_test(reserved_falls_when_the_pool_silently_empties_its_cache),
		job_test(memory_taken_from_under_live_blocks_is_unbacked_until_it_returns),
		job_test(a_hollow_range_is_forgotten_with_its_last_block),
		job_test(a_free_that_is_taken_back_leaves_no_trace_in_the_counts),
		job_test(atb_lies_inside_pta_and_adds_to_no_total),
		job_test(atb_in_plain_driver_memory_does_not_make_it_a_pools),
		job_test(the_end_of_an_arena_frees_the_blocks_left_in_it_and_no_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
