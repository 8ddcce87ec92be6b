/* Any instant of a recording, against what the job's own model was then. */
#include "store_file.h"

#include "analysis/when.h"
#include "store/frame_names.h"

#define SAMPLES 200

static struct {
	uint64_t time_ns, digest;
} samples[SAMPLES];

/* Long enough for several keyframes. */
static void record_samples(void)
{
	uint64_t seed = 7;

	file_record(0);
	random_job_start(1);
	for (int i = 0; i < SAMPLES; i++) {
		random_job_act();
		job.process = 9;
		for (int j = 0; j < 4000; j++)
			churn(&seed, 100);
		samples[i].time_ns = job.time_ns;
		samples[i].digest = digest_of(job.model);
		job.time_ns += 10 * MICROSECOND;
	}
	file_finish();
}

static void check_sample(const struct model *model, int index, uint64_t later_ns)
{
	assert_int_equal(model->time_ns, samples[index].time_ns + later_ns);
	assert_int_equal(digest_of(model), samples[index].digest);
}

static int count_slices(struct seeker *seeker, int index)
{
	int slices = 1;

	seeker_aim(seeker, samples[index].time_ns);
	for (; seeker_work(seeker, 0) == SEEK_BUSY; slices++)
		continue;
	check_sample(seeker_model(seeker), index, 0);
	return slices;
}

TEST(every_instant_is_as_it_was_from_wherever_the_cursor_comes)
{
	struct seeker *seeker;
	struct model *copy;
	uint64_t seed = 1;
	int from_start;

	record_samples();
	seeker = file_seeker();
	assert_int_equal(seeker_earliest_ns(seeker), 0);
	assert_int_equal(seeker_latest_ns(seeker), job.model->time_ns);
	for (int i = 0; i < SAMPLES; i++) {
		assert_int_equal(seeker_seek(seeker, samples[i].time_ns + MICROSECOND), SEEK_DONE);
		check_sample(seeker_model(seeker), i, MICROSECOND);
	}
	for (int i = 0; i < 8; i++) {
		/* One that is given up half way. */
		seeker_aim(seeker, samples[random_below(&seed, SAMPLES)].time_ns);
		for (int j = 0; j < 5; j++)
			seeker_work(seeker, 0);
		count_slices(seeker, (int)random_below(&seed, SAMPLES));
	}

	/* Slices count the work: a step forward is a step, and the end no further than a keyframe.
	 */
	count_slices(seeker, 0);
	from_start = count_slices(seeker, 50);
	assert_in_range(count_slices(seeker, 51), 1, from_start / 10);
	assert_in_range(count_slices(seeker, SAMPLES - 1), 1, from_start * 2);

	copy = seeker_copy_model(seeker);
	assert_int_equal(seeker_seek(seeker, job.model->time_ns + 1), SEEK_NOT_YET);
	assert_non_null(strstr(seeker_why(seeker), "has not been reached"));
	seeker_close(seeker);
	check_sample(copy, SAMPLES - 1, 0);
	model_free(copy);
}

TEST(a_refresh_brings_what_a_running_job_has_written_since)
{
	struct seeker *seeker = NULL;

	file_record(0);
	random_job_start(1);
	for (int i = 0; i < 20; i++) {
		random_job_act();
		file_sync();
		if (!seeker)
			seeker = file_seeker();
		else
			assert_int_equal(seeker_seek(seeker, job.model->time_ns), SEEK_NOT_YET);
		seeker_refresh(seeker);
		assert_int_equal(seeker_seek(seeker, job.model->time_ns), SEEK_DONE);
		assert_int_equal(digest_of(seeker_model(seeker)), digest_of(job.model));
		job_wait(MILLISECOND);
	}
	file_finish();
	seeker_close(seeker);
}

/* In the same microsecond as the event before. */
static void at_once(enum record_type type, struct event event)
{
	job.time_ns -= MICROSECOND;
	job_event(type, event);
}

static int64_t used_at(struct seeker *seeker, const char *text)
{
	struct moment moment = { 0 };
	struct when when;

	assert_true(when_parse(text, &when));
	assert_null(when_resolve(&when, job.model, &moment));
	assert_true(when.must_seek);
	seeker_aim_within(seeker, when.time_ns, when_is_reached, &when);
	assert_int_equal(seeker_work(seeker, SEEK_NO_LIMIT), SEEK_DONE);
	return model_device(seeker_model(seeker), NPU0)->usage.sources[SOURCE_PTA].used;
}

TEST(a_step_or_a_mark_is_told_from_other_events_of_its_microsecond)
{
	struct event block = { .addr = GIB, .size = 1, .source = SOURCE_PTA };
	struct seeker *seeker;

	file_record(0);
	job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = 1 });
	job_event(RECORD_BLOCK_ALLOC, block);
	at_once(RECORD_PHASE_END, (struct event){ .addr = 1 });
	block.addr++;
	at_once(RECORD_BLOCK_ALLOC, block);
	at_once(RECORD_MARK, (struct event){ .stack = job_string("loaded") });
	block.addr++;
	at_once(RECORD_BLOCK_ALLOC, block);
	file_finish();
	seeker = file_seeker();
	assert_int_equal(used_at(seeker, "mark:loaded"), 2);
	assert_int_equal(used_at(seeker, "step:1"), 1);
	assert_int_equal(used_at(seeker, "0.000002s"), 3);
	seeker_close(seeker);
}

TEST(an_instant_gets_the_names_that_came_after_it)
{
	struct frame frame = { FRAME_NATIVE, .offset = 64 };
	const struct frame *named;
	struct seeker *seeker;
	struct model *then;
	uint64_t time_ns;

	file_record(0);
	frame.module = job_string("/lib/libmodel.so");
	job_record((struct record){ RECORD_FRAME, 1, .frame = frame });
	job_wait(SECOND);
	time_ns = job.time_ns;
	job_wait(SECOND);
	frame.inlined_into = job_native_frame("/lib/libmodel.so", "forward");
	frame.function = job_string("grow");
	job_record((struct record){ RECORD_FRAME, 1, .frame = frame });
	file_finish();

	seeker = file_seeker();
	assert_int_equal(seeker_seek(seeker, time_ns), SEEK_DONE);
	then = seeker_take_model(seeker);
	assert_int_equal(defs_frame(&then->defs, 1)->function, 0);
	frame_names_borrow(then, job.model);
	named = defs_frame(&then->defs, 1);
	assert_string_equal(model_string(then, named->function), "grow");
	named = defs_frame(&then->defs, named->inlined_into);
	assert_string_equal(model_string(then, named->function), "forward");
	model_free(then);
	seeker_close(seeker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(every_instant_is_as_it_was_from_wherever_the_cursor_comes),
		job_test(a_refresh_brings_what_a_running_job_has_written_since),
		job_test(a_step_or_a_mark_is_told_from_other_events_of_its_microsecond),
		job_test(an_instant_gets_the_names_that_came_after_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
