/* The time cursor and the timeline. The test plays the recording's part. */
#include "stage.h"

/* Line 10 holds 3 GiB at first. After 10 s it holds 2 more, and line 20 holds 8. */
static struct model *act_growth(void)
{
	uint32_t first = job_line(10);
	struct model *early;

	hold(first, 3 * GIB);
	early = copy_of_model(job.model);
	job_wait(10 * SECOND);
	hold(first, 2 * GIB);
	hold(job_line(20), 8 * GIB);
	job_wait(5 * SECOND);
	return early;
}

static int column_of_cursor(void)
{
	screen();
	for (int x = 0; x < canvas.width; x++)
		if (canvas_cell(&canvas, x, 8)->character == U'┃')
			return x;
	return -1;
}

TEST(every_view_shows_the_instant_down_to_its_blocks_and_n_comes_back)
{
	struct model *early = act_growth();

	open_screen();
	press("t5s\n");
	answer_with(early);
	for (const char *keys = "1372vvvv\n\n\n"; *keys; keys++) {
		press((char[]){ *keys, 0 });
		assert_shows("at 5.0 s");
		assert_shows("3.0 GiB");
		assert_lacks("infer.py:20");
	}
	assert_line("3,221,225,472 +5.0 s");
	assert_lacks("2,147,483,648");
	press("n");
	assert_lacks("at 5.0 s");
	assert_shows("2,147,483,648");
	assert_null(ui->cursor.found.model);
	model_free(early);
}

TEST(the_cursor_moves_at_once_and_old_figures_fade_if_the_answer_is_slow)
{
	struct model *early = act_growth();
	int before;

	open_screen();
	assert_int_equal(column_of_cursor(), -1);
	press("h");
	before = column_of_cursor();
	press("<<");
	assert_shows("at 6.8 s");
	assert_in_range(column_of_cursor(), 7, before - 20);
	ui->now_ns += SECOND;
	assert_shows("seeking");
	ui_arrive(ui, (struct finding){ 14 * SECOND, copy_of_model(job.model) });
	assert_true(ui->cursor.is_waiting);
	answer_with(early);
	assert_lacks("seeking");
	assert_line("PTA used +3.0 GiB");
	press(">>>");
	assert_int_equal(column_of_cursor(), -1);
	assert_line("PTA used +13.0 GiB");
	model_free(early);
}

TEST(zooming_makes_the_steps_finer_and_centres_on_the_cursor)
{
	model_free(act_growth());
	open_screen();
	press("t5s\n+++++l");
	assert_shows("at 5.02 s");
	assert_shows("1s across");
	assert_in_range(column_of_cursor(), 37, 43);
	press("0l");
	assert_shows("at 5.2 s");
}

TEST(an_instant_that_is_gone_has_no_figures_but_a_snapshot_of_then_does)
{
	hold(job_line(10), 3 * GIB);
	job_wait(SECOND);
	mark(MARK_SNAPSHOT, "loaded");
	job_wait(SECOND);
	hold(job.stack, 4 * GIB);
	job_wait(SECOND);
	open_screen();
	press("t1.5s\n");
	answer_with(NULL);
	for (const char *keys = "1237"; *keys; keys++) {
		press((char[]){ *keys, '\n', 'b', 0 });
		assert_shows("that instant is not kept");
		assert_lacks("GiB");
	}
	press("2[");
	assert_shows("at 1.0 s, loaded");
	assert_shows("3.0 GiB in 1 block");
	assert_false(ui->wishes.seek);
	press("\n\n\n");
	answer_with(NULL);
	assert_shows("Only totals are kept of this moment");
}

TEST(a_peaks_blocks_come_from_the_recording_only_if_they_add_up)
{
	struct model *at_peak;

	job.stack = job_line(10);
	job_tensor(BASE, 3 * GIB, 3 * GIB);
	job_tensor(2 * BASE, GIB, GIB);
	at_peak = copy_of_model(job.model);
	job_block_free(SOURCE_PTA, BASE);
	open_screen();
	press("2p\n\n\n");
	answer_with(job.model);
	assert_lacks("1,073,741,824");
	answer_with(at_peak);
	assert_shows("3,221,225,472");
	assert_shows("1,073,741,824");
	model_free(at_peak);
}

