/* Leaks and healthy jobs of many kinds, each over seeded variations. SEEDS sets how many. */
#include "loop.h"

#include <stdio.h>

#define DEFAULT_SEEDS 16
#define STACKS 12

/* What the seed chose for the site of interest. */
static struct {
	int64_t size;
	int period, onset, limit, left;
	uint32_t stacks[STACKS];
	int64_t leaked; /* since the onset */
} plan;

static uint32_t python_stack(const char *file, const char *function)
{
	uint32_t frames[] = { job_python_frame(file, function, 7),
			      job_python_frame("/srv/infer.py", "serve", SUSPECT_LINE), 0 };

	return job_stack((struct stack){ .python = job_trace(frames) });
}

static void draw(uint64_t seed)
{
	loop_draw(seed);
	plan = (__typeof__(plan)){ .size = loop_between(32, 64) * KIB << loop_between(0, 9) };
	plan.period = (int)loop_between(2, 4);
	plan.onset = loop.rounds * (int)loop_between(10, 55) / 100;
	plan.limit = loop.rounds * (int)loop_between(5, 70) / 100;
	for (int i = 0; i < STACKS; i++) {
		uint32_t native[] = { job_native_frame("/lib/libtorch.so", "at::empty"), 0 };

		plan.stacks[i] = job_stack((struct stack){
			defs_stack(&job.model->defs, loop.suspect).python, job_trace(native) });
	}
}

static void keep(int64_t size)
{
	loop_keep(&loop.pile, loop.suspect, size);
}

static int64_t any_size(void)
{
	return plan.size * loop_between(25, 175) / 100;
}

static void leak(int64_t size)
{
	keep(size);
	plan.leaked += size;
}

/* As torch.cat() does. */
static void regrow(uint32_t stack, int64_t more)
{
	loop_keep(&loop.pile, stack,
		  more + (loop.pile.blocks.count ? loop.pile.blocks.items->size : 0));
	if (loop.pile.blocks.count > 1)
		loop_drop(&loop.pile, 0);
}

static void one_block_a_round(void)
{
	leak(plan.size);
}

static void blocks_of_any_size(void)
{
	leak(any_size());
}

static void every_few_rounds(void)
{
	if (loop.round % plan.period == 0)
		leak(plan.size);
}

static void in_most_rounds(void)
{
	if (loop_between(0, 4))
		leak(plan.size);
}

static void from_the_middle_on(void)
{
	if (loop.round >= plan.onset)
		leak(plan.size);
	else
		plan.left++;
}

static void among_larger_temporaries(void)
{
	for (int i = 0; i < 5; i++)
		loop_keep(&loop.other_pile, loop.suspect, loop_between(1, 60) * MIB);
	leak(plan.size);
	loop_drop_all(&loop.other_pile);
}

static void on_top_of_a_large_start(void)
{
	for (int i = 0; i < 50 && !loop.round; i++)
		keep(20 * MIB);
	leak(plan.size);
}

static void over_many_native_stacks(void)
{
	loop_keep(&loop.pile, plan.stacks[loop_between(0, STACKS - 1)], plan.size);
	plan.leaked += plan.size;
}

static void behind_a_queue(void)
{
	loop_keep(&loop.other_pile, loop.suspect, plan.size);
	if (loop.other_pile.blocks.count > (size_t)plan.period)
		loop_drop(&loop.other_pile, 0);
	leak(plan.size);
}

static void one_tensor_that_is_appended_to(void)
{
	loop.marks_steps |= loop.round_ns * loop.rounds < 100 * SECOND;
	regrow(loop.suspect, 64 * KIB);
	plan.leaked += 64 * KIB;
}

static void warm_up(void)
{
	for (int i = 0; i < 20 && loop.round <= plan.period; i++)
		keep(any_size());
}

static void optimizer_state(void)
{
	for (int i = 0; i < 100 && loop.round == 1; i++)
		keep(any_size());
}

static void cache_that_fills(void)
{
	if (loop.round < plan.limit)
		keep(any_size());
}

static void cache_that_evicts(void)
{
	loop_keep(&loop.pile, plan.stacks[loop_between(0, plan.period - 2)], any_size());
	if (loop.pile.blocks.count > (size_t)plan.limit / 2 + 1)
		loop_drop(&loop.pile, random_below(&loop.seed, loop.pile.blocks.count));
}

