/* The Processes view, and keeping the others to one process. */
#include "stage.h"

static void set_rss(int64_t bytes)
{
	uint16_t device = job.device;

	job.device = DEVICE_HOST;
	job_event(RECORD_RSS, (struct event){ .size = bytes });
	job.device = device;
}

/* Rank r has pid 1000 + r and holds 10 GiB, but for rank 5, which holds 15. */
static void act_ranks(int ranks, int devices)
{
	uint32_t weights = job_line(10), leak = job_line(20);

	for (int rank = 0; rank < ranks; rank++) {
		become(rank + 1, 1000 + rank, rank, "/usr/bin/python3 -u /srv/train.py --fast");
		job.device = NPU0 + rank % devices;
		hold(weights, 10 * GIB);
		if (rank == 5)
			hold(leak, 5 * GIB);
		set_rss((100 + rank) * MIB);
	}
	job_wait(SECOND);
}

TEST(ranks_stand_side_by_side_and_the_one_that_holds_most_is_named)
{
	act_ranks(8, 8);
	job.process = 3;
	job.device = NPU0 + 2;
	job_event(RECORD_LOST, (struct event){ .size = 12 });
	fail_at_unseen(job_line(30), 70 * GIB);
	job.process = 8;
	job_end_process();
	open_screen();
	columns = 80;
	rows = 24;
	press("7");
	assert_line("Processes +7 running, 1 ended +rank 5 holds 50% over the median");
	assert_line("0 +1000 +npu:0 +10.0 GiB +10.0 GiB +10.0 GiB +100 MiB +train");
	assert_line("2 +1002 .* 102 MiB +▼1 +lost 12");
	assert_line("5 +1005 +npu:5 +15.0 GiB .*\\+50%");
	assert_line("7 +1007 +npu:7 +10.0 GiB +ended");
	press("jj");
	assert_shows("12 events lost");
}

TEST(a_rank_that_is_only_later_in_its_step_does_not_stand_out)
{
	act_ranks(4, 4);
	for (job.process = 1; job.process <= 4; job.process++) {
		job.device = NPU0 + job.process - 1;
		job_tensor(BASE / 2, 8 * GIB, 8 * GIB);
		if (job.process > 1)
			job_block_free(SOURCE_PTA, BASE / 2);
	}
	open_screen();
	press("7");
	assert_line("1000 +npu:0 +18.0 GiB");
	assert_lacks("median");
}

TEST(sixty_four_processes_on_sixteen_devices_fit_eighty_columns)
{
	act_ranks(64, 16);
	open_screen();
	columns = 80;
	rows = 24;
	press("7");
	assert_shows("64 running");
	press("v");
	assert_line("PID +:0 +:1 .* :14 +:15");
	assert_line("^. +5 +1005( +·){5} +15( +·){10}");
	assert_line("together( +40){5} +45( +40){10}");
	ui_handle(ui, (struct input){ PRESS_END }, &canvas);
	assert_line("63 +1063( +·){15} +10");
	press("\n");
	assert_shows("only pid 1063, rank 63");
	assert_shows("▸npu:15");
	assert_lacks("npu:0");
}

TEST(a_stranger_is_listed_with_its_bytes_and_has_no_stacks)
{
	act_ranks(2, 2);
	plant_stranger(77, "vllm serve", 6 * GIB);
	job_sample(64 * GIB, 47 * GIB);
	open_screen();
	press("7");
	assert_shows("2 running, 1 not ours (6.0 GiB)");
	assert_line("77 +npu:1 +6.0 GiB +not ours vllm serve");
	press("v");
	assert_line("\\* +77 +· +6.00");
	assert_line("free +\\? +47.00");
	press("jj\n");
	assert_shows("not of this job");
	assert_int_equal(ui->pid, 0);
	press("1\t");
	assert_line("other processes +6.0 GiB");
	assert_line("unexplained +1.0 GiB");
}

/* Ranks 1 and 5 share npu:1, with 25 GiB between them. */
TEST(no_figure_of_the_whole_device_passes_for_one_process)
{
	act_ranks(8, 4);
	job.process = 6;
	job.device = NPU1;
	job_sample(64 * GIB, 39 * GIB);
	fail_at_unseen(job_line(30), 70 * GIB);
	open_screen();
	press("7j\n");
	assert_shows("only pid 1001, rank 1");
	assert_line("npu:1 .* 10.0 GiB used .* 15% of 64.0 GiB");
	assert_line("rest of the job +15.0 GiB");
	assert_line("npu:1 all processes");
	for (const char *keys = "1g\n2vvvv3jj9"; *keys; keys++) {
		press((char[]){ *keys, 0 });
		assert_shows("only pid 1001");
		assert_lacks("25.0 GiB");
		assert_lacks("infer.py:20");
		assert_lacks("▼ OOM");
	}
	press("6");
	assert_shows("No OOM of this process");
	press("8");
	*vec_add(&ui->log.lines) = xstrdup("loaded");
	assert_shows("output of all processes");
	press("3a");
	assert_lacks("only pid");
	assert_line("APP.* 25.0 GiB +25.0 GiB");
}

