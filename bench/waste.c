/* What operators cost the model, and what waste and step against step cost a viewer. */
#include <stdio.h>

#include "analysis/diff_steps.h"
#include "analysis/waste.h"

#define SITES 200
#define OPERATORS_A_STEP 100000

/* Processor time, which a busy machine does not stretch. */
static double work_ms(void)
{
	return (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) / 1e6;
}

static uint64_t scatter(uint64_t word)
{
	word *= 0x9e3779b97f4a7c15;
	return word ^ word >> 29;
}

static void apply(struct model *model, enum record_type type, struct event event)
{
	event.time_ns = model->time_ns + MICROSECOND;
	event.process = event.tid = 1;
	event.source = SOURCE_TORCH;
	model_apply(model, &(struct record){ type, .event = event });
}

/* Each operator reads two blocks and replaces a third. One in `odd` has a name of the step's own.
 */
static void run_step(struct model *model, uint32_t step, uint64_t blocks, bool has_ops, int odd)
{
	apply(model, RECORD_PHASE_END, (struct event){ .addr = 1 });
	apply(model, RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = step });
	for (uint64_t i = 0; i < OPERATORS_A_STEP; i++) {
		uint64_t addr = (1 + i % blocks) << 21;
		uint32_t site =
			1 + scatter(i % odd ? i : i + (uint64_t)step * OPERATORS_A_STEP) % SITES;

		if (has_ops)
			apply(model, RECORD_OP_BEGIN, (struct event){ .aux = site, .stack = site });
		for (uint64_t n = 0; n < 2 && has_ops; n++)
			apply(model, RECORD_ACCESS,
			      (struct event){ .addr = (1 + scatter(2 * i + n) % blocks) << 21,
					      .flags = ACCESS_READ });
		apply(model, RECORD_BLOCK_FREE, (struct event){ .addr = addr });
		apply(model, RECORD_BLOCK_ALLOC,
		      (struct event){ .addr = addr, .size = site * KIB, .stack = site });
		if (!has_ops)
			continue;
		apply(model, RECORD_ACCESS, (struct event){ .addr = addr, .flags = ACCESS_WRITE });
		apply(model, RECORD_OP_END, (struct event){ 0 });
	}
}

static struct model *run(uint64_t blocks, bool has_ops, int odd, double *step_ms)
{
	struct model *model = model_new();

	for (uint32_t id = 1; id <= SITES; id++)
		model_apply(model, &(struct record){ RECORD_STRING, id,
						     .string = { format_count(id).text,
								 strlen(format_count(id).text) } });
	if (has_ops)
		apply(model, RECORD_WATCH, (struct event){ .module = WATCH_ON });
	run_step(model, 1, blocks, has_ops, odd);
	*step_ms = -work_ms();
	run_step(model, 2, blocks, has_ops, odd);
	*step_ms += work_ms();
	return model;
}

static void measure_waste(uint64_t blocks)
{
	struct site_cache sites = { 0 };
	struct wastes wastes = { 0 };
	double plain_ms, step_ms, start_ms;
	struct model *model;

	model_free(run(blocks, false, 1, &plain_ms));
	model = run(blocks, true, 1, &step_ms);
	start_ms = work_ms();
	wastes_find(&wastes, &sites, model, 0);
	printf("%7s live blocks: %.2f us an operator, %.1f times its allocation and free alone; "
	       "verdicts in %.1f ms\n",
	       format_count((int64_t)blocks).text, step_ms * 1000 / OPERATORS_A_STEP,
	       step_ms / plain_ms, work_ms() - start_ms);
	wastes_free(&wastes);
	site_cache_free(&sites);
	model_free(model);
}

static void measure_alignment(int odd)
{
	struct step_diff diff = { 0 };
	double start_ms;
	struct model *model = run(1000, true, odd, &start_ms);

	for (int side = 0; side < DIFF_SIDES; side++)
		diff.sides[side] =
			(struct step_side){ model, sequence_of_step(model, side + 1, ANY_RANK, 0) };
	start_ms = work_ms();
	step_diff_find(&diff);
	printf("two steps of %s operators, 1 in %s changed: %s paired in %.0f ms\n",
	       format_count(OPERATORS_A_STEP).text, format_count(odd).text,
	       format_count((int64_t)step_diff_paired(&diff)).text, work_ms() - start_ms);
	step_diff_free(&diff);
	model_free(model);
}

int main(void)
{
	for (uint64_t blocks = 1000; blocks <= 100000; blocks *= 10)
		measure_waste(blocks);
	for (int odd = 1000; odd >= 1; odd /= 10)
		measure_alignment(odd);
	return 0;
}