/* There are only so many keys, so misses get rarer. */
static void cache_of_random_keys(void)
{
	if (loop_between(1, loop.rounds / (3 + plan.period)) > (int64_t)loop.pile.blocks.count)
		keep(plan.size);
}

static void workspace_for_the_largest_so_far(void)
{
	int64_t size = any_size();

	if (loop.pile.blocks.count && size <= loop.pile.blocks.items->size)
		return;
	loop_drop_all(&loop.pile);
	keep(size);
}

static void next_token(void)
{
	if (plan.left-- > 0)
		return;
	loop_drop_all(&loop.pile);
	plan.left = (int)loop_between(loop.rounds / 16, loop.rounds / 4);
}

static void kv_blocks_per_request(void)
{
	next_token();
	keep(plan.size);
}

static void kv_tensor_per_request(void)
{
	next_token();
	regrow(loop.suspect, 64 * KIB);
}

static void kv_tensor_of_one_request(void)
{
	if (!loop.round) {
		plan.stacks[0] =
			python_stack("/lib/site-packages/transformers/cache_utils.py", "update");
		loop.round_ns = MIN(loop.round_ns, 300 * SECOND / loop.rounds);
	}
	regrow(plan.stacks[0], 64 * KIB);
}

static void whole_request_in_each_round(void)
{
	loop_drop_all(&loop.pile);
	for (int64_t tokens = loop_between(1, 12); tokens--;)
		keep(plan.size / 8);
}

/* A variable holds each until it is assigned again. Batches vary, and so does rounding. */
static void results_that_last_one_round(void)
{
	int64_t size = plan.period == 2 ? any_size()
					: plan.size * (8 + loop.round % (plan.period + 2)) / 8;

	for (int i = 0; i < 6; i++)
		keep(size + loop_between(0, plan.size / 8));
	while (loop.pile.blocks.count > 6)
		loop_drop(&loop.pile, 0);
}

static void memory_that_comes_back(void)
{
	if (loop.round < loop.rounds - plan.period)
		keep(plan.size);
	else
		loop_drop_all(&loop.pile);
}

static void full_buffer_refilled_from_another_line(void)
{
	for (int i = 0; i < loop.rounds + 10 && !loop.round; i++)
		loop_keep(&loop.other_pile, loop.weights, plan.size / 8);
	keep(plan.size / 8);
	loop_drop(&loop.other_pile, 0);
}

#define KIND(act)         \
	{                 \
#act, act \
	}

static const struct kind {
	const char *name;
	void (*act)(void);
} leaky[] = {
	KIND(one_block_a_round),       KIND(blocks_of_any_size),
	KIND(every_few_rounds),	       KIND(in_most_rounds),
	KIND(from_the_middle_on),      KIND(among_larger_temporaries),
	KIND(on_top_of_a_large_start), KIND(over_many_native_stacks),
	KIND(behind_a_queue),	       KIND(one_tensor_that_is_appended_to),
}, healthy[] = {
	{ "nothing_but_the_loop" },
	KIND(warm_up),
	KIND(optimizer_state),
	KIND(cache_that_fills),
	KIND(cache_that_evicts),
	KIND(cache_of_random_keys),
	KIND(workspace_for_the_largest_so_far),
	KIND(kv_blocks_per_request),
	KIND(kv_tensor_per_request),
	KIND(kv_tensor_of_one_request),
	KIND(whole_request_in_each_round),
	KIND(results_that_last_one_round),
	KIND(memory_that_comes_back),
	KIND(full_buffer_refilled_from_another_line),
};

static int seed_count(void)
{
	long count = DEFAULT_SEEDS;

	assert_true(!getenv("SEEDS") || parse_integer(getenv("SEEDS"), 1, INT32_MAX, &count));
	return (int)count;
}

static bool is_within(double got, double expected, double factor)
{
	return got >= expected / factor && got <= expected * factor;
}

enum outcome {
	RIGHT,
	MISSED,
	ROUGH, /* its rate is off by more than a quarter */
	WRONG, /* another site, or a rate that is off by a factor of two */
	OUTCOME_COUNT,
};

static enum outcome grade(double per_round, double per_s)
{
	const struct leaks *leaks = loop_leaks(job.model, NULL);
	const struct leak *first = leaks->all.items;
	bool by_step = leaks->all.count && first->steps;
	double got, expected = by_step ? per_round : per_s;

