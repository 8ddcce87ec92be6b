/* The runtime and the caching allocator, on user device 1, which is logical device 3. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "../../sim/include/simnpu.h"

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

static struct simnpu_driver_counters driver(void)
{
	struct simnpu_driver_counters counters;

	assert_int_equal(simnpu_driver_counters(3, &counters), 0);
	return counters;
}

static struct npu_caching_counters pool(void)
{
	struct npu_caching_counters counters;

	assert_int_equal(npu_caching_counters(1, &counters), 0);
	return counters;
}

static char *tensor(size_t size)
{
	void *ptr = NULL;

	assert_int_equal(npu_caching_malloc(&ptr, size, 1), 0);
	return ptr;
}

static int choose_device(void **state)
{
	(void)state;
	return aclrtSetDevice(1);
}

static int leave_nothing(void **state)
{
	(void)state;
	simnpu_fail(SIMNPU_FAULT_HUGE_PAGES, 0);
	npu_caching_empty_cache();
	return driver().live || pool().reserved;
}

static void a_second_init_is_refused(void **state)
{
	(void)state;
	assert_int_equal(aclInit(NULL), 0);
	assert_int_equal(aclInit(NULL), 100002);
}

static void a_thread_without_a_context_cannot_allocate(void **state)
{
	int32_t device;
	void *ptr;

	(void)state;
	assert_int_equal(aclrtResetDevice(1), 0);
	assert_int_equal(aclrtGetDevice(&device), 107002);
	assert_int_equal(aclrtMalloc(&ptr, 64, 0), 107002);
}

static void requests_are_padded_and_paged_by_policy(void **state)
{
	static const struct {
		int (*call)(void **out, size_t size, int policy);
		int policy;
		uint64_t size, requested, charged;
	} cases[] = {
		{ aclrtMalloc, 0, 1, 64, 4 * KIB },
		{ aclrtMallocAlign32, 0, 33, 64, 4 * KIB },
		{ aclrtMallocAlign32, 0, MIB, MIB, MIB },
		{ aclrtMalloc, 0, MIB, MIB + 32, 2 * MIB },
		{ aclrtMalloc, 1, 32, 64, 2 * MIB },
		{ aclrtMalloc, 2, MIB, MIB + 32, MIB + 4 * KIB },
		{ aclrtMalloc, 6, 32, 64, GIB },
	};
	void *ptr;

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		assert_int_equal(cases[i].call(&ptr, cases[i].size, cases[i].policy), 0);
		assert_int_equal(driver().module_live[33], cases[i].requested);
		assert_int_equal(driver().charged, cases[i].charged);
		assert_int_equal(aclrtFree(ptr), 0);
	}
}

static void only_huge_first_falls_back_to_normal_pages(void **state)
{
	uint64_t failures = driver().failures;
	void *ptr;

	(void)state;
	simnpu_fail(SIMNPU_FAULT_HUGE_PAGES, SIMNPU_ALWAYS);
	assert_int_equal(aclrtMallocAlign32(&ptr, 3 * MIB, 1), 207001);
	assert_int_equal(aclrtMallocAlign32(&ptr, 3 * MIB, 6), 207001);
	assert_int_equal(aclrtMallocAlign32(&ptr, 3 * MIB, 0), 0);
	assert_int_equal(driver().failures, failures + 3);
	assert_int_equal(driver().charged, 3 * MIB);
	assert_int_equal(aclrtFree(ptr), 0);
}

static void blocks_and_segments_are_rounded_as_in_torch_npu(void **state)
{
	static const struct {
		uint64_t size, used, reserved;
	} cases[] = {
		{ 1, 512, 2 * MIB },
		{ 480, 512, 2 * MIB },
		{ 481, 1024, 2 * MIB },
		{ MIB - 32, MIB, 2 * MIB },
		{ MIB, MIB + 512, 20 * MIB },
		{ 10 * MIB - 32, 10 * MIB, 10 * MIB },
		{ 10 * MIB, 10 * MIB + 512, 12 * MIB },
		{ 11 * MIB, 12 * MIB, 12 * MIB }, /* the rest is too small to split off */
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		void *ptr = tensor(cases[i].size);

		assert_int_equal(pool().used, cases[i].used);
		assert_int_equal(pool().reserved, cases[i].reserved);
		assert_int_equal(driver().live, cases[i].reserved);
		assert_int_equal(npu_caching_free(ptr), 0);
		npu_caching_empty_cache();
	}
}

static void neighbours_merge_and_one_live_block_pins_its_segment(void **state)
{
	char *first = tensor(6 * MIB - 32), *second = tensor(6 * MIB - 32);
	char *third = tensor(6 * MIB - 32);

	(void)state;
	assert_ptr_equal(third, first + 12 * MIB);
	assert_int_equal(npu_caching_free(first), 0);
	assert_int_equal(npu_caching_free(second), 0);
	assert_int_not_equal(npu_caching_free(second), 0);
	npu_caching_empty_cache();
	assert_int_equal(driver().live, 20 * MIB);
	assert_ptr_equal(tensor(12 * MIB - 32), first);
	assert_int_equal(npu_caching_free(first), 0);
	assert_int_equal(npu_caching_free(third), 0);
}

static void releasing_the_cache_cures_one_failure_but_not_the_next(void **state)
{
	uint64_t failures = driver().failures;
	void *large, *ptr;

	(void)state;
	assert_int_equal(npu_caching_free(tensor(30 * GIB)), 0);
	large = tensor(40 * GIB);
	assert_int_equal(driver().failures, failures + 2);
	assert_int_equal(pool().retries, 1);
	assert_int_equal(pool().ooms, 0);
	assert_int_equal(pool().peak_reserved, 40 * GIB + 2 * MIB);

	assert_int_equal(npu_caching_malloc(&ptr, 30 * GIB, 1), 207001);
	assert_int_equal(driver().failures, failures + 6);
	assert_int_equal(pool().ooms, 1);
	assert_int_equal(npu_caching_free(large), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, choose_device, leave_nothing)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_second_init_is_refused),
		TEST(a_thread_without_a_context_cannot_allocate),
		TEST(requests_are_padded_and_paged_by_policy),
		TEST(only_huge_first_falls_back_to_normal_pages),
		TEST(blocks_and_segments_are_rounded_as_in_torch_npu),
		TEST(neighbours_merge_and_one_live_block_pins_its_segment),
		TEST(releasing_the_cache_cures_one_failure_but_not_the_next),
	};

	clearenv();
	setenv("ASCEND_RT_VISIBLE_DEVICES", "2,3", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