TEST(a_page_and_the_baseline_outlive_a_model_whose_ids_all_differ)
{
	struct model *first, swapped;

	hold(job_line(10), 3 * GIB);
	hold(job_line(20), GIB);
	first = copy_of_model(job.model);
	ui = ui_new(first, FEED_LIVE, false);
	press("2b\n\n");
	job_restart();
	job_string("shifts every id");
	hold(job_line(20), GIB);
	hold(job_line(10), 5 * GIB);
	/* In place, as a fold and the forgetting after it do. */
	job.model->folds++;
	job.model->defs.renamings++;
	swapped = *first;
	*first = *job.model;
	*job.model = swapped;
	assert_shows("5.0 GiB in 1 block");
	assert_shows("infer.py:10");
	press("\033\033");
	assert_line("5.0 GiB .*\\+2.0 GiB .*infer.py:10");
	assert_line("1.0 GiB +[━╸]* +· .*infer.py:20");
	ui_take_keyframe(ui, job.model);
	model_free(first);
	assert_line("3.0 GiB +[━╸]* +· .*infer.py:10");
}

TEST(keys_that_only_rebuild_a_list_keep_the_moment)
{
	uint32_t line = job_line(10);

	hold(line, 3 * GIB);
	open_screen();
	screen();
	hold(line, 4 * GIB);
	press("2sr/inf\n\n");
	assert_shows("3.0 GiB in 1 block");
	catch_up();
	assert_shows("7.0 GiB in 2 blocks");
}

static void act_steps(void)
{
	uint32_t line = job_line(10);

	mark(MARK_INIT, "aclInit");
	for (int step = 1; step <= 3; step++) {
		job_wait(SECOND);
		begin_phase(1, "step start", step);
		begin_phase(2, "forward", 0);
		hold(line, GIB);
		job_wait(3 * SECOND);
		end_phase(2);
		job_wait(SECOND);
		end_phase(1);
		if (step == 2)
			fail_at_unseen(line, 70 * GIB);
	}
	job_wait(SECOND);
	mark(MARK_TEXT, "saved");
	job_wait(SECOND);
}

TEST(brackets_walk_marks_steps_ooms_and_the_peak_in_order_and_back)
{
	static const char *const stops[] = {
		"aclInit",  "the end of step 1",    "the end of step 2",
		"at OOM 1", "at the peak of npu:0", "the end of step 3",
		"s, saved"
	};

	act_steps();
	open_screen();
	press("\033");
	for (size_t i = ARRAY_LEN(stops); i-- > 0;) {
		press("[");
		assert_non_null(memmem(screen(), 500, stops[i], strlen(stops[i])));
	}
	press("[");
	assert_shows("There is no earlier");
	for (size_t i = 1; i < ARRAY_LEN(stops); i++) {
		press("]");
		assert_non_null(memmem(screen(), 500, stops[i], strlen(stops[i])));
	}
	press("{");
	assert_shows("at OOM 1");
	press("tstep:9\n");
	assert_shows("there is no step 9");
	press("tsoon\n");
	assert_shows("'soon' is no instant");
}

TEST(the_timeline_is_on_the_chart_and_in_a_list_that_leads_to_its_instants)
{
	act_steps();
	open_screen();
	press("\033");
	assert_shows("step 3");
	assert_line("mark ┌aclInit .*◇s");
	assert_line("step +│1 +│2 +│3");
	assert_line("range +├forward─* +├forward");
	press("9");
	assert_line("6.0 s +4.0 s +2.0 GiB +\\+1.0 GiB +│ step 2");
	assert_line("▼ OOM 1 +failed, 70.0 GiB on npu:0");
	press("/forw\n");
	assert_shows("3 listed");
	press("k\n");
	assert_shows("at 9.0 s, the end of forward");
	assert_int_equal(ui->tab, TAB_OVERVIEW);
	press("\033");
	assert_int_equal(ui->tab, TAB_TIMELINE);
}

