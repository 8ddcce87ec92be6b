/* Pairing two sequences, and two steps of a job. */
#include "acts.h"

#include "analysis/diff_steps.h"

#define SHORT 40
#define LONG 200000

/* Checks that the pairs are equal and in order, and counts them. */
static size_t count_pairs(const uint64_t *a, uint32_t a_count, const uint64_t *b, uint32_t b_count)
{
	uint32_t *partners = xcalloc(a_count + 1, sizeof(*partners)), next = 0;
	size_t count = 0;

	memset(partners, 0xff, a_count * sizeof(*partners));
	align((struct run_of_keys){ a, 0, a_count }, (struct run_of_keys){ b, 0, b_count },
	      partners);
	for (uint32_t i = 0; i < a_count; i++) {
		if (partners[i] == UNPAIRED)
			continue;
		assert_true(partners[i] >= next && partners[i] < b_count && a[i] == b[partners[i]]);
		next = partners[i] + 1;
		count++;
	}
	free(partners);
	return count;
}

TEST(the_pairing_is_as_long_as_the_textbooks)
{
	for (uint64_t round = 1, seed = 1; round <= 2000; round++) {
		uint32_t a_count = random_below(&seed, SHORT), b_count = random_below(&seed, SHORT);
		unsigned longest[SHORT + 1][SHORT + 1] = { 0 };
		uint64_t a[SHORT], b[SHORT];

		for (int i = 0; i < SHORT; i++) {
			a[i] = 1 + random_below(&seed, 2 + round % 7);
			b[i] = 1 + random_below(&seed, 2 + round % 5);
		}
		for (uint32_t i = 0; i < a_count; i++)
			for (uint32_t j = 0; j < b_count; j++)
				longest[i + 1][j + 1] =
					a[i] == b[j] ? longest[i][j] + 1
						     : MAX(longest[i][j + 1], longest[i + 1][j]);
		assert_int_equal(count_pairs(a, a_count, b, b_count), longest[a_count][b_count]);
	}
}

TEST(thousands_of_edits_in_a_long_sequence_are_all_found)
{
	static uint64_t a[LONG], b[LONG];
	uint32_t kept = 0;
	uint64_t seed = 1;

	for (int i = 0; i < LONG; i++) {
		a[i] = 1 + random_below(&seed, 50);
		if (random_below(&seed, 40))
			b[kept++] = a[i];
	}
	assert_true(LONG - kept > 4 * ALIGN_EXACT_EDITS);
	assert_in_range(count_pairs(a, LONG, b, kept), kept - kept / 1000, kept);
}

static struct step_diff diff;

static void compare(uint32_t first, uint32_t second)
{
	diff.sides[DIFF_BEFORE] =
		(struct step_side){ job.model, sequence_of_step(job.model, first, ANY_RANK, 0) };
	diff.sides[DIFF_AFTER] =
		(struct step_side){ job.model, sequence_of_step(job.model, second, ANY_RANK, 0) };
	step_diff_find(&diff);
}

static uint32_t line_in(const char *function)
{
	uint32_t frames[] = { job_python_frame("/srv/train.py", function, 1), 0 };

	return job_stack((struct stack){ job_trace(frames) });
}

TEST(a_new_call_is_told_from_its_neighbour_of_the_same_name)
{
	uint32_t usual = line_in("forward"), extra = line_in("log");

	for (uint32_t step = 1; step <= 2; step++) {
		mark_step(step);
		if (step == 2)
			make(extra, 3, 5 * MIB, 0);
		make(usual, 1, MIB, 0);
		make(usual, 2, step * 8 * MIB, 1);
		drop(1);
		drop(2);
	}
	join_late();
	compare(1, 2);
	assert_int_equal(diff.pairs.count, 3);
	assert_int_equal(diff.differing, 2);
	assert_int_equal(diff.pairs.items[0].at[DIFF_BEFORE], UNPAIRED);
	assert_int_equal(pair_change(diff.pairs.items[0].allocated), 5 * MIB);
	assert_int_equal(pair_change(diff.pairs.items[2].allocated), 8 * MIB);
	assert_int_equal(pair_change(diff.pairs.items[2].level), 5 * MIB);
	for (int side = 0; side < DIFF_SIDES; side++)
		assert_int_equal(diff.sides[side].peak, side ? 22 * MIB : 9 * MIB);
}

TEST(code_that_has_moved_is_paired_by_its_operators)
{
	for (uint32_t step = 1; step <= 2; step++) {
		uint32_t stack = line_in(step == 1 ? "old" : "new");

		mark_step(step);
		make(stack, 1, MIB, 0);
		use(stack, 1);
		drop(1);
	}
	compare(1, 2);
	assert_int_equal(step_diff_paired(&diff), 2);
	assert_int_equal(diff.differing, 0);
}

TEST(a_job_with_no_operators_is_compared_by_its_kernels)
{
	for (uint32_t step = 1; step <= 2; step++) {
		mark_step(step);
		job_event(RECORD_KERNEL_LAUNCH, (struct event){ .aux = named("Cast") });
		allocate((int)step, step * MIB);
		job_event(RECORD_KERNEL_LAUNCH, (struct event){ .aux = named("MatMul") });
	}
	compare(1, 2);
	assert_int_equal(diff.differing, 1);
	assert_int_equal(pair_change(diff.pairs.items[1].allocated), MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_pairing_is_as_long_as_the_textbooks),
		cmocka_unit_test(thousands_of_edits_in_a_long_sequence_are_all_found),
		job_test(a_new_call_is_told_from_its_neighbour_of_the_same_name),
		job_test(code_that_has_moved_is_paired_by_its_operators),
		job_test(a_job_with_no_operators_is_compared_by_its_kernels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
