/* Which blocks get a verdict, and which must not. */
#include "acts.h"

#include "analysis/waste_words.h"

static uint32_t here;

static int setup(void **state)
{
	job_setup(state);
	here = job_line(10);
	watch(WATCH_ON);
	return 0;
}

/* Tensor 1 is late by 16 MiB, unless what happens in between says otherwise. */
static struct waste late_around(void (*happen)(void))
{
	make(here, 1, 16 * MIB, 0);
	use(here, 1);
	happen();
	spike(64 * MIB, 1);
	drop(1);
	return waste_at(here);
}

/* Good until the next call. */
static const char *advice_for(const struct waste *waste)
{
	static struct buf text;
	struct site_cache sites = { 0 };

	text.len = 0;
	waste_put_advice((struct wording){ &text, job.model, &sites }, waste);
	site_cache_free(&sites);
	return buf_text(&text);
}

static void nothing(void)
{
}

static void compiled_code(void)
{
	watch(WATCH_BLIND);
}

static void a_pause(void)
{
	watch(WATCH_OFF);
	watch(WATCH_ON);
}

static void an_escape(void)
{
	touch(1, ACCESS_ESCAPE);
}

static void a_bare_kernel(void)
{
	job_event(RECORD_KERNEL_LAUNCH, (struct event){ .aux = named("triton_") });
}

static void a_queued_kernel(void)
{
	job.tid = 2;
	a_bare_kernel();
	job.tid = 1;
}

static void an_unread_atb_operation(void)
{
	job_event(RECORD_OP_BEGIN, (struct event){ .aux = named("Linear"), .module = OP_ATB });
	end_op();
}

static void a_failure(void)
{
	watch(WATCH_FAILURE);
}

static void a_fork(void)
{
	watch(WATCH_FORK);
}

static void a_view(void)
{
	begin_op("aten::view");
	touch(1, 0);
	end_op();
}

TEST(nothing_is_said_of_a_block_that_unseen_code_may_have_used)
{
	static const struct {
		void (*happen)(void);
		int64_t saving;
	} cases[] = {
		{ nothing, 16 * MIB }, { a_view, 16 * MIB }, { a_queued_kernel, 16 * MIB },
		{ compiled_code },     { a_pause },	     { an_escape },
		{ a_bare_kernel },     { a_failure },	     { an_unread_atb_operation },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct waste waste;

		setup(state);
		waste = late_around(cases[i].happen);
		assert_int_equal(waste.saving, cases[i].saving);
		assert_int_equal(waste.kinds, cases[i].saving ? 1u << WASTE_LATE : 0);
	}
}

/* Between any two operators there is a malloc, which a sample has or has not. */
TEST(the_heap_changes_no_verdict)
{
	make(here, 1, 16 * MIB, 0);
	use(here, 1);
	job.device = DEVICE_HOST;
	job_block(SOURCE_HEAP, GIB, MIB);
	job_block(SOURCE_MMAP, 2 * GIB, MIB);
	job.device = NPU0;
	drop(1);
	assert_int_equal(job.model->operators->freed.items[0].verdicts, 0);
}

TEST(the_heap_is_in_no_operators_bytes)
{
	const struct op_entry *entry;

	job.device = DEVICE_HOST;
	job_block(SOURCE_HEAP, GIB, MIB);
	begin_op("aten::zeros");
	job_block(SOURCE_HEAP, 2 * GIB, MIB);
	job_block(SOURCE_TORCH, 3 * GIB, 16 * MIB);
	job_block_free(SOURCE_HEAP, GIB);
	end_op();
	entry = job.model->operators->sequences.all.items[0].entries.items;
	assert_int_equal(entry->allocated, 16 * MIB);
	assert_int_equal(entry->freed, 0);
	assert_int_equal(entry->peak, 16 * MIB);
}

TEST(a_forked_child_may_use_the_hosts_blocks_but_not_a_devices)
{
	assert_int_equal(late_around(a_fork).saving, 16 * MIB);
	setup(state);
	job.device = DEVICE_HOST;
	assert_int_equal(late_around(a_fork).kinds, 0);
	assert_int_equal(late_around(nothing).kinds, 1u << WASTE_LATE);
}

TEST(a_block_made_after_compiled_code_is_judged_and_the_total_is_a_lower_bound)
{
	spike(MIB, 1);
	compiled_code();
	assert_int_equal(late_around(nothing).saving, 16 * MIB);
	assert_true(judge()->devices.items[0].has_doubts);
}

TEST(lost_events_void_the_verdicts_of_that_device_alone)
{
	late_around(nothing);
	job_event(RECORD_LOST, (struct event){ .size = 1 });
	assert_non_null(strstr(judge()->why_not, "lost"));
	job.process = 2;
	job.device = NPU1;
	watch(WATCH_ON);
	assert_int_equal(late_around(nothing).holder.key.device, NPU1);
	assert_int_equal(judge()->all.count, 1);
	assert_int_equal(judge()->withheld, 1);
	operators_note_gap(job.model->operators);
	assert_int_equal(judge()->all.count, 0);
}

