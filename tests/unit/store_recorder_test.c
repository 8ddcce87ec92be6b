/* Recordings as files: whole, cut, damaged, and on a disk that fills. */
#include "store_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "store/chunk.h"
#include "store/source.h"

#define CHUNKS 5

static void act(int actions)
{
	while (actions-- > 0)
		random_job_act();
}

static void record_job(int actions)
{
	file_record(0);
	random_job_start(1);
	act(actions);
}

TEST(a_recording_can_be_read_while_it_is_written_and_is_whole_at_the_end)
{
	record_job(300);
	file_sync();
	file_check("stops short");
	file_finish();
	file_check(NULL);
}

TEST(the_events_stand_in_for_a_damaged_last_keyframe)
{
	record_job(300);
	file_finish();
	assert_int_equal(pwrite(file.fd, "damage", 6, file_bytes() - 100), 6);
	file_check(NULL);
}

/* After each of a few chunks of events. A keyframe follows the last. */
static struct {
	uint64_t digest, time_ns;
	int64_t end;
} after[CHUNKS];

static struct buf record_chunks(void)
{
	record_job(0);
	for (int i = 0; i < CHUNKS; i++) {
		act(2);
		if (i == CHUNKS - 1)
			job_event(RECORD_END, (struct event){ 0 });
		file_sync();
		after[i].digest = digest_of(job.model);
		after[i].time_ns = job.model->time_ns;
		after[i].end = file_bytes();
	}
	recorder_close(file.recorder);
	return file_content();
}

TEST(cut_at_any_byte_it_gives_every_whole_chunk_and_says_where_it_stops)
{
	struct buf whole = record_chunks();
	int last = CHUNKS - 1;

	for (int64_t len = file_bytes(); len >= after[0].end; len--) {
		struct stream *stream;

		assert_int_equal(ftruncate(file.fd, len), 0);
		last -= len < after[last].end;
		stream = file_read();
		assert_int_equal(digest_of(stream->model), after[last].digest);
		if (last == CHUNKS - 1)
			assert_null(stream_shortfall(stream, false));
		else
			assert_non_null(
				strstr(stream_shortfall(stream, false), "stops short, at 0."));
		stream_free(stream);
	}
	buf_free(&whole);
}

/* The byte at `at` is changed or gone. Only the instants from its chunk to the keyframe may be. */
static void check_damage_at(int64_t at)
{
	struct seeker *seeker = file_seeker();
	char *why = NULL;
	struct stream *stream = seeker_read_all(seeker, &why);
	bool lacks_any = false;

	assert_non_null(stream);
	assert_int_equal(digest_of(stream->model), after[CHUNKS - 1].digest);
	assert_false(stream->approximate);
	for (int i = 0; i < CHUNKS; i++) {
		if (seeker_seek(seeker, after[i].time_ns) == SEEK_DONE) {
			assert_int_equal(digest_of(seeker_model(seeker)), after[i].digest);
		} else {
			assert_true(at < after[i].end);
			lacks_any = true;
		}
	}
	if (lacks_any)
		assert_non_null(
			strstr(stream_shortfall(stream, false), "damaged: the instants from"));
	stream_free(stream);
	seeker_close(seeker);
}

TEST(damaged_at_any_byte_it_gives_all_else_and_says_what_is_missing)
{
	struct buf whole = record_chunks();
	size_t keyframe_content = after[CHUNKS - 1].end + 2 * CHUNK_HEADER_BYTES;

	for (size_t at = 0; at < whole.len; at += at < keyframe_content ? 1 : 37) {
		/* Another number in the preamble is a newer format, as far as anyone can tell. */
		if (at >= 8 && at < PREAMBLE_BYTES)
			continue;
		whole.data[at] ^= 1 << at % 8;
		file_create(whole.data, whole.len);
		whole.data[at] ^= 1 << at % 8;
		check_damage_at((int64_t)at);
		if (at < PREAMBLE_BYTES)
			continue;
		file_create(whole.data, at);
		assert_int_equal(write_all(file.fd, whole.data + at + 1, whole.len - at - 1), 0);
		check_damage_at((int64_t)at);
	}
	buf_free(&whole);
}

TEST(with_no_keyframe_after_the_damage_the_figures_are_marked_approximate)
{
	struct buf whole = record_chunks();
	struct seeker *seeker;
	struct stream *stream;

	whole.data[after[1].end - 5] ^= 1;
	file_create(whole.data, after[CHUNKS - 1].end);
	stream = file_read();
	assert_non_null(strstr(stream_shortfall(stream, false), "on are approximate"));
	seeker = file_seeker();
	assert_int_equal(seeker_seek(seeker, after[3].time_ns), SEEK_DONE);
	assert_true(seeker_is_approximate(seeker));
	assert_int_equal(seeker_seek(seeker, after[0].time_ns), SEEK_DONE);
	assert_false(seeker_is_approximate(seeker));
	assert_int_equal(digest_of(seeker_model(seeker)), after[0].digest);
	seeker_close(seeker);
	stream_free(stream);
	buf_free(&whole);
}

