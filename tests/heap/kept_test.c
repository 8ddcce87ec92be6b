#include "../unit/unit.h"

#include "hook/heap/kept.h"

static const void *block_at(uint64_t index, uint64_t stride)
{
	return (const void *)(uintptr_t)(0x7f0000000000 + index * stride);
}

TEST(knows_its_own_blocks_and_no_others)
{
	for (uint64_t i = 0; i < 200000; i += 2)
		kept_add(block_at(i, 4112));
	for (uint64_t i = 0; i < 200000; i++) {
		assert_true(i % 2 || kept_may_have(block_at(i, 4112)));
		assert_int_equal(kept_remove(block_at(i, 4112)), i % 2 == 0);
	}
	for (uint64_t i = 0; i < 200000; i++)
		assert_false(kept_may_have(block_at(i, 4112)));
}

TEST(forgets_none_of_many_that_share_a_counter)
{
	for (uint64_t i = 0; i < 1000; i++)
		kept_add(block_at(i, UINT64_C(1) << 30));
	for (uint64_t i = 0; i < 1000; i++)
		assert_true(kept_may_have(block_at(i, UINT64_C(1) << 30)) &&
			    kept_remove(block_at(i, UINT64_C(1) << 30)));
}

TEST(forgets_none_when_it_is_full)
{
	for (uint64_t i = 0; i < 2500000; i++)
		kept_add(block_at(i, 65552));
	for (uint64_t i = 0; i < 2500000; i++)
		if (!kept_may_have(block_at(i, 65552)) || !kept_remove(block_at(i, 65552)))
			fail();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(knows_its_own_blocks_and_no_others),
		cmocka_unit_test(forgets_none_of_many_that_share_a_counter),
		cmocka_unit_test(forgets_none_when_it_is_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
