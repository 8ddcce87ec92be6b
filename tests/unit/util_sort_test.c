#include "unit.h"

#include "util/buf.h"
#include "util/sort.h"

struct item {
	int64_t numbers[SORT_KEYS], origin;
	char ballast[40];
};

static struct sort_keys keys_of(const void *item, void *context)
{
	const int64_t *numbers = item;

	(void)context;
	return (struct sort_keys){ { key_falling(numbers[0]), key_rising(numbers[1]),
				     key_rising(numbers[2]) } };
}

static int compare(const void *left, const void *right)
{
	const int64_t *a = left, *b = right;

	if (a[0] != b[0])
		return COMPARE(b[0], a[0]);
	for (int i = 1; i < SORT_KEYS; i++)
		if (a[i] != b[i])
			return COMPARE(a[i], b[i]);
	return COMPARE(a[SORT_KEYS], b[SORT_KEYS]);
}

static void assert_agrees_with_qsort(size_t count, size_t item_bytes, int spread, uint64_t *seed)
{
	char *ours = xcalloc(count + 1, item_bytes), *theirs = xcalloc(count + 1, item_bytes);

	for (size_t i = 0; i < count; i++) {
		struct item item = { .origin = (int64_t)i, .ballast = { (char)i } };

		for (int key = 0; key < SORT_KEYS; key++)
			item.numbers[key] = (int64_t)random_next(seed) >>
					    (spread ? 64 - spread : random_below(seed, 64));
		memcpy(ours + i * item_bytes, &item, item_bytes);
	}
	memcpy(theirs, ours, count * item_bytes);
	sort_by_keys(ours, count, item_bytes, keys_of, NULL);
	qsort(theirs, count, item_bytes, compare);
	assert_memory_equal(ours, theirs, (count + 1) * item_bytes);
	free(ours);
	free(theirs);
}

TEST(small_and_large_items_come_out_as_from_qsort_and_ties_keep_their_order)
{
	static const size_t counts[] = { 0, 1, 2, 24, 25, 300, 10000 };
	static const int spreads[] = { 0, 1, 5, 20, 64 }; /* in bits; 0 is for a mix of all */
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
		for (size_t j = 0; j < ARRAY_LEN(spreads); j++) {
			assert_agrees_with_qsort(counts[i], sizeof(struct item), spreads[j], &seed);
			assert_agrees_with_qsort(counts[i], offsetof(struct item, ballast),
						 spreads[j], &seed);
		}
	}
}

TEST(texts_rank_as_strverscmp_has_them_however_late_they_differ)
{
	static const char *const parts[] = {
		"a", "B", ".py:", "9", "10", "1", "中", " ", "a/start/that/is/longer/than/the/keys/"
	};
	size_t starts[600], ranks[ARRAY_LEN(starts)];
	struct buf texts = { 0 };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		starts[i] = texts.len;
		for (int64_t left = random_below(&seed, 6); left; left--)
			buf_puts(&texts, parts[random_below(&seed, ARRAY_LEN(parts))]);
		buf_add(&texts, "", 1);
	}
	rank_texts(texts.data, ARRAY_LEN(starts), ranks);
	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		size_t before = 0;

		for (size_t j = 0; j < ARRAY_LEN(starts); j++)
			before += strverscmp(texts.data + starts[j], texts.data + starts[i]) < 0;
		assert_int_equal(ranks[i], before);
	}
	buf_free(&texts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			small_and_large_items_come_out_as_from_qsort_and_ties_keep_their_order),
		cmocka_unit_test(texts_rank_as_strverscmp_has_them_however_late_they_differ),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