TEST(a_process_alone_on_its_device_has_that_devices_curves)
{
	act_ranks(2, 2);
	open_screen();
	press("3))");
	assert_shows("only pid 1001, rank 1");
	assert_shows("OVER TIME");
	assert_lacks("all processes");
	press(")");
	assert_lacks("only pid");
	press("(\033");
	assert_int_equal(ui->pid, 0);
	assert_int_equal(ui->tab, TAB_PROCESSES);
}

TEST(a_device_has_the_marks_of_its_own_ranks)
{
	act_ranks(2, 2);
	mark(MARK_TEXT, "second");
	job.device = NPU0;
	hold(job.stack, 2 * MIB);
	job.process = 1;
	job_wait(5 * SECOND);
	mark(MARK_TEXT, "first");
	open_screen();
	press("9");
	assert_line("rank 0 +◇ first");
	assert_lacks("second");
	press("\t");
	assert_line("mark +◇second");
	assert_lacks("first");
	press("\t\t");
	assert_shows("all devices");
	assert_line("rank 0 +◇ first");
	assert_line("rank 1 +◇ second");
}

TEST(ended_processes_that_were_summed_up_are_one_row_and_a_page_outlives_the_fold)
{
	act_ranks(1, 1);
	open_screen();
	press("2\n\n");
	for (uint32_t i = 0; i < 40; i++) {
		become(2 + i, 2000 + i, -1, "worker");
		job.stack = job_line(100 + i);
		job.device = NPU1;
		job_malloc(MODULE_HCCL, BASE / 2, MIB);
		job_end_process();
	}
	job_event(RECORD_FOLD, (struct event){ .aux = 3 });
	assert_int_equal(job.model->folds, 1);
	assert_shows("10.0 GiB in 1 block");
	assert_shows("infer.py:10");
	press("7");
	assert_shows("1 running, 40 ended");
	assert_line("many .* 3[0-9] ended");
	assert_lacks("2010");
}

TEST(a_rank_of_a_job_that_has_ended_rests_on_the_peak_of_its_own_device)
{
	act_ranks(2, 2);
	job.device = NPU0;
	hold(job.stack, 2 * MIB);
	job_end_process();
	job.process = 1;
	open_screen();
	end_job(0);
	assert_shows("at the peak of npu:0");
	press("7j\n");
	assert_shows("at the peak of npu:1");
	assert_line("▸npu:1 .* 10.0 GiB used");
}

TEST(an_oom_of_another_process_still_comes_up_and_can_be_explored)
{
	act_ranks(2, 2);
	open_screen();
	press(")");
	fail_at(job_line(30), 70 * GIB);
	assert_line("OUT OF MEMORY +npu:1 +pid 1001");
	press("\n");
	assert_lacks("only pid 1000");
	assert_line("Sites +npu:1 .*10.0 GiB in 1 block");
}

TEST(a_pid_that_called_exec_is_one_row_and_peaks_of_two_devices_are_only_a_bound)
{
	become(1, 500, -1, "/bin/sh run.sh");
	job_wait(SECOND);
	job_end_process();
	become(2, 500, -1, "python infer.py");
	hold(job_line(10), 3 * GIB);
	job.device = NPU1;
	hold(job.stack, 4 * GIB);
	open_screen();
	press("7");
	assert_line("Processes +1 running *$");
	assert_line("500 +npu:1\\+ +7.0 GiB +≤7.0 GiB .* infer.py");
}

TEST(at_a_peak_a_process_that_ended_later_is_alive_and_one_that_came_later_is_absent)
{
	act_ranks(1, 1);
	job_end_process();
	job_wait(SECOND);
	become(2, 2000, 1, "late");
	hold(job.stack, GIB);
	open_screen();
	press("7");
	assert_shows("1 running, 1 ended");
	press("p");
	assert_line("1000 +npu:0 +10.0 GiB");
	assert_shows("1 running then");
	assert_lacks("ended");
	assert_lacks("2000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ui_test(ranks_stand_side_by_side_and_the_one_that_holds_most_is_named),
		ui_test(a_rank_that_is_only_later_in_its_step_does_not_stand_out),
		ui_test(sixty_four_processes_on_sixteen_devices_fit_eighty_columns),
		ui_test(a_stranger_is_listed_with_its_bytes_and_has_no_stacks),
		ui_test(no_figure_of_the_whole_device_passes_for_one_process),
		ui_test(a_process_alone_on_its_device_has_that_devices_curves),
		ui_test(a_device_has_the_marks_of_its_own_ranks),
		ui_test(ended_processes_that_were_summed_up_are_one_row_and_a_page_outlives_the_fold),
		ui_test(a_rank_of_a_job_that_has_ended_rests_on_the_peak_of_its_own_device),
		ui_test(an_oom_of_another_process_still_comes_up_and_can_be_explored),
		ui_test(a_pid_that_called_exec_is_one_row_and_peaks_of_two_devices_are_only_a_bound),
		ui_test(at_a_peak_a_process_that_ended_later_is_alive_and_one_that_came_later_is_absent),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
