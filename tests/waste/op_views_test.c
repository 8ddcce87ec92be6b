/* The screens of --ops, and memory by operator without it. */
#include "../tui/stage.h"
#include "acts.h"

static uint32_t made, used, freed;

static void run_step(uint32_t step)
{
	mark_step(step);
	make(made, 1, 16 * MIB, 0);
	use(used, 1);
	spike(step * 32 * MIB, 1);
	job_event(RECORD_BLOCK_FREE,
		  (struct event){ .addr = address_of(1), .stack = freed, .source = SOURCE_PTA });
}

static void run_job(void)
{
	become(1, 4100, -1, "python");
	made = job_line(10);
	used = job_line(20);
	freed = job_line(30);
	watch(WATCH_ON);
	run_step(1);
	run_step(2);
	mark_step(3);
	job.stack = used;
	job_event(RECORD_OP_BEGIN, (struct event){ .addr = address_of(7),
						   .size = 3 * MIB,
						   .aux = named("Linear\x1b[2J中"),
						   .module = OP_ATB });
	job_event(RECORD_KERNEL_LAUNCH, (struct event){ .addr = 0x70, .aux = named("MatMul") });
	end_op();
	job_event(RECORD_KERNEL_RUN, (struct event){ .size = 2500000, .aux = named("MatMul") });
	make(made, 2, 4 * MIB, 0);
	open_screen();
}

TEST(waste_leads_to_a_freed_block_and_on_to_the_line_that_used_it)
{
	run_job();
	press("W");
	assert_line("▸ *16.0 MiB .* late +16.0 MiB +2 +infer.py:10 .*aten::zeros");
	assert_shows("The peak would fall by at least 16.0 MiB");
	assert_shows("right after aten::sum at infer.py:20.");
	press("\n");
	assert_shows("1 live, 2 freed");
	press("\n");
	assert_shows("from step 2");
	assert_shows("Waste: late.");
	assert_line("aten::zeros +allocates +infer.py:10");
	assert_line("aten::sum +reads +float32\\[2,3\\] +infer.py:20");
	assert_line("the program +frees +infer.py:30");
	press("jj\n");
	assert_line("py +infer.py:20");
}

TEST(a_live_blocks_page_follows_it_until_it_is_freed)
{
	run_job();
	press("2\n\n\n\n");
	assert_shows("No waste so far.");
	for (int i = 0; i < 30; i++)
		use(used, 2);
	drop(2);
	join_late();
	ui_take_keyframe(ui, job.model);
	assert_shows("… 19 more");
	assert_line("the program +frees");
	press("\033f");
	assert_shows("0 live, 3 freed");
}

TEST(operators_and_kernels_are_listed)
{
	run_job();
	press("Wvv");
	assert_line("132 MiB +64.0 MiB +5 .*aten::zeros");
	assert_line(" 1 +3.0 MiB +Linear.* \\(ATB\\)");
	press("\n");
	assert_shows("1 live, 4 freed");
	press("\033v");
	assert_line("2.5 ms +2.5 ms +1 +0x70 +MatMul +from Linear");
}

TEST(two_steps_are_compared_operator_by_operator)
{
	run_job();
	press("5oo");
	assert_shows("step 2 against step 1");
	assert_shows("memory differs at 2");
	assert_line("3 +\\+32.0 MiB +· +\\+32.0 MiB +aten::zeros");
	assert_lacks("infer.py:20");
	press("e");
	assert_shows("infer.py:20");
	press("\033koo");
	assert_shows("Step 1 is the first");
}

TEST(without_ops_the_views_say_what_to_do)
{
	hold(job_line(10), 16 * MIB);
	open_screen();
	press("5V");
	assert_shows("Waste is found from what each operator touches. Start the job");
	assert_lacks("Kernels");
	press("2\n\n\n\n");
	assert_shows("start the job with");
}

static uint32_t under_operator(const char *function, uint32_t line)
{
	uint32_t native[] = { job_native_frame("libtorch_cpu.so", function), 0 };
	struct stack stack = defs_stack(&job.model->defs, job_line(line));

	stack.native = job_trace(native);
	return job_stack(stack);
}

TEST(memory_is_grouped_by_the_operator_in_the_native_stack)
{
	hold(under_operator("at::_ops::add_Tensor::call(at::Tensor const&)", 10), 16 * MIB);
	hold(under_operator("at::_ops::add_Scalar::call(at::Tensor const&)", 20), 8 * MIB);
	hold(under_operator("at::_ops::cat::call(at::Tensor const&)", 30), 20 * MIB);
	hold(job_line(40), MIB);
	open_screen();
	press("2g");
	assert_line("▸ *24.0 MiB .* 2 +pta +aten::add ");
	assert_line("1.0 MiB .*\\(no operator\\)");
	press("\n");
	assert_shows("24.0 MiB in 2 blocks");
	assert_lacks("infer.py:30");
	press("\033g");
	assert_shows("Sites");
}

TEST(no_size_and_no_key_breaks_a_view)
{
	static const char tour[] = "W\n\n\n\033\033\033vs\n\033vs\n\033vsvooes\n\033\0332g\n";
	static const char keys[] = "Wv\n\n\033jkse/ogf5 2p";
	uint64_t seed = 1;

	run_job();
	for (const char *key = tour; *key; key++) {
		press((char[]){ *key, 0 });
		for (int size = 0; size < 40; size++) {
			canvas.is_ascii = size % 2;
			draw((int)random_below(&seed, 140), (int)random_below(&seed, 40));
		}
	}
	for (uint32_t i = 0; i < 1500; i++) {
		press((char[]){ keys[random_below(&seed, strlen(keys))], 0 });
		if (i % 20 == 0)
			run_step(4 + i / 20);
		if (i % 100 == 0) {
			join_late();
			ui_take_keyframe(ui, job.model);
		}
	}
}

TEST(lives_are_those_of_the_cursors_instant_and_at_rest_of_the_whole_run)
{
	struct model *at_peak;

	become(1, 4100, -1, "python");
	made = job_line(10);
	watch(WATCH_ON);
	make(made, 1, 16 * MIB, 0);
	at_peak = copy_of_model(job.model);
	drop(1);
	make(made, 2, 4 * MIB, 0);
	open_screen();
	press("Wv");
	assert_shows("1 live, 1 freed");
	press("p");
	assert_lacks("freed");
	answer_with(at_peak);
	assert_shows("1 live, 0 freed");
	assert_line("16.0 MiB .* live");
	press("n");
	end_job(0);
	assert_shows("whole run: 0 live, 2 freed");
	model_free(at_peak);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ui_test(waste_leads_to_a_freed_block_and_on_to_the_line_that_used_it),
		ui_test(a_live_blocks_page_follows_it_until_it_is_freed),
		ui_test(operators_and_kernels_are_listed),
		ui_test(two_steps_are_compared_operator_by_operator),
		ui_test(without_ops_the_views_say_what_to_do),
		ui_test(memory_is_grouped_by_the_operator_in_the_native_stack),
		ui_test(no_size_and_no_key_breaks_a_view),
		ui_test(lives_are_those_of_the_cursors_instant_and_at_rest_of_the_whole_run),
	};

	setlocale(LC_ALL, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
