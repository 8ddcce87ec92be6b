#include "unit.h"

#include "util/intern.h"

TEST(keys_are_numbered_in_the_order_that_they_are_first_seen)
{
	struct intern intern = { 0 };
	uint32_t id;
	bool added;

	assert_false(intern_find(&intern, "ab", 2, &id));
	assert_int_equal(intern_add(&intern, "", 0, NULL), 0);
	assert_int_equal(intern_add(&intern, "ab", 2, NULL), 1);
	assert_int_equal(intern_add(&intern, "ab\0", 3, &added), 2);
	assert_true(added);
	assert_int_equal(intern_add(&intern, "abc", 2, &added), 1);
	assert_false(added);
	assert_true(intern_find(&intern, "", 0, &id));
	assert_int_equal(id, 0);
	intern_free(&intern);
}

TEST(numbers_survive_growth)
{
	struct intern intern = { 0 };

	for (int pass = 0; pass < 2; pass++)
		for (uint64_t key = 0; key < 50000; key++)
			assert_int_equal(intern_add(&intern, &key, sizeof(key), NULL), key);
	intern_free(&intern);
}

TEST(keys_with_one_hash_stay_apart)
{
	/* Two words hash as f(g(first) ^ second), and g is the hash's first two rounds. */
	uint64_t keys[2][2] = { { 1 }, { 2 } };
	struct intern intern = { 0 };

	for (int i = 0; i < 2; i++) {
		uint64_t word = sizeof(keys[i]) + 1;

		for (int round = 0; round < 2; round++) {
			word ^= round ? keys[i][0] : 0;
			word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
			word ^= word >> 32;
		}
		keys[i][1] = word;
	}
	assert_int_equal(hash_bytes(keys[0], 16), hash_bytes(keys[1], 16));
	for (int i = 0; i < 4; i++)
		assert_int_equal(intern_add(&intern, keys[i % 2], 16, NULL), i % 2);
	intern_free(&intern);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_numbered_in_the_order_that_they_are_first_seen),
		cmocka_unit_test(numbers_survive_growth),
		cmocka_unit_test(keys_with_one_hash_stay_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
