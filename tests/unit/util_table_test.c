#include "unit.h"

#include "util/table.h"

struct item {
	uint64_t key, value;
};

static size_t count_by_walking(const struct table *table)
{
	size_t count = 0;

	for (const struct item *item = NULL; (item = table_next(table, item));)
		count++;
	return count;
}

TEST(an_item_is_added_once_and_starts_as_zero)
{
	struct table table = TABLE_OF(struct item);
	struct item *item;
	bool added;

	assert_null(table_find(&table, 7));
	item = table_add(&table, 7, &added);
	assert_true(added);
	item->value = 99;
	item = table_add(&table, 7, &added);
	assert_false(added);
	assert_int_equal(item->value, 99);
	table_remove(&table, item);
	item = table_add(&table, 7, NULL);
	assert_int_equal(item->value, 0);
	assert_null(table_find(&table, 0));
	table_clear(&table);
}

TEST(random_changes_agree_with_a_plain_array)
{
	struct table table = TABLE_OF(struct item);
	uint64_t values[3000] = { 0 }, seed = 1;
	size_t count = 0;

	for (uint64_t round = 1; round < 200000; round++) {
		uint64_t index = random_below(&seed, ARRAY_LEN(values)), key = (index + 1) << 21;
		struct item *item = table_find(&table, key);

		assert_int_equal(item ? item->value : 0, values[index]);
		if (item)
			table_remove(&table, item);
		else
			((struct item *)table_add(&table, key, NULL))->value = round;
		values[index] = item ? 0 : round;
		count += item ? -1 : 1;
	}
	assert_int_equal(table.count, count);
	assert_int_equal(count_by_walking(&table), count);
	table_clear(&table);
}

TEST(a_table_shrinks_as_it_empties_and_keeps_the_rest)
{
	struct table table = TABLE_OF(struct item);

	for (uint64_t key = 1; key <= 100000; key++)
		table_add(&table, key, NULL);
	for (uint64_t key = 11; key <= 100000; key++)
		table_remove(&table, table_find(&table, key));
	assert_in_range(table.slot_count, 10, 4096);
	assert_int_equal(count_by_walking(&table), 10);
	for (uint64_t key = 1; key <= 10; key++)
		assert_non_null(table_find(&table, key));
	table_clear(&table);
	assert_null(table_find(&table, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_item_is_added_once_and_starts_as_zero),
		cmocka_unit_test(random_changes_agree_with_a_plain_array),
		cmocka_unit_test(a_table_shrinks_as_it_empties_and_keeps_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
