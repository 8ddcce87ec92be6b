/* The views that say why: an OOM's cause, the map, steps, leaks and owners. */
#include "stage.h"

/* Each of 48 segments of 1 GiB keeps a block of 2 MiB from line 20 in its middle. */
static void act_fragmentation(void)
{
	uint32_t large = job_line(10), small = job_line(20);

	for (int i = 0; i < 48; i++) {
		uint64_t segment = BASE / 2 + 2 * GIB * i;

		job.stack = large;
		job_tensor(segment, 512 * MIB, GIB);
		job.stack = small;
		job_block(SOURCE_PTA, segment + 512 * MIB, 2 * MIB);
		job_block_free(SOURCE_PTA, segment);
	}
	hold(job_line(30), 15 * GIB);
	job_sample(64 * GIB, GIB);
}

TEST(the_panel_has_the_cause_and_advice_at_eighty_columns_and_d_has_the_blocks)
{
	act_fragmentation();
	open_screen();
	columns = 80;
	rows = 24;
	fail_at(job_line(40), 2 * GIB);
	assert_shows("Asked for 2.0 GiB");
	assert_shows("Fragmentation:");
	assert_shows("Try: ");
	assert_shows("▸ infer.py:40");
	assert_line("PTA cached +47.9 GiB");
	press("d");
	assert_shows("48 blocks");
	assert_line("LARGEST BLOCKS.*NEWEST BLOCKS.*\n.* 15.0 GiB .*infer.py:30 .* 15.0 GiB "
		    ".*infer.py:30");
	press("6");
	assert_line("1 +npu:0 +2.0 GiB FAILED +Fragmentation +infer.py:40");
}

TEST(the_map_shows_a_small_block_between_its_gaps_and_who_made_it)
{
	act_fragmentation();
	open_screen();
	press("4");
	assert_shows("49 segments");
	assert_line("47.9 GiB free +512 MiB largest gap ═ +47.9 GiB pinned");
	assert_line("1.0 GiB +512 MiB +1 +(═){30,40}(╻){1,2}(·){30,40}");
	assert_line("47.9 GiB pinned by 48 blocks +infer.py:20");
	press("\n");
	assert_line("512 MiB +free: no gap.*\n.* 2.0 MiB .*infer.py:20.*\n.* 510 MiB +free");
	press("j\n");
	assert_shows("96.0 MiB in 48 blocks");
	press("4v");
	assert_line("47.9 GiB +48 +48 +96.0 MiB +infer.py:20");
	press("\n");
	assert_line("Stacks .*infer.py:20 .*96.0 MiB in 48 blocks");
}

TEST(an_expandable_segment_goes_on_over_several_rows)
{
	job.stack = job_line(10);
	job_create_pieces(BASE, 100);
	job_map_pieces(BASE, 100);
	job_reserved(100 * PIECE);
	job_block(SOURCE_PTA, BASE, 100 * PIECE);
	job_block_free(SOURCE_PTA, BASE);
	job_block(SOURCE_PTA, BASE, GIB);
	job.stack = job_line(20);
	job_block(SOURCE_PTA, BASE + 1600 * MIB, 512 * KIB);
	open_screen();
	press("4");
	assert_shows("1 expandable segment");
	assert_line("\\+896 MiB +(▆)+ *\n +\\+1.0 GiB +(═)+");
	assert_line("\\+1.5 GiB +(═)+╻(·)+");
	assert_line("pinned by 1 block +infer.py:20");
}

TEST(the_map_of_an_oom_is_the_recordings_or_says_why_there_is_none)
{
	struct model *then;

	act_fragmentation();
	then = copy_of_model(job.model);
	open_screen();
	fail_at(job_line(40), 2 * GIB);
	job_end_process();
	press("m");
	assert_shows("Reading the blocks");
	answer_with(then);
	assert_shows("49 segments");
	press("p");
	answer_with(NULL);
	assert_shows("only totals are kept");
	assert_lacks("49 segments");
	press("v");
	assert_ptr_equal(ui_page(ui)->view, &pinners_view);
	model_free(then);
}

/* Line 10 holds 8 GiB within each step, and line 20 keeps 100 MiB of each. */
static void act_leak(int steps, struct model *ends[])
{
	uint32_t passing = job_line(10), kept = job_line(20);

	job.stack = job_line(5);
	job_malloc(MODULE_HCCL, BASE / 4, 200 * MIB);
	for (int step = 1; step <= steps; step++) {
		begin_phase(1, "step start", step);
		begin_phase(2, "forward", 0);
		job.stack = passing;
		job_tensor(BASE / 2, 8 * GIB, 8 * GIB);
		job_wait(SECOND / 2);
		end_phase(2);
		job_block_free(SOURCE_PTA, BASE / 2);
		job_free(BASE / 2);
		hold(kept, 100 * MIB);
		job_sample(64 * GIB, 64 * GIB - (200 + step * 100) * MIB);
		job_wait(SECOND / 2);
		end_phase(1);
		if (ends)
			ends[step] = copy_of_model(job.model);
	}
}