TEST(a_pause_is_in_the_header_and_explains_the_blocks_that_have_no_stack)
{
	hold(job_line(10), GIB);
	job_wait(2 * SECOND);
	mark(MARK_PAUSE, NULL);
	hold(0, 2 * GIB);
	job_wait(10 * SECOND);
	open_screen();
	assert_shows("stacks paused");
	assert_line("mark +‖pause╌+ ");
	assert_line("2.0 GiB .*\\(no stack\\) allocated while paused");
	press("2");
	assert_shows("counted but have no stack");
	mark(MARK_RESUME, NULL);
	catch_up();
	assert_lacks("stacks paused");
}

TEST(a_step_that_was_summed_up_is_found_through_the_recording)
{
	struct model *early = NULL;
	uint64_t end_ns = 0;

	hold(job_line(10), GIB);
	for (int step = 1; step <= 3 * MAX_STEPS; step++) {
		begin_phase(1, "step start", step);
		end_phase(1);
		end_ns = step == 501 ? job.model->time_ns : end_ns;
		early = step == 600 ? copy_of_model(job.model) : early;
	}
	assert_int_not_equal(timeline_step(&job.model->timeline, 501)->last, 501);
	open_screen();
	press("tstep:501\n");
	answer_with(early);
	screen();
	assert_int_equal(ui->cursor.asked_ns, end_ns);
	model_free(early);
}

/* Returns the job with 3 GiB at line 10, and starts one whose ids differ and that has 5 there. */
static struct model *act_then_and_now(void)
{
	struct model *then;

	hold(job_line(10), 3 * GIB);
	hold(job_line(20), GIB);
	then = copy_of_model(job.model);
	job_restart();
	hold(job_line(20), GIB);
	hold(job_line(10), 5 * GIB);
	job_wait(10 * SECOND);
	open_screen();
	return then;
}

TEST(a_baseline_of_now_holds_after_a_seek_and_one_of_then_after_the_return)
{
	struct model *then = act_then_and_now();

	press("2bt5s\n");
	answer_with(then);
	assert_line("3.0 GiB .*-2.0 GiB .*infer.py:10");
	assert_line("1.0 GiB +[━╸]* +· .*infer.py:20");
	press("bn");
	assert_line("5.0 GiB .*\\+2.0 GiB .*infer.py:10");
	press("t6s\n");
	answer_with(job.model);
	assert_line("5.0 GiB .*\\+2.0 GiB .*infer.py:10");
	model_free(then);
}

TEST(the_call_tree_and_the_flame_graphs_selection_follow_each_seek)
{
	struct model *then = act_then_and_now();

	press("2v");
	assert_line("5.0 GiB .*infer.py:10");
	press("t5s\n");
	answer_with(then);
	assert_line("3.0 GiB .*infer.py:10");
	assert_line("1.0 GiB .*infer.py:20");
	press("t6s\n");
	answer_with(job.model);
	assert_line("5.0 GiB .*infer.py:10");
	press("vvh");
	assert_line("1.0 GiB +16.7% .*infer.py:20");
	press("n");
	assert_line("1.0 GiB +16.7% .*infer.py:20");
	model_free(then);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ui_test(every_view_shows_the_instant_down_to_its_blocks_and_n_comes_back),
		ui_test(the_cursor_moves_at_once_and_old_figures_fade_if_the_answer_is_slow),
		ui_test(zooming_makes_the_steps_finer_and_centres_on_the_cursor),
		ui_test(an_instant_that_is_gone_has_no_figures_but_a_snapshot_of_then_does),
		ui_test(a_peaks_blocks_come_from_the_recording_only_if_they_add_up),
		ui_test(a_page_and_the_baseline_outlive_a_model_whose_ids_all_differ),
		ui_test(keys_that_only_rebuild_a_list_keep_the_moment),
		ui_test(brackets_walk_marks_steps_ooms_and_the_peak_in_order_and_back),
		ui_test(the_timeline_is_on_the_chart_and_in_a_list_that_leads_to_its_instants),
		ui_test(a_pause_is_in_the_header_and_explains_the_blocks_that_have_no_stack),
		ui_test(a_step_that_was_summed_up_is_found_through_the_recording),
		ui_test(a_baseline_of_now_holds_after_a_seek_and_one_of_then_after_the_return),
		ui_test(the_call_tree_and_the_flame_graphs_selection_follow_each_seek),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
