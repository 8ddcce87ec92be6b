/* The whole screen, on a canvas and with no terminal. */
#include "stage.h"

#include <signal.h>
#include <stdio.h>

static void act_awkward_job(int devices)
{
	uint32_t python[] = { job_python_frame("/env/site-packages/\x1b[31m.py", "\xff\a\n", 7),
			      job_python_frame("/srv/推理.py", "加载模型e\u0301", 88), 0 };
	uint32_t native[] = {
		job_native_frame("libtorch.so", "at::_ops::cat::call(std::vector<int> const&)"), 0
	};
	uint32_t awkward = job_stack((struct stack){ job_trace(python), job_trace(native) }),
		 plain = job_line(3);

	job_record(
		(struct record){ RECORD_JOB, .job = { job_string("名字\x1b]0;x\a"), .pid = 7 } });
	for (int i = 0; i < devices; i++) {
		job.device = NPU0 + i;
		hold(awkward, (i + 1) * GIB);
		hold(plain, 2 * MIB);
		job_malloc(MODULE_HCCL, BASE / 2 + i * GIB, 200 * MIB);
		if (i % 3)
			job_sample(64 * GIB, 8 * GIB);
		job_wait(SECOND);
	}
	if (devices > 1) {
		become(2, 4242, 3, "/bin/python \x1b[2J推理.py");
		begin_phase(1, "step start", 1);
		begin_phase(2, "前向\a", 0);
		hold(plain, GIB);
		mark(MARK_PAUSE, NULL);
		mark(MARK_SNAPSHOT, "快照\x1b[31m");
		end_phase(1);
		plant_stranger(99, "别人\n", GIB);
		job.process = 1;
	}
	job.stack = awkward;
	if (devices)
		job_malloc_fails(70 * GIB);
	job_wait(2 * SECOND);
}

/* From the OOM panel through every view and dialog. */
static const char tour[] = "s\033\0331g\ng\n\n\n\033\033\033vj\n\033vv\n\033v3j\n4\n\n4v5\n5vvvvv6d"
			   "i\0337v9p\n)87\n8?\033q";

TEST(every_view_draws_at_any_size_with_any_number_of_devices)
{
	static const int widths[] = { 1, 2, 3, 5, 9, 17, 30, 47, 66, 80, 133 };
	static const int heights[] = { 1, 2, 3, 4, 5, 7, 9, 13, 24, 41 };
	uint64_t seed = 1;

	for (int devices = 0; devices <= 16; devices++) {
		job_restart();
		act_awkward_job(devices);
		ui = ui_new(job.model, FEED_LIVE, false);
		for (const char *key = tour; *key; key++) {
			canvas.is_ascii = devices % 2;
			for (size_t i = 0; i < ARRAY_LEN(widths); i++)
				for (size_t j = (i + devices) % 3; j < ARRAY_LEN(heights); j += 3)
					draw(widths[i], heights[j]);
			draw(1 + random_below(&seed, 400), 1 + random_below(&seed, 120));
			if (devices % 8 == 0)
				draw(400, 120);
			ui_handle(ui,
				  (struct input){ *key == 'v' && ui->tab == TAB_OVERVIEW ? '2'
											 : *key },
				  &canvas);
		}
		assert_ptr_equal(ui->dialog, &quit_dialog);
		if (devices < 16)
			ui_free(ui);
	}
}

