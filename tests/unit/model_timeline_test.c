#include "job.h"

#define A (1 * GIB)
#define B (8 * GIB)

static const struct timeline *timeline(void)
{
	return &job.model->timeline;
}

static void begin_step(uint32_t number)
{
	job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = number, .aux = number });
}

static void begin_phase(uint64_t id, uint32_t name)
{
	job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = id, .stack = name });
}

static void end(uint64_t id)
{
	job_event(RECORD_PHASE_END, (struct event){ .addr = id });
}

TEST(a_step_lasts_from_the_first_rank_to_the_last_and_has_the_worst_ones_figures)
{
	const struct step *step;
	uint64_t start_ns;

	begin_step(1);
	start_ns = job.time_ns;
	job_malloc(MODULE_HCCL, A, 100);
	job.process = 2;
	begin_step(1);
	job_malloc(MODULE_HCCL, A, 700);
	job_free(A);
	end(1);
	step = timeline_step(timeline(), 1);
	assert_int_equal(step->open, 1);
	job.process = 1;
	end(1);
	assert_int_equal(step->open, 0);
	assert_int_equal(step->start_ns, start_ns);
	assert_int_equal(step->end_ns, job.time_ns);
	assert_int_equal(step->sides[SIDE_ACCELERATORS].peak, 700);
	assert_int_equal(step->sides[SIDE_ACCELERATORS].end, 100);
	assert_null(timeline_step(timeline(), 2));
}

TEST(a_phase_has_its_own_peak_and_not_an_earlier_or_a_later_one)
{
	begin_phase(1, 0);
	job_malloc(MODULE_APP, A, 900);
	job_free(A);
	begin_phase(2, 0);
	job_malloc(MODULE_APP, A, 50); /* no pool comes for it */
	end(2);
	job_malloc(MODULE_HCCL, B, 100);
	end(1);
	assert_int_equal(timeline()->phases.items[0].sides[SIDE_ACCELERATORS].peak, 50);
	assert_int_equal(timeline()->phases.items[1].sides[SIDE_ACCELERATORS].peak, 900);
	assert_int_equal(timeline()->phases.items[1].sides[SIDE_ACCELERATORS].end, 150);
}

TEST(a_million_steps_keep_their_order_their_spike_and_the_newest_singly)
{
	const uint32_t count = 1000000, spike = 123457;
	uint32_t next = 1, widest = 0;

	for (uint32_t number = 1; number <= count; number++) {
		begin_step(number);
		if (number == spike) {
			job_malloc(MODULE_HCCL, A, GIB);
			job_free(A);
		}
		end(number);
	}
	assert_true(timeline()->steps.count <= MAX_STEPS);
	vec_each(step, &timeline()->steps) {
		assert_int_equal(step->first, next);
		assert_int_equal(step->sides[SIDE_ACCELERATORS].peak,
				 step->first <= spike && spike <= step->last ? GIB : 0);
		next = step->last + 1;
		widest = MAX(widest, next - step->first);
	}
	assert_int_equal(next, count + 1);
	assert_true(widest < count / 200);
	assert_int_equal(timeline_step(timeline(), 2)->last, 2);
	assert_int_equal(timeline_step(timeline(), count - 2000)->last, count - 2000);
}

TEST(phases_past_the_cap_are_summed_by_name_and_none_is_lost)
{
	int64_t count = 0, growth = 0;

	for (uint32_t i = 1; i <= 50000; i++) {
		begin_phase(i, i % 2 ? 1 : i);
		job_malloc(MODULE_HCCL, (uint64_t)i * 4096, 8);
		end(i);
	}
	vec_each(sum, &timeline()->sums) {
		count += sum->count;
		growth += sum->growth[SIDE_ACCELERATORS];
	}
	assert_true(timeline()->phases.count <= MAX_PHASES);
	assert_true(timeline()->sums.count <= MAX_PHASE_SUMS);
	assert_int_equal(count + timeline()->phases.count, 50000);
	assert_int_equal(growth, count * 8);
	assert_int_equal(timeline()->phases.items[0].id, 1);
}

TEST(phases_that_never_end_are_given_up)
{
	for (uint32_t i = 1; i <= MAX_OPEN_PHASES + 5; i++)
		begin_phase(i, 0);
	assert_int_equal(timeline()->phases.count, 5);
	assert_true(timeline()->phases.items[4].unfinished);
}

TEST(a_flood_of_marks_spares_pauses_and_snapshots)
{
	unsigned kinds[MARK_KIND_COUNT] = { 0 }, moments = 0;

	for (int i = 1; i <= 100000; i++)
		job_event(RECORD_MARK, (struct event){ .module = i % 1000 == 0	 ? MARK_SNAPSHOT
								 : i % 1000 == 1 ? MARK_PAUSE
										 : MARK_TEXT });
	vec_each(mark, &timeline()->marks) {
		kinds[mark->kind]++;
		moments += mark->has_moment;
	}
	assert_int_equal(kinds[MARK_SNAPSHOT], 100);
	assert_int_equal(kinds[MARK_PAUSE], 100);
	assert_int_equal(moments, MAX_SNAPSHOTS);
	assert_true(timeline()->marks.count <= MAX_MARKS);
	assert_int_equal(timeline()->marks.count + timeline()->marks_dropped, 100000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(
			a_step_lasts_from_the_first_rank_to_the_last_and_has_the_worst_ones_figures),
		job_test(a_phase_has_its_own_peak_and_not_an_earlier_or_a_later_one),
		job_test(a_million_steps_keep_their_order_their_spike_and_the_newest_singly),
		job_test(phases_past_the_cap_are_summed_by_name_and_none_is_lost),
		job_test(phases_that_never_end_are_given_up),
		job_test(a_flood_of_marks_spares_pauses_and_snapshots),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
