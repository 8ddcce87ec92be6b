#include "unit.h"

#include "hook/ascend/decode.h"

/* Recorded from the vendor's runtime: the APP module on device 3, and pinned memory. */
#define HUGE_ON_3 UINT64_C(0x2100000000924403)
#define NORMAL_ON_3 UINT64_C(0x2100000000904403)
#define PINNED UINT64_C(0x2100000000900800)

#define IN_SPACE(space) ((NORMAL_ON_3 & ~UINT64_C(0x3c00)) | (space) << 10)
#define OF_MODULE(module) (NORMAL_ON_3 << 8 >> 8 | (uint64_t)(module) << 56)
#define NPU(index) device_id(DEVICE_KIND_NPU, index)

static bool on_a_host(void)
{
	return false;
}

static bool on_the_device(void)
{
	return true;
}

static struct wire_event decoded(uint64_t flag)
{
	struct wire_event event = { 0 };

	assert_true(ascend_decode_flag(flag, on_a_host, &event));
	return event;
}

TEST(the_recorded_flags_give_device_module_and_pages)
{
	struct wire_event event = decoded(HUGE_ON_3);

	assert_int_equal(event.source, SOURCE_DRIVER);
	assert_int_equal(event.device, NPU(3));
	assert_int_equal(event.module, 33);
	assert_int_equal(event.space, SPACE_DEVICE);
	assert_int_equal(event.pages, PAGES_HUGE);
	assert_int_equal(event.flags, ALLOC_POOLABLE);
	assert_int_equal(decoded(NORMAL_ON_3).pages, PAGES_NORMAL);
	assert_int_equal(decoded(NORMAL_ON_3 | UINT64_C(1) << 31).pages, PAGES_GIANT);
	assert_int_equal(decoded(NORMAL_ON_3 | 0x3ff).device, NPU(1023));
}

TEST(both_kinds_of_pinned_memory_are_on_the_host_and_in_no_pool)
{
	const uint64_t flags[] = { PINNED, IN_SPACE(6) };

	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		struct wire_event event = decoded(flags[i]);

		assert_int_equal(event.source, SOURCE_PINNED);
		assert_int_equal(event.device, DEVICE_HOST);
		assert_int_equal(event.space, i ? SPACE_HOST_UNIFIED : SPACE_HOST);
		assert_int_equal(event.flags, 0);
	}
}

TEST(only_spaces_with_memory_behind_them_count)
{
	struct wire_event event;

	assert_int_equal(decoded(IN_SPACE(0)).space, SPACE_MANAGED);
	assert_int_equal(decoded(IN_SPACE(3)).space, SPACE_MEDIA);
	assert_int_equal(decoded(IN_SPACE(3)).device, NPU(3));
	assert_false(ascend_decode_flag(IN_SPACE(4), on_a_host, &event));
	assert_false(ascend_decode_flag(IN_SPACE(5), on_a_host, &event));
	assert_false(ascend_decode_flag(IN_SPACE(15), on_a_host, &event));
}

TEST(space_0_is_managed_memory_unless_there_is_no_host)
{
	struct wire_event event = decoded(IN_SPACE(0));

	assert_int_equal(event.source, SOURCE_MANAGED);
	assert_int_equal(decoded(IN_SPACE(7)).source, SOURCE_MANAGED);
	assert_true(ascend_decode_flag(IN_SPACE(0), on_the_device, &event));
	assert_int_equal(event.source, SOURCE_DRIVER);
	assert_int_equal(event.device, NPU(3));
}

TEST(only_the_hosts_own_memory_counts_as_registered)
{
	assert_true(ascend_registers_host_memory(3 | 1 << 28));
	assert_true(ascend_registers_host_memory(0));
	assert_false(ascend_registers_host_memory(2));
	assert_false(ascend_registers_host_memory(6));
}

TEST(only_the_app_module_is_poolable_and_one_out_of_range_is_unknown)
{
	assert_int_equal(decoded(OF_MODULE(3)).flags, 0);
	assert_int_equal(decoded(OF_MODULE(76)).module, 76);
	assert_int_equal(decoded(OF_MODULE(77)).module, 0);
}

TEST(a_handle_lies_on_the_side_that_its_properties_name)
{
	struct wire_event event;

	assert_true(ascend_decode_prop(&(struct drv_mem_prop){ 1, 5, 33, 1 }, &event));
	assert_int_equal(event.device, NPU(5));
	assert_int_equal(event.pages, PAGES_HUGE);
	assert_int_equal(event.flags, ALLOC_HANDLE | ALLOC_POOLABLE);
	/* On side 2 the id is a NUMA node. */
	assert_true(ascend_decode_prop(&(struct drv_mem_prop){ 2, 5, 256 + 33, 9 }, &event));
	assert_int_equal(event.device, DEVICE_HOST);
	assert_int_equal(event.source, SOURCE_PINNED);
	assert_int_equal(event.module, 0);
	assert_int_equal(event.pages, PAGES_UNKNOWN);
	assert_false(ascend_decode_prop(&(struct drv_mem_prop){ 1, 1024 }, &event));
	assert_false(ascend_decode_prop(NULL, &event));
}

TEST(a_user_id_is_a_position_among_the_visible_devices)
{
	assert_int_equal(ascend_visible_device(NULL, 2), 2);
	assert_int_equal(ascend_visible_device(NULL, 0xffffffff), -1);
	assert_int_equal(ascend_visible_device("4,5", 0), 4);
	assert_int_equal(ascend_visible_device("4,15", 1), 15);
	assert_int_equal(ascend_visible_device("4,5", 2), -1);
	assert_int_equal(ascend_visible_device("4,x,6", 2), -1);
	assert_int_equal(ascend_visible_device("4294967300", 0), -1);
	assert_int_equal(ascend_visible_device("", 0), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_recorded_flags_give_device_module_and_pages),
		cmocka_unit_test(both_kinds_of_pinned_memory_are_on_the_host_and_in_no_pool),
		cmocka_unit_test(only_spaces_with_memory_behind_them_count),
		cmocka_unit_test(space_0_is_managed_memory_unless_there_is_no_host),
		cmocka_unit_test(only_the_hosts_own_memory_counts_as_registered),
		cmocka_unit_test(only_the_app_module_is_poolable_and_one_out_of_range_is_unknown),
		cmocka_unit_test(a_handle_lies_on_the_side_that_its_properties_name),
		cmocka_unit_test(a_user_id_is_a_position_among_the_visible_devices),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
