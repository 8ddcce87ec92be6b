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

static void a_host_range_is_registered_once(void **state)
{
	static _Alignas(4096) char pages[3][4096];
	void *mapped = NULL;

	(void)state;
	assert_int_equal(aclrtHostRegister(pages[0], 8192, 0, &mapped), 0);
	assert_non_null(mapped);
	assert_int_equal(aclrtHostRegisterV2(pages[1], 8192, RT_HOST_REGISTER_PINNED), 507910);
	assert_int_equal(aclrtHostRegisterV2(pages[2], 4096, 0), 107000);
	assert_int_equal(aclrtHostRegisterV2(pages[2], 4096, RT_HOST_REGISTER_PINNED), 0);
	assert_int_equal(aclrtHostUnregister(pages[1]), 507911);
	assert_int_equal(aclrtHostUnregister(pages[0]), 0);
	assert_int_equal(aclrtHostUnregister(pages[2]), 0);
	assert_int_equal(aclrtHostUnregister(pages[2]), 507911);
}

static void a_context_brings_its_device_back(void **state)
{
	int32_t device = -1;
	void *context;

	(void)state;
	assert_int_equal(aclrtGetCurrentContext(&context), 0);
	assert_int_equal(aclrtSetDevice(0), 0);
	assert_int_equal(aclrtSetCurrentContext(context), 0);
	assert_int_equal(aclrtGetDevice(&device), 0);
	assert_int_equal(device, 1);
	assert_int_equal(aclrtSetCurrentContext(NULL), 100000);
}

static void device_memory_takes_copies_and_reads_as_zeros(void **state)
{
	char *block = tensor(4), host[4] = "abc";

	(void)state;
	assert_int_equal(aclrtMemcpy(block, 4, host, 4, ACL_MEMCPY_HOST_TO_DEVICE), 0);
	assert_int_equal(aclrtMemcpy(host, 1, block, 2, ACL_MEMCPY_DEVICE_TO_HOST), 100000);
	assert_int_equal(aclrtMemcpy(host, 4, block, 2, ACL_MEMCPY_DEVICE_TO_HOST), 0);
	assert_memory_equal(host, "\0\0c", 4);
	assert_int_equal(npu_caching_free(block), 0);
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
		TEST(a_host_range_is_registered_once),
		TEST(a_context_brings_its_device_back),
		TEST(device_memory_takes_copies_and_reads_as_zeros),
	};

	clearenv();
	setenv("ASCEND_RT_VISIBLE_DEVICES", "2,3", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