TEST(without_a_watch_there_is_no_verdict)
{
	job_restart();
	assert_non_null(strstr(judge()->why_not, "--ops"));
	here = job_line(10);
	assert_int_equal(late_around(nothing).kinds, 0);
	assert_non_null(strstr(judge()->why_not, "watched"));
}

TEST(an_operators_own_memory_is_no_waste)
{
	make(0, 1, MIB, 0);
	job.stack = here;
	begin_op("aten::mm");
	touch(1, ACCESS_READ);
	allocate(2, 32 * MIB); /* a workspace that a library keeps */
	allocate(3, 8 * MIB);
	drop(3);
	end_op();
	spike(64 * MIB, 20);
	drop(2);
	assert_int_equal(waste_at(here).kinds, 0);
}

TEST(one_result_of_two_cannot_be_left_unmade)
{
	job.stack = here;
	begin_op("aten::max");
	allocate(1, 16 * MIB);
	allocate(2, 16 * MIB);
	touch(1, ACCESS_WRITE);
	touch(2, ACCESS_WRITE);
	end_op();
	use(0, 1);
	drop(1);
	spike(20 * MIB, 1);
	drop(2);
	assert_int_equal(waste_at(here).kind, WASTE_LATE);
	assert_int_equal(waste_at(here).saving, 4 * MIB);
}

TEST(filling_a_block_is_no_use_of_it_but_copying_into_it_is)
{
	for (int copies = 0; copies < 2; copies++) {
		setup(state);
		make(0, 2, MIB, 0);
		job.stack = here;
		begin_op("aten::empty");
		allocate(1, 16 * MIB);
		end_op();
		begin_op(copies ? "aten::copy_" : "aten::fill_");
		touch(1, ACCESS_WRITE);
		if (copies)
			touch(2, ACCESS_READ);
		end_op();
		spike(64 * MIB, 12);
		use(0, 1);
		drop(1);
		assert_int_equal(waste_at(here).kind, copies ? WASTE_IDLE : WASTE_EARLY);
		assert_int_equal(waste_at(here).saving, 16 * MIB);
	}
}

TEST(a_copy_from_the_host_can_be_made_later)
{
	job.device = DEVICE_HOST;
	make(0, 2, 16 * MIB, 0);
	job.device = NPU0;
	make(here, 1, 16 * MIB, 2);
	spike(64 * MIB, 1);
	use(0, 1);
	assert_int_equal(waste_at(here).kind, WASTE_EARLY);
	assert_int_equal(waste_at(here).saving, 16 * MIB);
}

TEST(a_block_in_another_threads_hands_is_not_at_rest)
{
	make(here, 1, 16 * MIB, 0);
	job.tid = 2;
	begin_op("aten::sort");
	touch(1, ACCESS_READ);
	job.tid = 1;
	use(0, 1);
	spike(64 * MIB, 20);
	job.tid = 2;
	end_op();
	drop(1);
	assert_int_equal(waste_at(here).kinds, 0);
}

TEST(the_peak_is_that_of_all_processes_on_the_device)
{
	make(here, 1, 16 * MIB, 0);
	use(here, 1);
	spike(8 * MIB, 1);
	job.process = 2;
	allocate(1, 100 * MIB);
	job.process = 1;
	drop(1);
	job.process = 2;
	allocate(2, 10 * MIB);
	assert_int_equal(judge()->devices.items[0].peak, 116 * MIB);
	assert_int_equal(waste_at(here).saving, 6 * MIB);
}

TEST(a_saving_holds_still_in_the_middle_of_a_step)
{
	for (int step = 0; step < 3; step++) {
		make(here, 1, 16 * MIB, 0);
		use(here, 1);
		spike(64 * MIB, 1);
		/* Until the first is freed, nothing says that it will not be used again. */
		assert_int_equal(waste_at(here).saving, step ? 16 * MIB : 0);
		drop(1);
		assert_int_equal(waste_at(here).kinds, 1u << WASTE_LATE);
	}
}

TEST(a_block_that_a_killed_job_held_was_idle_and_no_more)
{
	make(here, 1, 16 * MIB, 0);
	spike(64 * MIB, 12);
	for (int ended = 0; ended < 2; ended++) {
		assert_int_equal(waste_at(here).kinds, 1u << WASTE_IDLE);
		assert_int_equal(waste_at(here).saving, 16 * MIB);
		job_end_process();
	}
}

TEST(savings_are_of_the_watched_steps_and_say_so)
{
	struct buf text = { 0 };

	watch(WATCH_OFF);
	allocate(9, 500 * MIB);
	drop(9);
	watch(WATCH_ON);
	assert_int_equal(late_around(nothing).saving, 16 * MIB);
	device_waste_put(&text, judge()->devices.items);
	assert_string_equal(buf_text(&text),
			    "npu:0 peaks at 80.0 MiB while watched. Mending every site saves 16.0 "
			    "MiB. The run's peak of 500 MiB came at another time.");
	buf_free(&text);
}

