/* Two instants compared, and the same code found in two runs. */
#include "../unit/job.h"

#include "analysis/diff.h"

struct line {
	const char *file, *function;
	uint32_t number;
	const char *text;
	int64_t mib;
	const char *native;
};

static struct model *earlier;
static struct moment moments[DIFF_SIDES];
static struct diff diff;

static int teardown(void **state)
{
	model_free(earlier);
	earlier = NULL;
	moment_free(&moments[DIFF_BEFORE]);
	moment_free(&moments[DIFF_AFTER]);
	diff_free(&diff);
	return job_teardown(state);
}

/* The list ends with a line that has no file. */
static void allocate(const struct line *lines)
{
	for (const struct line *line = lines; line->file; line++) {
		uint32_t python[] = { job_python_frame(line->file, line->function, line->number),
				      0 };
		uint32_t native[] = {
			line->native ? job_native_frame("/lib/libtorch.so", line->native) : 0, 0
		};
		struct record text = { RECORD_SOURCE_LINE };
		uint64_t addr = (job.time_ns + 1) << 20;

		text.source_line.file = defs_frame(&job.model->defs, python[0])->file;
		text.source_line.line = line->number;
		if (line->text) {
			text.source_line.text = job_string(line->text);
			job_record(text);
		}
		job.stack = job_stack((struct stack){ job_trace(python), job_trace(native) });
		job_block(SOURCE_PTA, addr, MAX(line->mib, 1) * MIB);
		if (!line->mib)
			job_block_free(SOURCE_PTA, addr);
	}
}

static void compare(const struct model *before)
{
	moment_take_now(&moments[DIFF_AFTER], job.model);
	diff_find(&diff,
		  (struct diff_side[]){ { before, &moments[DIFF_BEFORE] },
					{ job.model, &moments[DIFF_AFTER] } },
		  (struct scope){ ANY_DEVICE });
}

static void compare_runs(const struct line *before, const struct line *after, uint16_t device)
{
	job_restart();
	allocate(before);
	model_free(earlier);
	earlier = job.model;
	job.model = NULL;
	moment_take_now(&moments[DIFF_BEFORE], earlier);
	job_restart();
	job_line(1); /* so that no id is the same */
	job.device = device;
	allocate(after);
	compare(earlier);
}

static void assert_site(size_t index, int64_t before_mib, int64_t after_mib)
{
	assert_true(index < diff.sites.count);
	assert_int_equal(diff.sites.items[index].sides[DIFF_BEFORE].amount.bytes, before_mib * MIB);
	assert_int_equal(diff.sites.items[index].sides[DIFF_AFTER].amount.bytes, after_mib * MIB);
}

TEST(two_instants_differ_by_site_pool_and_operator)
{
	const char *cat = "at::_ops::cat::call(c10::IListRef<at::Tensor> const&, long)";

	allocate((struct line[]){ { "/a/t.py", "main", 5, "w = load()", 100 },
				  { "/a/t.py", "main", 9, "kv = grow(kv)", 3, cat },
				  { 0 } });
	moment_take_now(&moments[DIFF_BEFORE], job.model);
	allocate((struct line[]){ { "/a/t.py", "main", 9, "kv = grow(kv)", 4, cat },
				  { "/a/t.py", "main", 10, "kv = grow(kv)", 2, cat },
				  { 0 } });
	job.stack = 0;
	job_malloc(MODULE_HCCL, 0x1000, 200 * MIB);
	compare(job.model);
	assert_int_equal(diff.sites.count, 3);
	assert_site(0, 0, 200);
	assert_site(1, 3, 7);
	assert_site(2, 0, 2);
	assert_int_equal(diff.pools.all.count, 2);
	assert_string_equal(diff.pools.all.items[0].name, "HCCL");
	assert_int_equal(diff.pools.all.items[1].bytes[DIFF_BEFORE], 103 * MIB);
	assert_int_equal(diff.pools.all.items[1].bytes[DIFF_AFTER], 109 * MIB);
	assert_string_equal(diff.operators.all.items[0].name, "aten::cat");
	assert_int_equal(diff_sum_change(&diff.operators.all.items[0]), 6 * MIB);
}