TEST(a_second_recording_joined_on_is_not_mixed_in)
{
	struct buf other = record_chunks();

	job_restart();
	record_job(300);
	file_sync();
	file_finish();
	assert_int_equal(pwrite(file.fd, other.data, after[0].end, file_bytes()), after[0].end);
	assert_int_equal(pwrite(file.fd, other.data, other.len, file_bytes()), other.len);
	file_check(NULL);
	buf_free(&other);
}

static void limit_files(rlim_t bytes)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

static void fill_the_disk_for_a_while(int64_t keep_bytes, int actions_before)
{
	int64_t bytes;
	int error;

	job_restart();
	file_record(keep_bytes);
	random_job_start(1);
	act(actions_before);
	if (actions_before)
		file_sync();
	bytes = file_bytes();
	limit_files(bytes + 5);
	for (int i = 0; i < 3; i++) {
		act(50);
		recorder_sync(file.recorder, UINT64_MAX);
	}
	error = recorder_error(file.recorder);
	limit_files(RLIM_INFINITY);
	assert_int_equal(error, EFBIG);
	assert_true(file_bytes() == bytes || !actions_before);

	act(50);
	file_sync();
	assert_int_equal(recorder_error(file.recorder), 0);
	assert_string_equal(recorder_loss(file.recorder), strerror(EFBIG));
	act(50);
	file_sync();
	file_check(actions_before || !keep_bytes ? "the disk was full" : "no longer kept");
	file_finish();
}

TEST(a_recording_goes_on_when_space_comes_back_and_tells_of_the_gap)
{
	fill_the_disk_for_a_while(0, 100);
	fill_the_disk_for_a_while(MIB, 100);
	fill_the_disk_for_a_while(0, 0);
	fill_the_disk_for_a_while(MIB, 0);
}

TEST(a_disk_that_stays_full_ends_nothing_else)
{
	file_record(0);
	recorder_close(file.recorder);
	file.recorder = recorder_new(open("/dev/full", O_WRONLY), job.model, 0);
	job_tensor(GIB, MIB, 2 * MIB);
	file_sync();
	assert_int_equal(recorder_error(file.recorder), ENOSPC);
	job_block_free(SOURCE_PTA, GIB);
	file_finish();
}

TEST(a_file_with_nothing_to_show_gets_a_sentence)
{
	file_create("", 0);
	file_check_refusal("is not a memtop recording");
	file_create("\x89memtop\n\1\0\0\0", 12);
	file_check_refusal("before its first event");
	file_create("\x89memtop\n\5\0\0\0", 12);
	file_check_refusal("has format 5, and this memtop reads up to 4");
	snprintf(file.path, sizeof(file.path), "/");
	file_check_refusal("Is a directory");
}

/* How many keyframes so many records of a small job bring, after that many stacks. */
static int keyframes_in(uint32_t stacks, int records)
{
	struct chunk chunk;
	struct buf whole;
	uint32_t trace;
	int64_t start;
	int count = 0;

	file_record(0);
	trace = job_trace((uint32_t[]){ job_python_frame("infer.py", "serve", 1), 0 });
	for (uint32_t id = 1; id <= stacks; id++)
		job_stack((struct stack){ .python = trace });
	job_block(SOURCE_PTA, GIB, MIB);
	file_sync();
	start = file_bytes();
	for (int i = 0; i < records / 2; i++) {
		job_block_free(SOURCE_PTA, GIB);
		job_block(SOURCE_PTA, GIB, MIB);
	}
	file_sync();
	whole = file_content();
	for (size_t at = start; at < whole.len; at += CHUNK_HEADER_BYTES + chunk.stored_bytes) {
		assert_true(chunk_parse_header(whole.data + at, &chunk));
		count += chunk.kind == CHUNK_KEYFRAME && chunk.flags & CHUNK_FIRST;
	}
	buf_free(&whole);
	file_finish();
	return count;
}

/* One may be put off for up to four gaps, while the drain rests from the last. */
TEST(a_small_job_gets_a_keyframe_every_400_000_records)
{
	assert_in_range(keyframes_in(0, 2100000), 2, 5);
}

TEST(a_job_with_very_many_stacks_gets_fewer)
{
	assert_int_equal(keyframes_in(300000, 1200000), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_recording_can_be_read_while_it_is_written_and_is_whole_at_the_end),
		job_test(the_events_stand_in_for_a_damaged_last_keyframe),
		job_test(cut_at_any_byte_it_gives_every_whole_chunk_and_says_where_it_stops),
		job_test(damaged_at_any_byte_it_gives_all_else_and_says_what_is_missing),
		job_test(with_no_keyframe_after_the_damage_the_figures_are_marked_approximate),
		job_test(a_second_recording_joined_on_is_not_mixed_in),
		job_test(a_recording_goes_on_when_space_comes_back_and_tells_of_the_gap),
		job_test(a_disk_that_stays_full_ends_nothing_else),
		job_test(a_file_with_nothing_to_show_gets_a_sentence),
		job_test(a_small_job_gets_a_keyframe_every_400_000_records),
		job_test(a_job_with_very_many_stacks_gets_fewer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