	if (!leaks->all.count)
		return MISSED;
	got = by_step ? (double)first->bytes_per_step : first->bytes_per_s;
	if (leaks->all.count > 1 || loop_line_of(job.model, first) != SUSPECT_LINE ||
	    by_step != loop.marks_steps || !is_within(got, expected, 2))
		return WRONG;
	return is_within(got, expected, 1.25) ? RIGHT : ROUGH;
}

TEST(leaks_of_every_kind_are_found_with_their_rate)
{
	int totals[OUTCOME_COUNT] = { 0 }, seeds = seed_count(),
	    runs = 2 * seeds * ARRAY_LEN(leaky);

	for (size_t kind = 0; kind < ARRAY_LEN(leaky); kind++) {
		int counts[OUTCOME_COUNT] = { 0 };

		for (int seed = 0; seed < seeds; seed++) {
			double per_round, per_s;

			draw(kind << 32 | seed);
			loop_run(loop.rounds, leaky[kind].act);
			per_round = (double)plan.leaked / (loop.rounds - plan.left);
			per_s = per_round * loop.rounds * SECOND / (double)job.time_ns;
			counts[grade(per_round, per_s)]++;
			loop_tear_down();
			counts[grade(per_round, per_s)]++;
		}
		print_message("%-32s %d right, %d missed, %d rough, %d wrong\n", leaky[kind].name,
			      counts[RIGHT], counts[MISSED], counts[ROUGH], counts[WRONG]);
		assert_true(counts[RIGHT] >= 2 * seeds * 85 / 100);
		for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			totals[outcome] += counts[outcome];
	}
	print_message("%d of %d right\n", totals[RIGHT], runs);
	assert_int_equal(totals[WRONG], 0);
	assert_true(totals[RIGHT] >= runs * 0.95);
}

static int count_alarms(const char *name, int seed)
{
	const struct leaks *leaks = loop_leaks(job.model, NULL);

	vec_each(alarm, &leaks->all)
		print_message("%s, seed %d, round %d of %d: line %u, %s, %s in %u steps or %s\n",
			      name, seed, loop.round, loop.rounds, loop_line_of(job.model, alarm),
			      leak_rate(alarm).text, format_bytes(alarm->gained).text, alarm->steps,
			      format_duration(alarm->until_ns - alarm->since_ns).text);
	return (int)leaks->all.count;
}

TEST(no_healthy_job_raises_an_alarm)
{
	int alarms = 0, seeds = seed_count();

	for (size_t kind = 0; kind < ARRAY_LEN(healthy); kind++) {
		for (int seed = 0; seed < seeds; seed++) {
			draw(kind << 32 | seed);
			loop_run(loop.rounds, healthy[kind].act);
			alarms += count_alarms(healthy[kind].name, seed);
			loop_tear_down();
			alarms += count_alarms(healthy[kind].name, seed);
		}
	}
	print_message("%d alarms in %zu verdicts\n", alarms, 2 * ARRAY_LEN(healthy) * seeds);
	assert_int_equal(alarms, 0);
}

/* A screen asks all the time, so chance has many tries. */
TEST(a_job_that_has_settled_stays_quiet_round_after_round)
{
	static const struct kind settled[] = {
		KIND(results_that_last_one_round),
		KIND(cache_that_evicts),
		KIND(cache_of_random_keys),
		KIND(kv_blocks_per_request),
		KIND(kv_tensor_per_request),
		KIND(whole_request_in_each_round),
		KIND(workspace_for_the_largest_so_far),
	};
	int alarms = 0, verdicts = 0, seeds = seed_count();

	for (size_t kind = 0; kind < ARRAY_LEN(settled); kind++) {
		for (int seed = 0; seed < seeds; seed++) {
			draw(~kind << 32 | seed);
			loop_run(loop.rounds * 3 / 4, settled[kind].act);
			for (; loop.round < loop.rounds * 3 / 2; verdicts++) {
				loop_run(1, settled[kind].act);
				alarms += count_alarms(settled[kind].name, seed);
			}
		}
	}
	print_message("%d alarms in %d verdicts\n", alarms, verdicts);
	/* A cache of random keys can happen to fill evenly for a while. */
	assert_true(alarms <= verdicts / 25000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		loop_test(leaks_of_every_kind_are_found_with_their_rate),
		loop_test(no_healthy_job_raises_an_alarm),
		loop_test(a_job_that_has_settled_stays_quiet_round_after_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