TEST(no_run_of_keys_and_clicks_breaks_it_while_the_job_changes)
{
	/* All but `w`, which writes a file. */
	static const int keys[] = {
		MOVE_KEYS,   PRESS_LEFT,  PRESS_RIGHT, PRESS_TAB,    PRESS_BACK_TAB,
		PRESS_ENTER, PRESS_ENTER, PRESS_ENTER, PRESS_ESCAPE, PRESS_BACKSPACE,
		CLICK,	     CLICK,	  CLICK,       '1',	     '2',
		'2',	     '3',	  '4',	       '4',	     '5',
		'5',	     'd',	  'm',	       '6',	     '7',
		'7',	     '8',	  '9',	       '[',	     ']',
		'{',	     '}',	  '(',	       ')',	     'a',
		't',	     '<',	  '>',	       'g',	     '+',
		'-',	     '0',	  '/',	       's',	     'r',
		'b',	     'B',	  ' ',	       'p',	     'v',
		'v',	     'o',	  'c',	       'f',	     'e',
		'i',	     'n',	  '?',	       U'加'
	};

	for (uint64_t round = 0; round < 24; round++) {
		uint64_t seed = round;

		job_restart();
		ui = ui_new(job.model, FEED_LIVE, round % 2);
		for (int step = 0; step < 600; step++) {
			struct input input = { keys[random_below(&seed, ARRAY_LEN(keys))] };
			const struct hotspot *hotspot;

			if (step % 150 == 20)
				act_awkward_job((int)round % 5);
			if (step == 500 && round % 3) {
				job_end_process();
				job_event(RECORD_END, (struct event){ 0 });
			}
			if (ui->wishes.seek && step % 3 == 0) {
				ui->wishes.seek = false;
				ui_arrive(ui,
					  step % 4 ? (struct finding){ ui->cursor.asked_ns,
								       step % 5 ? copy_of_model(
											  job.model)
										: model_new() }
						   : (struct finding){ ui->cursor.asked_ns,
								       .why = xstrdup("gone.") });
			}
			catch_up();
			draw(1 + random_below(&seed, 130), 1 + random_below(&seed, 40));
			input.x = random_below(&seed, canvas.width);
			input.y = random_below(&seed, canvas.height);
			hotspot = canvas_hotspot_at(&canvas, input.x, input.y);
			if (input.key != CLICK || !hotspot || hotspot->key != 'w')
				ui_handle(ui, input, &canvas);
		}
		if (round < 23)
			ui_free(ui);
	}
}

TEST(the_selection_stays_on_its_row_when_the_order_changes)
{
	uint32_t first = job_line(10), second = job_line(20);

	hold(first, 4 * GIB);
	hold(second, 2 * GIB);
	open_screen();
	press("2j");
	assert_shows("▸  2.0 GiB");
	hold(second, 6 * GIB);
	catch_up();
	assert_shows("▸  8.0 GiB");
	assert_int_equal(ui_page(ui)->list.cursor, 0);
}

TEST(sorting_goes_through_the_columns_and_reverses)
{
	uint32_t large = job_line(10), many = job_line(9);

	hold(large, 4 * GIB);
	for (int i = 0; i < 3; i++)
		hold(many, GIB);
	open_screen();
	press("2");
	assert_shows("▸  4.0 GiB");
	press("r");
	assert_shows("▲LIVE");
	assert_shows("▸  3.0 GiB");
	press("ss");
	assert_shows("▼BLOCKS");
	assert_shows("▸  3.0 GiB");
	press("sss");
	assert_shows("WHERE▲");
	assert_shows("▸  3.0 GiB"); /* line 9 comes before line 10 */
}

TEST(a_baseline_shows_what_grew_and_what_went)
{
	uint32_t grows = job_line(10), goes = job_line(20);

	hold(grows, GIB);
	job.stack = goes;
	job_malloc(MODULE_HCCL, BASE / 2, 300 * MIB);
	open_screen();
	press("2b");
	hold(grows, 2 * GIB);
	job_free(BASE / 2);
	catch_up();
	assert_shows("+2.0 GiB");
	assert_shows("-300 MiB");
	press("3");
	assert_shows("+1.7 GiB");
	press("B");
	assert_lacks("CHANGE");
}

TEST(a_pause_freezes_the_picture_and_an_oom_ends_it)
{
	uint32_t line = job_line(10);

	hold(line, GIB);
	open_screen();
	press(" ");
	hold(line, 2 * GIB);
	catch_up();
	assert_lacks("3.0 GiB");
	press(" ");
	assert_shows("3.0 GiB");
	press(" ");
	job_malloc_fails(70 * GIB);
	job_wait(2 * SECOND);
	catch_up();
	assert_lacks("FROZEN");
	assert_shows("Asked for 70.0 GiB");
}

static bool panel_is_lit(void)
{
	screen();
	for (int y = 1; y < canvas.height; y++)
		if (canvas_cell(&canvas, 100, y)->paper == PAPER_ALERT)
			return true;
	return false;
}

