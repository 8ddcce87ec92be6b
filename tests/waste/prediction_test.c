/* Predictions against what they predict: random programs are rewritten as advised, and run again.
 */
#include "acts.h"

#define PROGRAMS 80
#define OPERATORS 120
#define SITES 5
#define MOST_INPUTS 2
#define IDLE_GAP 10 /* as the manual has it */
#define NEVER (-1)

/* Operator i makes tensor i. */
struct tensor {
	int site;
	int64_t bytes;
	int inputs[MOST_INPUTS]; /* or NEVER */
	int freed_after;
	bool is_read_by[OPERATORS];
	int use_before[OPERATORS], use_after[OPERATORS]; /* each operator, or by it; or NEVER */
};

static struct tensor tensors[OPERATORS];

/* A site runs one operator, so the even ones make their tensors from nothing. */
static bool is_blank(int tensor)
{
	return tensors[tensor].inputs[0] == NEVER;
}

static void find_uses(struct tensor *tensor)
{
	for (int at = 0, use = NEVER; at < OPERATORS; at++)
		use = tensor->use_before[at] = tensor->is_read_by[at] ? at : use;
	for (int at = OPERATORS, use = NEVER; at-- > 0;)
		use = tensor->use_after[at] = tensor->is_read_by[at] ? at : use;
}

static void invent(uint64_t seed)
{
	memset(tensors, 0, sizeof(tensors));
	for (int i = 0; i < OPERATORS; i++) {
		struct tensor *tensor = &tensors[i];
		int span = (int)random_below(&seed, random_below(&seed, 3) ? 6 : 60);

		tensor->site = i ? (int)random_below(&seed, SITES) : 0;
		tensor->bytes = (1 + random_below(&seed, 64)) * MIB;
		tensor->freed_after = i ? MIN(i + span, OPERATORS - 1) : OPERATORS - 1;
		for (int n = 0; n < MOST_INPUTS; n++) {
			int input = (int)random_below(&seed, i);

			while (input && tensors[input].freed_after < i)
				input = (int)random_below(&seed, i);
			tensor->inputs[n] = tensor->site % 2 ? input : NEVER;
			tensors[input].is_read_by[i] |= tensor->site % 2;
		}
	}
	for (int i = 0; i < OPERATORS; i++)
		find_uses(&tensors[i]);
}

static bool is_there(int tensor, int at, unsigned mended)
{
	int before = tensors[tensor].use_before[at], after = tensors[tensor].use_after[at];

	if (at < tensor || at > tensors[tensor].freed_after)
		return false;
	if (before == NEVER && after == NEVER)
		return !(mended & 1u << WASTE_UNUSED);
	if (after == NEVER)
		return !(mended & 1u << WASTE_LATE);
	if (before == NEVER && is_blank(tensor))
		return !(mended & 1u << WASTE_EARLY);
	return at == tensor || !(mended & 1u << WASTE_IDLE) ||
	       after - MAX(before, tensor) - 1 < IDLE_GAP;
}

/* site is NEVER for all. */
static int64_t peak_of_rewritten(int site, unsigned mended)
{
	int64_t peak = 0;

	for (int at = 0; at < OPERATORS; at++) {
		int64_t level = 0;

		for (int i = 0; i <= at; i++)
			if (is_there(i, at, site == NEVER || tensors[i].site == site ? mended : 0))
				level += tensors[i].bytes;
		peak = MAX(peak, level);
	}
	return peak;
}

static void act(const uint32_t stacks[SITES], uint64_t seed, bool with_keyframes)
{
	watch(WATCH_ON);
	for (int i = 0; i < OPERATORS; i++) {
		job.stack = stacks[tensors[i].site];
		begin_op(is_blank(i) ? "aten::zeros" : "aten::add");
		for (int n = 0; n < MOST_INPUTS && !is_blank(i); n++)
			touch(tensors[i].inputs[n] + 1, ACCESS_READ);
		allocate(i + 1, tensors[i].bytes);
		if (with_keyframes && !random_below(&seed, 30))
			join_late();
		touch(i + 1, ACCESS_WRITE);
		end_op();
		for (int old = 0; old <= i; old++)
			if (tensors[old].freed_after == i)
				drop(old + 1);
	}
}

static void check_programs(bool with_keyframes)
{
	int savings = 0, moved_peaks = 0;

	for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
		uint32_t stacks[SITES];
		int64_t peak;

		job_restart();
		for (int site = 0; site < SITES; site++)
			stacks[site] = job_line(site + 1);
		invent(seed);
		act(stacks, seed, with_keyframes);
		peak = peak_of_rewritten(NEVER, 0);
		assert_int_equal(job_device()->peak, peak);
		assert_int_equal(judge()->devices.items[0].peak, peak);
		for (int site = 0; site < SITES; site++) {
			struct waste waste = waste_at(stacks[site]);

			for (int kind = 0; kind < WASTE_KIND_COUNT; kind++) {
				assert_int_equal(waste.savings[kind],
						 peak - peak_of_rewritten(site, 1u << kind));
				savings += waste.savings[kind] > 0;
				moved_peaks += waste.savings[kind] > 0 &&
					       waste.savings[kind] < waste.counts[kind].largest;
			}
			/* Rests too slight for a verdict can add a little, once others are gone. */
			assert_in_range(waste.saving, 0,
					peak - peak_of_rewritten(site, waste.kinds));
		}
		assert_in_range(judge()->devices.items[0].saving, judge()->all.items[0].saving,
				peak - peak_of_rewritten(NEVER, mend_kinds(MEND_ALL)));
	}
	assert_true(savings > PROGRAMS * 3 && moved_peaks > PROGRAMS);
}

TEST(the_peak_falls_by_exactly_what_is_predicted)
{
	check_programs(false);
}

TEST(a_viewer_that_joins_in_mid_operator_predicts_the_same)
{
	check_programs(true);
}

TEST(a_long_descent_loses_no_crest)
{
	enum {
		STAIRS = 3 * MAX_CRESTS
	};
	uint32_t kept = job_line(1), stairs = job_line(2), late = job_line(3);

	watch(WATCH_ON);
	make(late, 1, 64 * MIB, 0);
	use(late, 1);
	for (int i = 0; i < STAIRS; i++)
		make(stairs, 10 + i, MIB, 0);
	drop(1);
	make(kept, 2, 40 * MIB, 0);
	for (int i = 0; i < STAIRS; i++) {
		use(stairs, 10 + i);
		drop(10 + i);
	}
	assert_true(job.model->operators->devices.items[0].skyline.crests.count <= MAX_CRESTS);
	assert_int_equal(waste_at(late).saving, 24 * MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(the_peak_falls_by_exactly_what_is_predicted),
		job_test(a_viewer_that_joins_in_mid_operator_predicts_the_same),
		job_test(a_long_descent_loses_no_crest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