TEST(a_leak_is_tagged_at_its_site_with_its_rate_and_when_the_device_is_full)
{
	act_leak(40, NULL);
	open_screen();
	assert_line("3.9 GiB .*LEAK\\? infer.py:20");
	assert_lacks("LEAK? infer.py:5");
	/* 100 MiB a second, into what the next peak leaves of 64 GiB: 53,144 MiB. */
	assert_line("of 64.0 GiB full in ~(8|9)[.0-9]* min");
	press("5");
	assert_line("▸ +40 +39.0 s +1.0 s +12.0 GiB +4.1 GiB +\\+100 MiB");
	assert_line("\\+100 MiB/step +npu:0 +infer.py:20");
	press("kk\n");
	assert_line("step 38 .*100 MiB in 1 block");
	press("\033v");
	assert_line("forward +40 +500 ms +12.0 GiB +\\+8.0 GiB");
	press("v\n");
	assert_shows("3.9 GiB in 40 blocks");
	press("\033v");
	assert_line("3.9 GiB .* 40 .*infer.py:20");
	assert_lacks("infer.py:5 ");
	press("v");
	assert_shows("No process has ended");
	end_job(0);
	assert_line("200 MiB .*HCCL +infer.py:5");
	assert_lacks("infer.py:20");
}

TEST(a_leak_too_slow_for_the_last_seconds_has_its_rate_under_growth)
{
	uint32_t kept = job_line(20);

	for (int i = 0; i < 60; i++) {
		hold(kept, 20 * MIB);
		job_wait(20 * SECOND);
	}
	open_screen();
	assert_line("\\+(1\\.0 MiB|[0-9]{3} KiB)/s .*LEAK\\? infer.py:20");
}

TEST(two_steps_are_compared_by_site)
{
	struct model *ends[6];

	act_leak(5, ends);
	open_screen();
	press("5ckkkc");
	answer_with(ends[2]);
	assert_int_equal(ui->when.time_ns, ends[5]->time_ns);
	answer_with(ends[5]);
	assert_line("since step 2 .* the end of step 5");
	assert_line("▸ +500 MiB .*\\+300 MiB .*infer.py:20");
	press("\033");
	assert_int_equal(ui->tab, TAB_STEPS);
	for (int step = 1; step <= 5; step++)
		model_free(ends[step]);
}

TEST(an_owner_leads_to_its_stacks_which_show_their_labels)
{
	struct stack stack = defs_stack(&job.model->defs, job_line(10));

	hold(job_stack(stack), GIB);
	stack.labels = job_string("model\x1f"
				  "embeddings");
	hold(job_stack(stack), 4 * GIB);
	open_screen();
	press("3");
	assert_line("in use, by owner +5.0 GiB.*\n.├ embeddings +4.0 GiB.*\n.└ other +1.0 GiB");
	ui_handle(ui, (struct input){ PRESS_END }, &canvas);
	press("k\n");
	assert_line("embeddings .*4.0 GiB in 1 block");
	press("\n\n");
	assert_line("\\[model › embeddings\\] .*owner: embeddings");
	press("2\n");
	assert_line(
		"4.0 GiB .*\\[model › embeddings\\] infer.py:10.*\n.*1.0 GiB .*pta +infer.py:10");
}

TEST(folded_stacks_are_called_other_in_the_tree_and_explained)
{
	hold(job_line(10), GIB);
	job.stack = STACK_OTHER;
	job_malloc(MODULE_HCCL, BASE / 2, 300 * MIB);
	open_screen();
	press("2j");
	assert_shows("had long held nothing");
	press("vj");
	assert_line("▸ +300 MiB .*\\(other\\)");
	press("\n");
	assert_shows("300 MiB in 1 block");
	press("\n");
	assert_shows("had long held nothing");
}

TEST(a_kill_by_the_kernel_has_the_panel_and_no_size_or_stack)
{
	job.device = DEVICE_HOST;
	job.stack = job_line(10);
	job_block(SOURCE_TORCH, BASE, 3 * GIB);
	job_event(RECORD_RSS, (struct event){ .size = 4 * GIB });
	open_screen();
	job_event(RECORD_REFUSAL, (struct event){ .aux = 4 * GIB, .flags = REFUSAL_KILL });
	catch_up();
	assert_shows("OUT OF MEMORY");
	assert_shows("kernel");
	assert_line("3.0 GiB .*infer.py:10");
	assert_lacks("PYTHON");
	assert_lacks("Asked for");
	press("6");
	assert_line("host +\\? +KILLED");
	press("9");
	assert_shows("killed by the kernel");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ui_test(the_panel_has_the_cause_and_advice_at_eighty_columns_and_d_has_the_blocks),
		ui_test(the_map_shows_a_small_block_between_its_gaps_and_who_made_it),
		ui_test(an_expandable_segment_goes_on_over_several_rows),
		ui_test(the_map_of_an_oom_is_the_recordings_or_says_why_there_is_none),
		ui_test(a_leak_is_tagged_at_its_site_with_its_rate_and_when_the_device_is_full),
		ui_test(a_leak_too_slow_for_the_last_seconds_has_its_rate_under_growth),
		ui_test(two_steps_are_compared_by_site),
		ui_test(an_owner_leads_to_its_stacks_which_show_their_labels),
		ui_test(folded_stacks_are_called_other_in_the_tree_and_explained),
		ui_test(a_kill_by_the_kernel_has_the_panel_and_no_size_or_stack),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