TEST(code_is_found_again_whatever_its_path_name_line_and_card)
{
	const struct line before[] = {
		{ "/old/train.py", "main", 10, "a = f()", 10 },
		{ "/old/train.py", "main", 11, "keep(f())", 20 },
		{ "/old/train.py", "main", 12, "keep(f())", 30 },
		{ "/old/train.py", "main", 13, "b = zeros(8)", 40 },
		{ "/old/util_v1.py", "helper", 3, "return g()", 50 },
		{ "/py3.10/site-packages/lib.py", "run", 700, NULL, 60 },
		{ 0 },
	}, after[] = {
		{ "/py3.12/site-packages/lib.py", "run", 731, NULL, 61 },
		{ "/new/util_v2.py", "helper", 400, "return g()", 52 },
		{ "/new/train.py", "main", 11, "b = zeros(16)", 0 },
		{ "/new/train.py", "main", 12, "keep(f())", 25 },
		{ "/new/train.py", "main", 13, "keep(f())", 34 },
		{ "/new/train.py", "main", 14, "b = zeros(9)", 43 },
		{ "/new/train.py", "main", 30, "a = f()", 16 },
		{ 0 },
	};

	compare_runs(before, after, NPU1);
	assert_int_equal(diff.sites.count, 6);
	for (int i = 0; i < 6; i++)
		assert_site(i, (i + 1) * 10, (i + 1) * 10 + 6 - i);
	assert_int_equal(diff.pools.all.count, 1);
}

TEST(different_code_is_not_taken_for_the_same)
{
	const struct line before[] = {
		{ "/a/utils.py", "make", 10, "return f()", 10 },
		{ "/b/utils.py", "make", 20, "return f()", 20 },
		{ "/a/train.py", "old_way", 5, "x = f()", 300 },
		{ "/a/train.py", "main", 5, "y = g()", 100 },
		{ 0 },
	}, after[] = {
		{ "/a/utils.py", "make", 25, "return f()", 10 },
		{ "/b/utils.py", "make", 20, "return f()", 20 },
		{ "/a/train.py", "new_way", 5, "x = f()", 400 },
		{ "/a/train.py", "main", 900, "z = h()", 200 },
		{ 0 },
	};

	compare_runs(before, after, NPU0);
	assert_int_equal(diff.sites.count, 4);
	assert_site(0, 0, 400);
	assert_site(1, 300, 0);
	assert_site(2, 0, 200);
	assert_site(3, 100, 0);
	assert_int_equal(diff_named_side(&diff.sites.items[1]), DIFF_BEFORE);
}

#define EDITED_LINES 30

/* Lines of a few texts, so that many are alike, are shifted by insertions of what never allocates.
 */
TEST(over_seeded_edits_only_the_line_that_grew_differs)
{
	static const char *const texts[] = { "x = f(x)", "keep(x)", "y = g()", NULL };

	for (uint64_t run = 0; run < 50; run++) {
		struct line before[EDITED_LINES + 1] = { 0 }, after[EDITED_LINES + 1] = { 0 };
		uint64_t seed = run;
		int64_t grown = random_below(&seed, EDITED_LINES), shift = 0;

		for (int i = 0; i < EDITED_LINES; i++) {
			before[i] =
				(struct line){ "/old/net.py", i % 3 ? "forward" : "build", 10 + i,
					       texts[random_below(&seed, ARRAY_LEN(texts))],
					       random_below(&seed, 4) ? 1 + i : 0 };
			after[i] = before[i];
			after[i].file = "/srv/new/net.py";
			after[i].number += shift += random_below(&seed, 4);
		}
		after[grown].mib += 7;
		compare_runs(before, after, NPU0);
		assert_int_equal(diff.sites.count, 1);
		assert_site(0, before[grown].mib, before[grown].mib + 7);
	}
}

#define diff_test(name) cmocka_unit_test_setup_teardown(name, job_setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		diff_test(two_instants_differ_by_site_pool_and_operator),
		diff_test(code_is_found_again_whatever_its_path_name_line_and_card),
		diff_test(different_code_is_not_taken_for_the_same),
		diff_test(over_seeded_edits_only_the_line_that_grew_differs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
