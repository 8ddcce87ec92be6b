/* The flight recorder, and saving a copy of it. */
#include "store_file.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "store/save.h"
#include "store/source.h"

#define ROUND_EVENTS 2000
#define ROUND_NOISE 650
#define MAX_ROUNDS 400

static uint64_t seed, digests[MAX_ROUNDS], times_ns[MAX_ROUNDS];
static int rounds;

static void start(void)
{
	seed = rounds = 0;
	file_record(MIB);
	job_record(
		(struct record){ RECORD_JOB, .job = { .recording_path = job_string(file.path) } });
}

/* One chunk of events, and perhaps a keyframe. */
static void play_round(int slots)
{
	for (int i = 0; i < ROUND_EVENTS; i++)
		churn(&seed, slots);
	/* Noise, so that the file fills at a rate that does not hang on how well events compress.
	 */
	for (int i = 0; i < ROUND_NOISE; i++)
		job_record((struct record){ RECORD_TICK,
					    .event = { job.time_ns, random_next(&seed),
						       .aux = (int64_t)random_next(&seed) } });
	file_sync();
	assert_in_range(file_bytes(), 1, MIB);
	digests[rounds] = digest_of(job.model);
	times_ns[rounds++] = job.time_ns;
}

static void check_every_round_that_is_kept(struct seeker *seeker)
{
	for (int i = 0; i < rounds; i++) {
		if (seeker_seek(seeker, times_ns[i]) == SEEK_DONE)
			assert_int_equal(digest_of(seeker_model(seeker)), digests[i]);
		else
			assert_true(times_ns[i] < seeker_earliest_ns(seeker));
	}
}

TEST(it_keeps_the_newest_and_never_more_while_peaks_and_ooms_outlive_it)
{
	struct seeker *seeker;

	start();
	job_tensor(GIB, 8 * GIB, 8 * GIB);
	job_malloc_fails(99 * GIB);
	job_wait(2 * SECOND);
	play_round(100);
	seeker = file_seeker();
	while (rounds < 200) {
		play_round(100);
		/* One cursor that follows, and now and then one that the writer has overtaken. */
		seeker_refresh(seeker);
		assert_int_equal(seeker_seek(seeker, job.time_ns), SEEK_DONE);
		assert_int_equal(digest_of(seeker_model(seeker)), digest_of(job.model));
		if (rounds % 50 == 0)
			check_every_round_that_is_kept(seeker);
	}
	assert_null(recorder_loss(file.recorder));
	/* A round takes about 20 KiB. */
	assert_in_range(seeker_earliest_ns(seeker), times_ns[100], times_ns[165]);
	assert_int_equal(seeker_seek(seeker, 0), SEEK_NOT_KEPT);
	assert_non_null(strstr(seeker_why(seeker), "no longer kept: the earliest is 2."));
	seeker_close(seeker);
	file_finish();
	file_check("no longer kept; peaks and OOMs are. This changes no figure.");
	assert_int_equal(job.model->verdicts[VERDICT_FAILED], 1);
}

TEST(a_cursor_that_the_writer_has_overtaken_gives_nothing_wrong)
{
	struct seeker *seeker;

	start();
	while (rounds < 70)
		play_round(100);
	seeker = file_seeker();
	assert_int_equal(seeker_seek(seeker, seeker_earliest_ns(seeker)), SEEK_DONE);
	while (rounds < 100)
		play_round(100);
	for (int i = 0; i < 70; i++)
		if (seeker_seek(seeker, times_ns[i]) == SEEK_DONE)
			assert_int_equal(digest_of(seeker_model(seeker)), digests[i]);
	seeker_close(seeker);
	file_finish();
}

/* What SIGKILL leaves of one round's writes, which go from `from` on and may wrap around. */
static void check_torn(const struct buf *before, const struct buf *after, size_t written)
{
	struct store_file live = file;
	struct stream *stream;
	size_t from = 0, wrapped;

	while (from < MIN(before->len, after->len) && before->data[from] == after->data[from])
		from++;
	file.fd = -1;
	file_create(before->data, before->len);
	wrapped = MIN(written, after->len - from);
	assert_int_equal(pwrite(file.fd, after->data + from, wrapped, (off_t)from), wrapped);
	if (from < 64) /* it wrapped: the lap's end is written and cut off first */
		assert_true(ftruncate(file.fd, (off_t)after->len) == 0 &&
			    pwrite(file.fd, after->data + after->len / 2,
				   after->len - after->len / 2, (off_t)after->len / 2) > 0);
	stream = file_read();
	assert_false(stream->approximate);
	assert_true(digest_of(stream->model) == digests[rounds - 1] ||
		    digest_of(stream->model) == digests[rounds - 2]);
	assert_null(strstr(stream_shortfall(stream, false), "damaged"));
	stream_free(stream);
	close(file.fd);
	file = live;
}

