/* The model of operators in long runs, through keyframes and folding, and on nonsense. */
#include "acts.h"

#include "../unit/reports.h"
#include "model/op_sites.h"
#include "model/reach.h"

TEST(a_job_without_operators_has_no_part_for_them)
{
	job_tensor(address_of(1), MIB, 2 * MIB);
	drop(1);
	join_late();
	assert_null(job.model->operators);
}

static void run_steps(uint32_t from, uint32_t to, const uint32_t stacks[2])
{
	for (uint32_t step = from; step < to; step++) {
		mark_step(step);
		make(stacks[0], 1, 16 * MIB, 0);
		use(stacks[0], 1);
		for (int i = 0; i < 100; i++) {
			make(stacks[1], 2, (step == 1 && !i ? 70 : 60) * MIB, 0);
			use(stacks[1], 2);
			drop(2);
		}
		drop(1);
	}
}

TEST(a_long_run_levels_off_and_keeps_its_first_peak)
{
	uint32_t stacks[] = { job_line(1), job_line(2) };
	const struct operators *operators;

	watch(WATCH_ON);
	run_steps(1, 2 * MAX_SEQUENCES, stacks);
	operators = job.model->operators;
	assert_true(operators->freed.count <= MAX_FREED_LIVES && operators->freed_dropped);
	assert_true(operators->sequences.all.count <= MAX_SEQUENCES);
	assert_true(operators->devices.items[0].relief.pieces.count < 20);
	assert_true(operators_bytes(operators) < 32 * MIB);
	assert_int_equal(judge()->devices.items[0].peak, 86 * MIB);
	assert_int_equal(waste_at(stacks[0]).saving, 16 * MIB);
	assert_int_equal(waste_at(stacks[0]).counts[WASTE_LATE].stretches, 2 * MAX_SEQUENCES - 1);
}

TEST(endless_new_sites_leave_the_one_that_matters)
{
	uint32_t first = job_line(1);

	watch(WATCH_ON);
	make(first, 1, 16 * MIB, 0);
	spike(64 * MIB, 1);
	drop(1);
	for (uint32_t line = 2; line < 4 * WASTE_SITES_KEPT; line++) {
		make(job_line(line), 1, 32 * MIB, 0);
		drop(1);
	}
	assert_true(job.model->operators->sites.count <= 2 * WASTE_SITES_KEPT);
	assert_int_equal(waste_at(first).saving, 16 * MIB);
}

TEST(endless_names_are_summed_up)
{
	int64_t calls = 0;

	for (int name = 1; name <= 2 * MAX_OP_NAMES; name++) {
		job_event(RECORD_OP_BEGIN, (struct event){ .aux = name });
		job_event(RECORD_KERNEL_LAUNCH, (struct event){ .addr = name, .aux = name });
		end_op();
	}
	join_late();
	for (const struct op_stats *stats = NULL;
	     (stats = table_next(&job.model->operators->stats, stats));)
		calls += stats->calls;
	assert_int_equal(calls, 2 * MAX_OP_NAMES);
	assert_int_equal(job.model->operators->kernels.count, MAX_OP_NAMES + 1);
}

/* As the collector does: fold every idle stack, and forget all that nothing names. */
static void tidy(void)
{
	struct reach reach;

	job_event(RECORD_FOLD, (struct event){ 0 });
	reach_begin(&reach, job.model);
	reach_finish(&reach);
	for (int kind = 0; kind < DEF_KIND_COUNT; kind++)
		for (uint32_t id = 1; id < reach.needed[kind].count; id++)
			if (!reach.needed[kind].items[id])
				job_event(RECORD_FORGET,
					  (struct event){ .addr = id, .size = 1, .module = kind });
	reach_free(&reach);
}

/* From the first section of --ops to the end of the last. The caller frees it. */
static char *findings(void)
{
	char *reports = reports_of(job.model), *start = strstr(reports, "Waste, by");
	char *part = xstrndup(start, strstr(start, "\n\nMemory") - start);

	free(reports);
	return part;
}

TEST(folding_and_forgetting_change_no_finding)
{
	uint32_t unneeded = job_string("nothing names this");
	char *before, *after;

	watch(WATCH_ON);
	make(job_line(1), 1, 16 * MIB, 0);
	use(job_line(2), 1);
	spike(64 * MIB, 1);
	drop(1);
	job_event(RECORD_KERNEL_RUN, (struct event){ .size = 5000, .aux = named("MatMul") });
	before = findings();
	tidy();
	after = findings();
	assert_string_equal(model_string(job.model, unneeded), "");
	assert_non_null(strstr(after, "right after aten::sum at infer.py:2."));
	assert_string_equal(after, before);
	free(before);
	free(after);
}