TEST(two_kinds_are_advised_when_either_alone_leaves_a_peak)
{
	struct waste waste;

	make(here, 1, 16 * MIB, 0);
	spike(64 * MIB, 1);
	use(job_line(20), 1);
	spike(64 * MIB, 1);
	drop(1);
	waste = waste_at(here);
	assert_int_equal(waste.saving, 16 * MIB);
	assert_int_equal(waste.savings[WASTE_EARLY] + waste.savings[WASTE_LATE], 0);
	assert_string_equal(advice_for(&waste),
			    "Make it just before aten::sum at infer.py:20. Let go "
			    "of it (del) right after aten::sum at infer.py:20.");
}

TEST(advice_to_move_blocks_also_names_what_is_free_to_mend)
{
	struct waste waste;

	make(0, 3, MIB, 0);
	make(here, 1, 32 * MIB, 3);
	make(here, 2, 8 * MIB, 3);
	use(job_line(20), 2);
	spike(64 * MIB, 12);
	use(0, 1);
	drop(1);
	drop(2);
	waste = waste_at(here);
	assert_int_equal(waste.saving, 40 * MIB);
	assert_non_null(strstr(
		advice_for(&waste),
		"late, for 8.0 MiB: Let go of it (del) right after aten::sum at infer.py:20."));
}

static uint32_t in_generate(uint32_t line)
{
	uint32_t frames[] = { job_python_frame("/site-packages/torch/functional.py", "op", 5),
			      job_python_frame("/site-packages/lib/utils.py", "generate", line),
			      job_python_frame("/srv/infer.py", "main", 27), 0 };

	return job_stack((struct stack){ job_trace(frames) });
}

TEST(advice_names_the_librarys_line_when_all_happens_under_one_of_the_users)
{
	make(in_generate(100), 1, 16 * MIB, 0);
	use(in_generate(140), 1);
	spike(64 * MIB, 1);
	drop(1);
	assert_non_null(strstr(advice_for(judge()->all.items), "after aten::sum at utils.py:140."));
}

TEST(ranks_that_waste_alike_share_a_row)
{
	late_around(nothing);
	job.process = 2;
	job.device = NPU1;
	watch(WATCH_ON);
	late_around(nothing);
	assert_int_equal(judge()->all.items[0].repeats, 1);
	assert_true(judge()->all.items[1].is_repeat);
}

TEST(stacks_that_share_a_line_are_mended_together)
{
	uint32_t line = job_python_frame("/srv/infer.py", "layer", 7);

	for (int i = 1; i <= 2; i++) {
		uint32_t frames[] = { line, job_python_frame("/srv/infer.py", "main", 30 + i), 0 };

		make(job_stack((struct stack){ job_trace(frames) }), 1, 16 * MIB, 0);
		spike(64 * MIB, 1);
		drop(1);
	}
	assert_int_equal(judge()->all.items[0].saving, 16 * MIB);
	assert_int_equal(judge()->all.items[0].counts[WASTE_UNUSED].stretches, 2);
}

#define watched_test(name) cmocka_unit_test_setup_teardown(name, setup, job_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		watched_test(nothing_is_said_of_a_block_that_unseen_code_may_have_used),
		watched_test(
			a_block_made_after_compiled_code_is_judged_and_the_total_is_a_lower_bound),
		watched_test(the_heap_changes_no_verdict),
		watched_test(the_heap_is_in_no_operators_bytes),
		watched_test(a_forked_child_may_use_the_hosts_blocks_but_not_a_devices),
		watched_test(lost_events_void_the_verdicts_of_that_device_alone),
		watched_test(without_a_watch_there_is_no_verdict),
		watched_test(an_operators_own_memory_is_no_waste),
		watched_test(one_result_of_two_cannot_be_left_unmade),
		watched_test(filling_a_block_is_no_use_of_it_but_copying_into_it_is),
		watched_test(a_copy_from_the_host_can_be_made_later),
		watched_test(a_block_in_another_threads_hands_is_not_at_rest),
		watched_test(the_peak_is_that_of_all_processes_on_the_device),
		watched_test(a_saving_holds_still_in_the_middle_of_a_step),
		watched_test(a_block_that_a_killed_job_held_was_idle_and_no_more),
		watched_test(savings_are_of_the_watched_steps_and_say_so),
		watched_test(two_kinds_are_advised_when_either_alone_leaves_a_peak),
		watched_test(advice_to_move_blocks_also_names_what_is_free_to_mend),
		watched_test(
			advice_names_the_librarys_line_when_all_happens_under_one_of_the_users),
		watched_test(ranks_that_waste_alike_share_a_row),
		watched_test(stacks_that_share_a_line_are_mended_together),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