TEST(it_opens_wherever_a_write_is_cut_off)
{
	struct buf before, after;
	uint64_t cuts = 1;

	start();
	while (rounds < 40)
		play_round(1000);
	for (before = file_content(); rounds < 120; before = after) {
		play_round(1000);
		after = file_content();
		check_torn(&before, &after, random_below(&cuts, 2 * CHUNK_HEADER_BYTES));
		check_torn(&before, &after, random_below(&cuts, 40 * KIB));
		buf_free(&before);
	}
	buf_free(&before);
	file_finish();
}

/* Lets the job's state grow to about so many live blocks, of some 16 bytes each in a keyframe. */
static void grow_to(size_t blocks)
{
	do
		play_round(INT32_MAX);
	while (model_process(job.model, 1)->blocks[SOURCE_TORCH].count < blocks);
}

static void check_last_state_is_some_rounds(void)
{
	struct stream *stream = file_read();
	int found = 0;

	for (int i = 0; i < rounds; i++)
		found += digest_of(stream->model) == digests[i];
	assert_false(stream->approximate);
	assert_int_equal(found, 1);
	stream_free(stream);
}

TEST(a_state_of_a_quarter_of_the_size_loses_nothing)
{
	start();
	grow_to(16000);
	while (rounds < 150)
		play_round(100);
	assert_null(recorder_loss(file.recorder));
	file_check("no longer kept");
	file_finish();
}

TEST(a_state_that_does_not_fit_twice_is_told_and_the_last_one_is_kept)
{
	start();
	grow_to(50000);
	while (rounds < 80)
		play_round(100);
	assert_non_null(strstr(recorder_loss(file.recorder), "--keep is too small"));
	check_last_state_is_some_rounds();
	file_finish();
	assert_in_range(file_bytes(), MIB / 2, MIB);
	file_check("This changes no figure.");
}

TEST(a_state_larger_than_the_size_leaves_the_last_that_fitted)
{
	start();
	grow_to(100000);
	file_finish();
	assert_in_range(file_bytes(), 1, MIB);
	check_last_state_is_some_rounds();
}

static char directory[32], saved[64];

static int count_files(void)
{
	DIR *listing = opendir(directory);
	int count = -2;

	assert_non_null(listing);
	while (readdir(listing))
		count++;
	closedir(listing);
	return count;
}

static void make_directory(void)
{
	snprintf(directory, sizeof(directory), "/tmp/memtop-test-XXXXXX");
	assert_non_null(mkdtemp(directory));
	snprintf(saved, sizeof(saved), "%s/saved.memtop", directory);
}

/* The copy becomes the file. */
static void take_saved(void)
{
	struct buf copy = { 0 };

	assert_int_equal(count_files(), 1);
	assert_int_equal(buf_read_file(&copy, saved, GIB), 0);
	assert_true(unlink(saved) == 0 && rmdir(directory) == 0);
	recorder_close(file.recorder);
	file_create(copy.data, copy.len);
	buf_free(&copy);
}

TEST(a_saved_copy_has_every_instant_that_was_kept_and_replaces_nothing)
{
	struct seeker *seeker;
	uint64_t earliest_ns;
	char *why;

	start();
	while (rounds < 80)
		play_round(100);
	seeker = file_seeker();
	earliest_ns = seeker_earliest_ns(seeker);
	seeker_close(seeker);
	make_directory();
	assert_null(save_recording(job.model, saved));
	why = save_recording(job.model, saved);
	assert_non_null(strstr(why, "exists, and is left as it is"));
	free(why);

	take_saved();
	file_check("no longer kept");
	seeker = file_seeker();
	assert_int_equal(seeker_earliest_ns(seeker), earliest_ns);
	check_every_round_that_is_kept(seeker);
	seeker_close(seeker);
}

TEST(a_job_with_no_recording_is_saved_as_it_is_now)
{
	file_record(0);
	random_job_start(1);
	for (int i = 0; i < 100; i++)
		random_job_act();
	make_directory();
	assert_null(save_recording(job.model, saved));
	take_saved();
	file_check("no longer kept");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(it_keeps_the_newest_and_never_more_while_peaks_and_ooms_outlive_it),
		job_test(a_cursor_that_the_writer_has_overtaken_gives_nothing_wrong),
		job_test(it_opens_wherever_a_write_is_cut_off),
		job_test(a_state_of_a_quarter_of_the_size_loses_nothing),
		job_test(a_state_that_does_not_fit_twice_is_told_and_the_last_one_is_kept),
		job_test(a_state_larger_than_the_size_leaves_the_last_that_fitted),
		job_test(a_saved_copy_has_every_instant_that_was_kept_and_replaces_nothing),
		job_test(a_job_with_no_recording_is_saved_as_it_is_now),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