TEST(the_panel_rings_once_flashes_twice_a_second_at_most_and_stays)
{
	int changes = 0;
	bool was_lit;

	hold(job_line(10), GIB);
	open_screen();
	job_malloc_fails(70 * GIB);
	catch_up();
	assert_lacks("OUT OF MEMORY"); /* a retry may still come */
	job_wait(1100 * MILLISECOND);
	catch_up();
	assert_true(ui->wishes.ring);
	ui->wishes.ring = false;
	was_lit = panel_is_lit();
	for (int tenth = 1; tenth <= 100; tenth++) {
		ui->now_ns += SECOND / 10;
		catch_up();
		changes += panel_is_lit() != was_lit;
		was_lit = panel_is_lit();
		assert_true(changes <= 1 + tenth / 5);
	}
	assert_in_range(changes, 4, 7);
	assert_false(was_lit || ui->wishes.ring);
	assert_shows("OUT OF MEMORY");
	press("\033");
	catch_up();
	assert_lacks("OUT OF MEMORY");
}

TEST(a_word_being_typed_when_the_panel_comes_never_stops_the_job)
{
	hold(job_line(10), GIB);
	open_screen();
	press("/re");
	fail_at(job.stack, 70 * GIB);
	press("quesy");
	assert_shows("Filter: requesy");
	assert_shows("OUT OF MEMORY");
	press("\nqs\n");
	assert_int_equal(ui->wishes.signal, 0);
	press("qsy");
	assert_int_equal(ui->wishes.signal, SIGTERM);
}

TEST(lines_that_keep_failing_get_one_panel_each_until_the_job_dies_of_one)
{
	uint32_t lines[] = { job_line(10), job_line(20) };

	open_screen();
	for (int i = 0; i < 6; i++) {
		fail_at(lines[i % 2], (70 + i) * GIB);
		assert_int_equal(ui->dialog == &oom_panel, i < 2);
		press("\033");
	}
	end_job(1);
	assert_shows("Asked for 75.0 GiB");
	assert_shows("OOM 6 of 6");
}

TEST(a_job_that_got_over_its_oom_rests_on_its_peak)
{
	open_screen();
	fail_at(job_line(10), 100 * GIB);
	press("\033");
	hold(job_line(20), 40 * GIB);
	end_job(0);
	assert_shows("at the peak of npu:0");
	assert_shows("40.0 GiB");
}

TEST(a_job_that_has_ended_rests_on_its_peak)
{
	hold(job_line(10), 5 * GIB);
	open_screen();
	end_job(0);
	assert_shows("at the peak of npu:0");
	assert_shows("5.0 GiB");
	press("q");
	assert_true(ui->wishes.leave);
}

TEST(the_question_on_quitting_lapses_when_the_job_ends)
{
	hold(job_line(10), 5 * GIB);
	open_screen();
	press("q");
	assert_false(ui->wishes.leave);
	end_job(0);
	assert_true(ui->wishes.leave);
	assert_int_equal(ui->wishes.signal, 0);
}

TEST(one_line_has_a_row_for_each_operator_and_a_single_jump_is_no_growth)
{
	uint32_t line = defs_stack(&job.model->defs, job_line(10)).python;
	uint32_t cat = job_trace(
		(uint32_t[]){ job_native_frame("libtorch.so", "at::_ops::cat::call()"), 0 });
	uint32_t sum = job_trace((uint32_t[]){
		job_native_frame("libtorch.so", "at::_ops::sum_dim_IntList::call()"), 0 });

	job_wait(9 * SECOND);
	hold(job_stack((struct stack){ line, cat }), 3 * GIB);
	hold(job_stack((struct stack){ line, sum }), GIB);
	job_wait(4 * SECOND);
	open_screen();
	assert_shows("aten::cat");
	assert_shows("aten::sum ");
	assert_lacks("iB/s");
}

TEST(a_caching_allocator_that_reports_nothing_is_explained)
{
	uint32_t frame =
		job_native_frame("libtorch_npu.so", "c10_npu::NPUCachingAllocator::malloc()");

	job.stack = job_stack((struct stack){ 0, job_trace((uint32_t[]){ frame, 0 }) });
	job_malloc(MODULE_APP, BASE / 2, GIB);
	open_screen();
	assert_shows("No pool events");
	job_block(SOURCE_PTA, BASE / 2, MIB);
	catch_up();
	assert_lacks("No pool events");
}

