#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "../../sim/include/simnpu.h"

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

/* Flags recorded from the vendor's runtime: the APP module on device 3, and pinned memory. */
#define HUGE_ON_3 0x2100000000924403
#define NORMAL_ON_3 0x2100000000904403
#define PINNED 0x2100000000900800

static const struct drv_mem_prop huge_on_3 = { 1, 3, 33, 1, 0, 0 };

static struct simnpu_driver_counters books(uint32_t device)
{
	struct simnpu_driver_counters counters;

	assert_int_equal(simnpu_driver_counters(device, &counters), 0);
	return counters;
}

static void *alloc(uint64_t size, uint64_t flag)
{
	void *ptr = NULL;

	assert_int_equal(halMemAlloc(&ptr, size, flag), 0);
	return ptr;
}

static void *create_and_map(struct drv_mem_handle **handle)
{
	void *range = NULL;

	assert_int_equal(halMemAddressReserve(&range, GIB, 0, NULL, 0), 0);
	assert_int_equal(halMemCreate(handle, 20 * MIB, &huge_on_3, 0), 0);
	assert_int_equal(halMemMap(range, 20 * MIB, 0, *handle, 0), 0);
	return range;
}

static void sizes_are_charged_in_whole_pages(void **state)
{
	static const struct {
		uint64_t flag, size, charged;
	} cases[] = {
		{ NORMAL_ON_3, 1, 4 * KIB },
		{ NORMAL_ON_3, 4 * KIB + 1, 8 * KIB },
		{ HUGE_ON_3, 2 * MIB, 2 * MIB },
		{ HUGE_ON_3, 2 * MIB + 1, 4 * MIB },
		{ NORMAL_ON_3 | 1ULL << 31, 5, GIB },
		{ NORMAL_ON_3 | 3 << 10, 100, 4 * KIB }, /* DVPP */
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		void *ptr = alloc(cases[i].size, cases[i].flag);

		assert_int_equal(books(3).module_live[33], cases[i].size);
		assert_int_equal(books(3).charged, cases[i].charged);
		assert_int_equal(books(3).free, 63 * GIB - cases[i].charged);
		assert_int_equal(halMemFree(ptr), 0);
		assert_int_equal(books(3).live, 0);
	}
}

static void both_pinned_spaces_are_real_host_memory(void **state)
{
	char *plain = alloc(5000, PINNED), *shared = alloc(300, PINNED | 6 << 10);

	(void)state;
	memset(plain, 1, 5000);
	memset(shared, 1, 300);
	assert_int_equal(books(SIMNPU_HOST).live, 5300);
	assert_int_equal(books(0).allocs, 0);
	assert_int_equal(halMemFree(plain), 0);
	assert_int_equal(halMemFree(shared), 0);
}

static void a_module_out_of_range_is_filed_as_unknown(void **state)
{
	void *ptr = alloc(64, NORMAL_ON_3 | 0xffULL << 56);

	(void)state;
	assert_int_equal(books(3).module_live[0], 64);
	assert_int_equal(halMemFree(ptr), 0);
}

static void bad_requests_are_refused(void **state)
{
	struct drv_mem_handle *handle;
	void *ptr;

	(void)state;
	assert_int_equal(halMemAlloc(&ptr, 0, NORMAL_ON_3), 3);
	assert_int_equal(halMemAlloc(&ptr, 1, NORMAL_ON_3 + 5), 2);
	assert_int_equal(halMemAlloc(&ptr, 1, NORMAL_ON_3 - 3 + SIMNPU_HOST), 2);
	assert_int_equal(halMemAlloc(&ptr, UINT64_MAX, HUGE_ON_3), 6);
	assert_int_equal(halMemFree(&ptr), 3);
	assert_int_equal(halMemCreate(&handle, MIB, &huge_on_3, 0), 3);
	assert_int_equal(halMemCreate(&handle, 2 * MIB, &huge_on_3, 1), 3);
	assert_int_equal(halMemRelease((void *)&ptr), 3);
}

static void a_device_fills_to_the_last_page(void **state)
{
	void *all = alloc(63 * GIB, HUGE_ON_3), *ptr;
	uint64_t failures = books(3).failures;

	(void)state;
	assert_int_equal(halMemAlloc(&ptr, 1, NORMAL_ON_3), 6);
	assert_int_equal(books(3).failures, failures + 1);
	assert_int_equal(halMemFree(all), 0);
}

static void freed_addresses_are_joined_and_reused_at_once(void **state)
{
	void *first = alloc(2 * MIB, HUGE_ON_3), *second = alloc(2 * MIB, HUGE_ON_3);
	void *third = alloc(2 * MIB, HUGE_ON_3);

	(void)state;
	assert_int_equal(halMemFree(second), 0);
	assert_int_equal(halMemFree(first), 0);
	assert_ptr_equal(alloc(4 * MIB, HUGE_ON_3), first);
	assert_int_equal(halMemFree(first), 0);
	assert_int_equal(halMemFree(third), 0);
}

