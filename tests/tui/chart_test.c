#include "../unit/job.h"

#include <locale.h>

#include "tui/chart.h"

#define HOUR (3600 * SECOND)
#define BASE 0x100000000000

static struct canvas canvas;

static void draw(int width, bool is_ascii, uint64_t span_ns)
{
	struct chart chart = chart_of_device(job.model, job_device(),
					     (struct window){ job.model->time_ns, span_ns, true });
	struct landmarks landmarks = { 0 };

	landmarks_find(&landmarks, job.model, 0);
	chart.landmarks = &landmarks;
	canvas.is_ascii = is_ascii;
	canvas_resize(&canvas, width, 18);
	chart_draw(&canvas, canvas_rect(&canvas), &chart);
	vec_free(&landmarks.all);
}

/* How many cells of a row have one of the curves, or that character if it is not 0. */
static int count_in_row(int y, uint32_t character)
{
	int count = 0;

	for (int x = 0; x < canvas.width; x++) {
		const struct cell *cell = canvas_cell(&canvas, x, y);

		count += character ? cell->character == character
				   : cell->ink >= INK_USED && cell->ink <= INK_DRIVER;
	}
	return count;
}

TEST(a_spike_of_a_microsecond_shows_at_every_zoom_that_holds_it)
{
	job_tensor(BASE, 16 * GIB, 16 * GIB);
	job_sample(64 * GIB, 48 * GIB);
	job_wait(100 * HOUR);
	job_tensor(2 * BASE, 48 * GIB, 48 * GIB);
	job_block_free(SOURCE_PTA, 2 * BASE);
	job_free(2 * BASE);
	for (int level = 0; zoom_span_ns(level) < 1000 * HOUR; level++) {
		/* Time passes, so that the spike lies a third of the way back at this zoom. */
		job_wait(100 * HOUR + zoom_span_ns(level) / 3 - job.model->time_ns);
		job_tensor(3 * BASE, MIB, 2 * MIB);
		job_block_free(SOURCE_PTA, 3 * BASE);
		job_free(3 * BASE);
		for (int width = 30; width <= 400; width += 37) {
			draw(width, width % 2, zoom_span_ns(level));
			assert_in_range(count_in_row(1, 0), 1, 2 + width / 50);
			assert_true(count_in_row(16, 0) > count_in_row(1, 0));
		}
	}
}

TEST(an_oom_is_marked_where_it_happened_under_the_capacity_line)
{
	job_tensor(BASE, 32 * GIB, 32 * GIB);
	job_sample(64 * GIB, 32 * GIB);
	job_wait(5 * SECOND);
	job_malloc_fails(40 * GIB);
	job_wait(15 * SECOND);
	draw(108, false, 20 * SECOND);
	assert_int_equal(count_in_row(1, U'▼'), 1);
	/* 100 columns follow the border and the axis, and 5 s is a quarter of them. */
	assert_true(canvas_cell(&canvas, 7 + 24, 1)->character == U'▼' ||
		    canvas_cell(&canvas, 7 + 25, 1)->character == U'▼');
	assert_int_equal(count_in_row(1, U'╌'), 99);
	assert_int_equal(count_in_row(7, 0), 0);
	assert_true(count_in_row(10, 0) >= 99);
}

TEST(a_stretch_in_which_the_device_did_not_answer_is_a_gap)
{
	struct chart chart;

	job_tensor(BASE, GIB, GIB);
	job_sample(64 * GIB, 3 * GIB);
	job_wait(10 * SECOND);
	job_event(RECORD_DEVICE, (struct event){ .flags = SAMPLE_MISSING });
	job_wait(10 * SECOND);
	job_sample(64 * GIB, 3 * GIB);
	job_wait(10 * SECOND);
	chart = chart_of_device(job.model, job_device(),
				(struct window){ job.model->time_ns, job.model->time_ns });
	chart.plots[0] =
		(struct plot){ "unexplained", SERIES_UNEXPLAINED, INK_DRIVER, STROKE_LINE };
	chart.plot_count = 1;
	canvas.is_ascii = true;
	canvas_resize(&canvas, 68, 18);
	chart_draw(&canvas, canvas_rect(&canvas), &chart);
	assert_in_range(count_in_row(2, 0), 39, 42);
	assert_in_range(count_in_row(16, '?'), 18, 21);
	for (int y = 3; y < 17; y++)
		assert_int_equal(count_in_row(y, 0), 0);
}

TEST(tensors_that_sleep_are_an_outline_with_nothing_under_it)
{
	job_sample(64 * GIB, 64 * GIB);
	job_create(1, 48 * GIB);
	job_map(BASE, 48 * GIB, 1);
	job_reserved(48 * GIB);
	job_block(SOURCE_PTA, BASE, 48 * GIB);
	job_wait(10 * SECOND);
	job_unmap(BASE);
	job_release(1);
	job_wait(10 * SECOND);
	draw(68, true, 20 * SECOND);
	assert_in_range(count_in_row(5, 0), 58, 60);
	assert_in_range(count_in_row(10, 0), 28, 32);
}

TEST(what_is_used_beside_sleeping_tensors_is_solid_only_as_high_as_the_driver)
{
	job_sample(64 * GIB, 64 * GIB);
	job_create(1, 32 * GIB);
	job_map(BASE, 32 * GIB, 1);
	job_reserved(32 * GIB);
	job_block(SOURCE_PTA, BASE, 32 * GIB);
	for (int cycle = 0; cycle < 400; cycle++) {
		job_unmap(BASE);
		job_release(1);
		job_tensor(2 * BASE, 30 * GIB, 30 * GIB);
		job_wait(25 * MILLISECOND);
		job_block_free(SOURCE_PTA, 2 * BASE);
		job_free(2 * BASE);
		job_create(1, 32 * GIB);
		job_map(BASE, 32 * GIB, 1);
		job_wait(25 * MILLISECOND);
	}
	draw(68, true, 20 * SECOND);
	assert_int_equal(count_in_row(5, ':'), 0);
	assert_in_range(count_in_row(12, ':'), 58, 60);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_spike_of_a_microsecond_shows_at_every_zoom_that_holds_it),
		job_test(an_oom_is_marked_where_it_happened_under_the_capacity_line),
		job_test(a_stretch_in_which_the_device_did_not_answer_is_a_gap),
		job_test(tensors_that_sleep_are_an_outline_with_nothing_under_it),
		job_test(what_is_used_beside_sleeping_tensors_is_solid_only_as_high_as_the_driver),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