TEST(the_largest_blocks_are_listed_when_there_are_too_many)
{
	job.device = DEVICE_HOST;
	job.stack = job_line(10);
	for (int64_t i = 1; i <= 30000; i++)
		job_block(SOURCE_TORCH, i * MIB, i);
	open_screen();
	press("\n\n\n");
	assert_shows("25,000 more are left out");
	assert_int_equal(ui_page(ui)->rows.items[0].block.size, 30000);
	assert_int_equal(ui_page(ui)->rows.items[4999].block.size, 25001);
	press("r");
	screen();
	assert_int_equal(ui_page(ui)->rows.items[4999].block.size, 5000);
}

static void hold_under(uint32_t outer, const char *function, int64_t bytes)
{
	uint32_t frames[] = { job_python_frame("job.py", function, 9), outer, 0 };

	hold(job_stack((struct stack){ job_trace(frames) }), bytes);
}

TEST(the_flame_graphs_keys_walk_zoom_and_open)
{
	uint32_t load = job_python_frame("job.py", "load", 1);
	uint32_t train = job_python_frame("job.py", "train", 2);

	hold_under(load, "read", 2 * GIB);
	hold_under(train, "forward", 5 * GIB);
	hold_under(train, "speck", MIB);
	hold_under(train, "backward", 3 * GIB);
	open_screen();
	press("2V");
	assert_line("5.0 GiB +50.0% .*forward");
	press("h");
	assert_line("2.0 GiB +20.0% .*read");
	press("kl");
	assert_line("8.0 GiB +80.0% .*train");
	press("+");
	assert_shows("zoomed in");
	assert_lacks("load");
	press("-jl");
	assert_line("1.0 MiB +0.0% .*speck");
	assert_shows("▸speck");
	press("kk");
	assert_line("10.0 GiB +100.0%");
	assert_lacks("zoomed in");
	press("j\n");
	assert_shows("8.0 GiB in 3 blocks");
}

static int count_branches(void)
{
	int count = 0;

	for (const char *at = screen(); *at; at++)
		count += text_starts_with(at, "┃ ├ ") || text_starts_with(at, "┃ └ ") ||
			 text_starts_with(at, "┃ │ ");
	return count;
}

TEST(a_small_panel_says_how_many_rows_its_ledger_lacks)
{
	char note[40];
	int all;

	hold(job_line(10), 30 * GIB);
	for (unsigned module = 1; module <= 12; module++)
		job_malloc(module, module * GIB, module * 40 * MIB);
	job_sample(64 * GIB, 20 * GIB);
	open_screen();
	fail_at(job_line(20), 40 * GIB);
	rows = 60;
	assert_line("WHERE IT WAS +HELD");
	all = count_branches();
	columns = 80;
	rows = 24;
	snprintf(note, sizeof(note), "WHERE IT WAS (%d more)", all - count_branches());
	assert_shows(note);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ui_test(every_view_draws_at_any_size_with_any_number_of_devices),
		ui_test(no_run_of_keys_and_clicks_breaks_it_while_the_job_changes),
		ui_test(the_selection_stays_on_its_row_when_the_order_changes),
		ui_test(sorting_goes_through_the_columns_and_reverses),
		ui_test(a_baseline_shows_what_grew_and_what_went),
		ui_test(a_pause_freezes_the_picture_and_an_oom_ends_it),
		ui_test(the_panel_rings_once_flashes_twice_a_second_at_most_and_stays),
		ui_test(a_word_being_typed_when_the_panel_comes_never_stops_the_job),
		ui_test(lines_that_keep_failing_get_one_panel_each_until_the_job_dies_of_one),
		ui_test(a_job_that_got_over_its_oom_rests_on_its_peak),
		ui_test(a_job_that_has_ended_rests_on_its_peak),
		ui_test(the_question_on_quitting_lapses_when_the_job_ends),
		ui_test(one_line_has_a_row_for_each_operator_and_a_single_jump_is_no_growth),
		ui_test(a_caching_allocator_that_reports_nothing_is_explained),
		ui_test(the_largest_blocks_are_listed_when_there_are_too_many),
		ui_test(the_flame_graphs_keys_walk_zoom_and_open),
		ui_test(a_small_panel_says_how_many_rows_its_ledger_lacks),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