static void a_released_handle_keeps_its_memory_until_unmapped(void **state)
{
	struct drv_mem_handle *handle, *next;
	void *range = create_and_map(&handle);

	(void)state;
	assert_int_equal(halMemRelease(handle), 0);
	assert_int_equal(halMemRelease(handle), 3);
	assert_int_equal(books(3).live, 20 * MIB);
	assert_int_equal(halMemUnmap(range), 0);
	assert_int_equal(books(3).live, 0);

	assert_int_equal(halMemCreate(&next, 2 * MIB, &huge_on_3, 0), 0);
	assert_ptr_equal(next, handle);
	assert_int_equal(halMemRelease(next), 0);
	assert_int_equal(halMemAddressFree(range), 0);
}

static void retain_gives_the_same_handle_and_needs_its_own_release(void **state)
{
	struct drv_mem_handle *handle, *again;
	void *range = create_and_map(&handle);

	(void)state;
	assert_int_equal(halMemRetainAllocationHandle(&again, range), 0);
	assert_ptr_equal(again, handle);
	assert_int_equal(halMemUnmap(range), 0);
	assert_int_equal(halMemRelease(handle), 0);
	assert_int_equal(books(3).live, 20 * MIB);
	assert_int_equal(halMemRelease(handle), 0);
	assert_int_equal(books(3).live, 0);
	assert_int_equal(halMemAddressFree(range), 0);
}

static void an_ordered_failure_happens_once_and_changes_nothing(void **state)
{
	struct drv_mem_handle *handle;
	void *range = create_and_map(&handle), *ptr = alloc(MIB, NORMAL_ON_3);

	(void)state;
	simnpu_fail(SIMNPU_FAULT_FREE, 1);
	simnpu_fail(SIMNPU_FAULT_UNMAP, 1);
	simnpu_fail(SIMNPU_FAULT_RELEASE, 1);
	assert_int_not_equal(halMemFree(ptr), 0);
	assert_int_not_equal(halMemUnmap(range), 0);
	assert_int_not_equal(halMemRelease(handle), 0);
	assert_int_equal(books(3).live, 21 * MIB);

	assert_int_equal(halMemFree(ptr), 0);
	assert_int_equal(halMemUnmap(range), 0);
	assert_int_equal(halMemRelease(handle), 0);
	assert_int_equal(books(3).live, 0);
	assert_int_equal(halMemAddressFree(range), 0);
}

static void info_needs_an_open_device_and_fills_the_whole_union(void **state)
{
	uint64_t words[34];

	(void)state;
	memset(words, 0xff, sizeof(words));
	assert_int_not_equal(halMemGetInfo(5, 2, (void *)words), 0);
	assert_int_equal(halDeviceOpen(5, NULL, NULL), 0);
	assert_int_equal(simnpu_hide(5, 12345), 0);
	assert_int_equal(halMemGetInfo(5, 2, (void *)words), 0);
	assert_int_equal(words[0] + words[2], 64 * GIB);
	assert_int_equal(words[1] + words[3], 63 * GIB - 12345);
	for (int i = 0; i < 6; i++)
		assert_int_not_equal(words[i], 0);
	assert_int_equal(words[32], 0);
	assert_int_equal(words[33], UINT64_MAX);
}

static void usage_lists_modules_largest_first(void **state)
{
	void *hccl = alloc(4 * MIB, 0x0300000000924406), *ge = alloc(6 * MIB, 0x2d00000000924406);
	struct mem_module_usage usage[128];
	size_t count;

	(void)state;
	assert_int_equal(halMemFree(hccl), 0);
	assert_int_equal(halGetMemUsageInfo(6, usage, 128, &count), 0);
	assert_int_equal(count, 2);
	assert_string_equal(usage[0].name, "GE");
	assert_int_equal(usage[0].current_bytes, 6 * MIB);
	assert_string_equal(usage[1].name, "HCCL");
	assert_int_equal(usage[1].current_bytes, 0);
	assert_int_equal(usage[1].peak_bytes, 4 * MIB);
	assert_int_equal(halMemFree(ge), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_are_charged_in_whole_pages),
		cmocka_unit_test(both_pinned_spaces_are_real_host_memory),
		cmocka_unit_test(a_module_out_of_range_is_filed_as_unknown),
		cmocka_unit_test(bad_requests_are_refused),
		cmocka_unit_test(a_device_fills_to_the_last_page),
		cmocka_unit_test(freed_addresses_are_joined_and_reused_at_once),
		cmocka_unit_test(a_released_handle_keeps_its_memory_until_unmapped),
		cmocka_unit_test(retain_gives_the_same_handle_and_needs_its_own_release),
		cmocka_unit_test(an_ordered_failure_happens_once_and_changes_nothing),
		cmocka_unit_test(info_needs_an_open_device_and_fills_the_whole_union),
		cmocka_unit_test(usage_lists_modules_largest_first),
	};

	clearenv();
	setenv("SIMNPU_HIDDEN", "1G", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
