/* A stream that is whole, cut, damaged or newer. */
#include "store_file.h"

#include "store/batch.h"
#include "store/keyframe.h"
#include "store/stream.h"

#define EVENT_CHUNKS 5
#define KEYFRAME_AFTER 3 /* event chunks */

static struct {
	struct buf bytes;
	struct batch batch;
	struct compressor compressor;
	size_t starts[EVENT_CHUNKS], ends[EVENT_CHUNKS]; /* of the event chunks */
	/* The job as it was after so many of them. */
	uint64_t digests[EVENT_CHUNKS + 1];
} made;

static void add_to_batch(const struct record *record, uint64_t before_ns)
{
	batch_add(&made.batch, record, before_ns);
}

static void close_batch(int index)
{
	made.starts[index] = made.bytes.len;
	batch_put(&made.batch, &made.compressor, &made.bytes);
	made.ends[index] = made.bytes.len;
	made.digests[index + 1] = digest_of(job.model);
}

static void make_stream(void)
{
	struct buf keyframe = { 0 };

	made.bytes.len = made.batch.sequence = 0;
	job.listener = add_to_batch;
	preamble_put(&made.bytes);
	random_job_start(5);
	for (int index = 0; index < EVENT_CHUNKS; index++) {
		for (int i = 0; i < 4; i++)
			random_job_act();
		if (index == EVENT_CHUNKS - 1)
			random_job_end();
		close_batch(index);
		if (index + 1 != KEYFRAME_AFTER)
			continue;
		keyframe_save(job.model, &keyframe);
		chunk_put(&made.compressor, &made.bytes,
			  batch_keyframe_chunk(&made.batch, job.model->time_ns), &keyframe);
	}
	buf_free(&keyframe);
}

/* Reads all but the bytes from `from` up to `to`. */
static struct stream *read_without(size_t from, size_t to)
{
	struct stream *stream = stream_new();

	if (stream_feed(stream, made.bytes.data, from) == STREAM_OK)
		stream_feed(stream, made.bytes.data + to, made.bytes.len - to);
	return stream;
}

static void check_that_nothing_wrong_is_unmarked(struct stream *stream)
{
	if (stream->model && !stream->approximate) {
		assert_in_range(stream->next_sequence, 1, EVENT_CHUNKS);
		assert_int_equal(digest_of(stream->model), made.digests[stream->next_sequence]);
	}
	if (stream->model && digest_of(stream->model) != made.digests[EVENT_CHUNKS])
		assert_non_null(stream_shortfall(stream, false));
	stream_free(stream);
}

TEST(a_stream_may_arrive_a_byte_at_a_time)
{
	struct stream *stream = stream_new();

	make_stream();
	for (size_t at = 0; at < made.bytes.len; at++)
		assert_int_equal(stream_feed(stream, made.bytes.data + at, 1), STREAM_OK);
	assert_int_equal(digest_of(stream->model), digest_of(job.model));
	assert_null(stream_shortfall(stream, false));
	stream_free(stream);
}

TEST(cut_at_any_byte_it_gives_every_whole_chunk_and_says_that_it_stops_short)
{
	uint64_t whole = 0;

	make_stream();
	for (size_t len = 0; len < made.bytes.len; len++) {
		struct stream *stream = read_without(len, made.bytes.len);

		whole += len == made.ends[whole];
		assert_int_equal(stream->next_sequence, whole);
		assert_false(stream->approximate);
		if (whole) {
			assert_non_null(strstr(stream_shortfall(stream, false), "stops short"));
			assert_null(stream_shortfall(stream, true));
		}
		check_that_nothing_wrong_is_unmarked(stream);
	}
}

TEST(a_changed_or_missing_byte_never_gives_a_wrong_figure_unmarked)
{
	make_stream();
	for (size_t at = 0; at < made.bytes.len; at++) {
		made.bytes.data[at] ^= 1 << at % 8;
		check_that_nothing_wrong_is_unmarked(read_without(0, 0));
		made.bytes.data[at] ^= 1 << at % 8;
		check_that_nothing_wrong_is_unmarked(read_without(at, at + 1));
	}
}

TEST(the_next_keyframe_makes_up_for_a_chunk_that_has_lost_bytes)
{
	struct stream *stream;

	make_stream();
	stream = read_without(made.ends[2] - 20, made.ends[2] - 10);
	assert_int_equal(digest_of(stream->model), digest_of(job.model));
	assert_false(stream->approximate);
	assert_non_null(strstr(stream_shortfall(stream, false), "figures are exact"));
	stream_free(stream);
}

TEST(a_missing_chunk_is_told_unless_a_keyframe_stands_in_for_it)
{
	make_stream();
	for (int index = 0; index < EVENT_CHUNKS; index++) {
		struct stream *stream = read_without(made.starts[index], made.ends[index]);

		assert_int_equal(!stream_shortfall(stream, false), index == KEYFRAME_AFTER - 1);
		assert_int_equal(stream->approximate, index == KEYFRAME_AFTER);
		check_that_nothing_wrong_is_unmarked(stream);
	}
}

TEST(a_late_viewer_starts_at_a_keyframe_with_exact_figures)
{
	struct stream *stream;

	make_stream();
	stream = read_without(PREAMBLE_BYTES, made.ends[KEYFRAME_AFTER - 1]);
	assert_int_equal(digest_of(stream->model), digest_of(job.model));
	assert_null(stream_shortfall(stream, true));
	stream_free(stream);
}

TEST(a_chunk_of_an_unknown_kind_is_passed_over)
{
	struct stream *stream;

	make_stream();
	chunk_put(&made.compressor, &made.bytes, (struct chunk){ 0x100 + CHUNK_EVENTS },
		  &(struct buf){ "anything", 8 });
	stream = read_without(0, 0);
	assert_null(stream_shortfall(stream, false));
	stream_free(stream);
}

TEST(a_newer_format_and_a_foreign_file_are_refused)
{
	struct stream *newer = stream_new(), *foreign = stream_new();

	make_stream();
	made.bytes.data[8]++;
	assert_int_equal(stream_feed(newer, made.bytes.data, made.bytes.len), STREAM_TOO_NEW);
	assert_null(newer->model);
	assert_int_equal(stream_feed(foreign, "#!/usr/bin/python3\n", 19), STREAM_FOREIGN);
	stream_free(newer);
	stream_free(foreign);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_stream_may_arrive_a_byte_at_a_time),
		job_test(cut_at_any_byte_it_gives_every_whole_chunk_and_says_that_it_stops_short),
		job_test(a_changed_or_missing_byte_never_gives_a_wrong_figure_unmarked),
		job_test(the_next_keyframe_makes_up_for_a_chunk_that_has_lost_bytes),
		job_test(a_missing_chunk_is_told_unless_a_keyframe_stands_in_for_it),
		job_test(a_late_viewer_starts_at_a_keyframe_with_exact_figures),
		job_test(a_chunk_of_an_unknown_kind_is_passed_over),
		job_test(a_newer_format_and_a_foreign_file_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
