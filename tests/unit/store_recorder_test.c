/* Recordings as files. */
#include "random_job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reports.h"
#include "store/recorder.h"
#include "store/seeker.h"
#include "store/source.h"

static struct recorder *recorder;
static char path[32];
static int file = -1;

static void add_to_recorder(const struct record *record, uint64_t before_ns)
{
	recorder_add(recorder, record, before_ns);
}

static void new_file(void)
{
	if (file >= 0)
		close(file);
	file = memfd_create("recording", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
}

static void record_job(int actions)
{
	new_file();
	recorder = recorder_new(dup(file), job.model);
	job.listener = add_to_recorder;
	random_job_start(1);
	while (actions-- > 0)
		random_job_act();
}

static struct stream *read_file(uint64_t wanted_ns)
{
	char *why = NULL;
	struct stream *stream = source_read_file(path, wanted_ns, &why);

	assert_non_null(stream);
	return stream;
}

/* shortfall is a part of the sentence, or NULL for none. */
static void check_file(const char *shortfall)
{
	struct stream *stream = source_read_recording(path, &(char *){ 0 });
	char *expected = reports_of(job.model), *got = reports_of(stream->model);
	const char *sentence = stream_shortfall(stream, false);

	assert_string_equal(got, expected);
	assert_true(shortfall ? sentence && strstr(sentence, shortfall) : !sentence);
	free(expected);
	free(got);
	stream_free(stream);
}

static void check_refusal(const char *reason)
{
	char *why = NULL;

	assert_null(source_read_file(path, UINT64_MAX, &why));
	assert_non_null(strstr(why, reason));
	free(why);
}

TEST(a_recording_can_be_read_while_it_is_written_and_is_whole_at_the_end)
{
	record_job(300);
	assert_true(recorder_sync(recorder, UINT64_MAX));
	check_file("stops short");
	random_job_end();
	recorder_close(recorder);
	check_file(NULL);
}

TEST(the_events_stand_in_for_a_damaged_last_keyframe)
{
	record_job(300);
	random_job_end();
	recorder_close(recorder);
	assert_int_equal(pwrite(file, "damage", 6, lseek(file, 0, SEEK_END) - 100), 6);
	check_file(NULL);
}

TEST(a_late_instant_of_a_long_recording_is_reached_from_a_keyframe)
{
	uint64_t wanted_ns = 0;
	struct moment now = { 0 };
	struct seeker *seeker;
	struct stream *stream;

	record_job(0);
	job.device = DEVICE_HOST;
	job.stack = 1;
	for (int64_t i = 1; i <= 600000; i++) {
		job_block(SOURCE_TORCH, 64, i);
		wanted_ns = i == 590000 ? job.time_ns : wanted_ns;
		job_block_free(SOURCE_TORCH, 64);
	}
	random_job_end();
	recorder_close(recorder);
	seeker = seeker_open(path, &(char *){ 0 });
	assert_int_equal(seeker_seek(seeker, wanted_ns), SEEK_DONE);
	moment_take_now(&now, seeker_model(seeker));
	assert_int_equal(job_held(&now, 1, SOURCE_TORCH), 590000);
	moment_free(&now);
	seeker_close(seeker);
	stream = read_file(wanted_ns);
	assert_int_equal(stream->keyframes_loaded, 1);
	assert_true(stream->has_wanted);
	assert_int_equal(job_held(&stream->wanted, 1, SOURCE_TORCH), 590000);
	assert_null(stream_shortfall(stream, false));
	stream_free(stream);
}

TEST(a_keyframe_alone_has_the_peaks_and_ooms_and_says_what_it_lacks)
{
	record_job(300);
	random_job_end();
	recorder_close(recorder);
	new_file();
	assert_int_equal(recorder_write_keyframe(file, job.model), 0);
	check_file("no longer kept");
}

TEST(a_full_disk_ends_the_recording_and_nothing_else)
{
	recorder = recorder_new(open("/dev/full", O_WRONLY), job.model);
	job.listener = add_to_recorder;
	job_tensor(GIB, MIB, 2 * MIB);
	assert_true(recorder_sync(recorder, UINT64_MAX));
	assert_int_equal(recorder_error(recorder), ENOSPC);
	job_block_free(SOURCE_PTA, GIB);
	recorder_close(recorder);
}

TEST(a_file_with_nothing_to_show_gets_a_sentence)
{
	new_file();
	check_refusal("is not a memtop recording");
	assert_int_equal(pwrite(file, "\x89memtop\n\1\0\0\0", 12, 0), 12);
	check_refusal("before its first event");
	assert_int_equal(pwrite(file, "\3", 1, 8), 1);
	check_refusal("has format 3, and this memtop reads up to 2");
	snprintf(path, sizeof(path), "/");
	check_refusal("Is a directory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_recording_can_be_read_while_it_is_written_and_is_whole_at_the_end),
		job_test(the_events_stand_in_for_a_damaged_last_keyframe),
		job_test(a_late_instant_of_a_long_recording_is_reached_from_a_keyframe),
		job_test(a_keyframe_alone_has_the_peaks_and_ooms_and_says_what_it_lacks),
		job_test(a_full_disk_ends_the_recording_and_nothing_else),
		job_test(a_file_with_nothing_to_show_gets_a_sentence),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