static void act_at_random(uint64_t seed, bool with_keyframes)
{
	static const enum record_type types[] = {
		RECORD_OP_BEGIN,   RECORD_OP_END,      RECORD_OP_END,	     RECORD_ACCESS,
		RECORD_ACCESS,	   RECORD_ACCESS,      RECORD_BLOCK_ALLOC,   RECORD_BLOCK_ALLOC,
		RECORD_BLOCK_FREE, RECORD_BLOCK_FREE,  RECORD_KERNEL_LAUNCH, RECORD_KERNEL_RUN,
		RECORD_WATCH,	   RECORD_PHASE_BEGIN, RECORD_DRIVER_ALLOC,  RECORD_DRIVER_FREE,
	};
	static const uint8_t sources[] = { SOURCE_PTA, SOURCE_PTA, SOURCE_DRIVER, SOURCE_ATB };

	job_restart();
	for (uint32_t line = 1; line <= 4; line++)
		job_line(line);
	for (int i = 0; i < 1500; i++) {
		enum record_type type = types[random_below(&seed, ARRAY_LEN(types))];
		struct event event = { .addr = random_below(&seed, 12) * MIB };

		event.size = random_below(&seed, 2 * MIB);
		event.aux = random_below(&seed, 4);
		event.stack = random_below(&seed, 6);
		event.source = sources[random_below(&seed, ARRAY_LEN(sources))];
		event.flags = type == RECORD_ACCESS ? random_below(&seed, 5) : 0;
		event.module =
			random_below(&seed, 4) ? type == RECORD_WATCH : random_below(&seed, 6);
		job.process = 1 + random_below(&seed, 2);
		job.tid = 1 + random_below(&seed, 2);
		job.device = random_below(&seed, 8) ? NPU0 : NPU1;
		job_event(i == 1200 ? RECORD_PROCESS_END : type, event);
		if (with_keyframes && i % 97 == 0)
			join_late();
	}
}

TEST(records_in_any_order_give_a_late_viewer_the_same_report)
{
	int with_waste = 0;

	for (uint64_t seed = 1; seed <= 40; seed++) {
		char *straight, *late;

		act_at_random(seed, false);
		straight = reports_of(job.model);
		with_waste += judge()->all.count > 0;
		act_at_random(seed, true);
		late = reports_of(job.model);
		assert_string_equal(late, straight);
		free(straight);
		free(late);
	}
	assert_true(with_waste > 10);
}

TEST(a_damaged_keyframe_is_refused_or_safe_to_go_on_from)
{
	struct buf keyframe = { 0 }, plain = { 0 };
	struct operators *operators;
	uint64_t seed = 7;
	int loaded = 0;

	watch(WATCH_ON);
	make(job_line(1), 1, 16 * MIB, 0);
	make(job_line(2), 2, 16 * MIB, 1);
	spike(64 * MIB, 12);
	drop(1);
	begin_op("aten::add");
	touch(2, ACCESS_READ);
	keyframe_save(job.model, &keyframe);
	operators = job.model->operators;
	job.model->operators = NULL;
	keyframe_save(job.model, &plain);
	job.model->operators = operators;
	for (int i = 0; i < 600; i++) {
		size_t at = plain.len + random_below(&seed, keyframe.len - plain.len);
		char was = keyframe.data[at];

		keyframe.data[at] = (char)random_next(&seed);
		model_free(job.model);
		job.model = keyframe_load(keyframe.data, keyframe.len);
		keyframe.data[at] = was;
		if (!job.model)
			continue;
		loaded++;
		end_op();
		make(1, 3, MIB, 2);
		drop(2);
		job_end_process();
		free(reports_of(job.model));
	}
	assert_in_range(loaded, 50, 599);
	buf_free(&keyframe);
	buf_free(&plain);
}

TEST(a_block_is_found_by_any_address_in_it)
{
	enum {
		COUNT = 2000
	};
	uint64_t seed = 1, starts[COUNT + 1] = { 4096 };
	struct lives lives;

	lives_init(&lives);
	for (int i = 0; i < COUNT; i++) {
		int64_t size = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 32));

		starts[i + 1] = starts[i] + size;
		lives_add(&lives, starts[i], size);
	}
	for (int i = 0; i < COUNT; i += 3)
		lives_remove(&lives, lives_around(&lives, starts[i]));
	for (int i = 0; i < COUNT; i++) {
		const struct life *life = lives_around(&lives, starts[i + 1] - 1);

		assert_int_equal(life ? life->addr : 0, i % 3 ? starts[i] : 0);
	}
	lives_free(&lives);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_job_without_operators_has_no_part_for_them),
		job_test(a_long_run_levels_off_and_keeps_its_first_peak),
		job_test(endless_new_sites_leave_the_one_that_matters),
		job_test(endless_names_are_summed_up),
		job_test(folding_and_forgetting_change_no_finding),
		job_test(records_in_any_order_give_a_late_viewer_the_same_report),
		job_test(a_damaged_keyframe_is_refused_or_safe_to_go_on_from),
		job_test(a_block_is_found_by_any_address_in_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
