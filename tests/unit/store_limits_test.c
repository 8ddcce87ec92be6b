/* Small files that ask for much. Each is refused, by a process that may not have much. */
#include "store_file.h"

#include <sys/resource.h>
#include <unistd.h>

#include "model/names.h"
#include "store/batch.h"
#include "store/keyframe.h"

#define RESIDENT_BYTES (256 * MIB)
#define MEMORY_CAP_BYTES (768 * MIB)

static struct batch batch;
static struct buf bytes;
static struct compressor compressor;

static void allow_resident(rlim_t most_bytes)
{
	struct rlimit limit;

	getrlimit(RLIMIT_RSS, &limit);
	limit.rlim_cur = most_bytes;
	setrlimit(RLIMIT_RSS, &limit);
}

static void close_batch(void)
{
	if (batch.count)
		batch_put(&batch, &compressor, &bytes);
}

static void add(struct record record)
{
	if (batch_add(&batch, &record, 0))
		close_batch();
}

static void start(void)
{
	bytes.len = batch.sequence = 0;
	preamble_put(&bytes);
}

static void finish(void)
{
	close_batch();
	assert_in_range(bytes.len, 1, MIB);
	file_create(bytes.data, bytes.len);
}

static void check_refused(void)
{
	finish();
	file_check_refusal("past memtop's limits");
}

TEST(deep_traces_without_end_are_refused)
{
	static const uint32_t frames[MAX_TRACE_FRAMES];

	start();
	for (uint32_t id = 1; id < 100000; id++)
		add((struct record){ RECORD_TRACE, id, .trace = { frames, MAX_TRACE_FRAMES } });
	check_refused();
}

TEST(a_small_file_of_a_large_job_opens_where_there_is_memory_for_it)
{
	static const uint32_t frames[MAX_TRACE_FRAMES];
	struct stream *stream;

	start();
	for (uint32_t id = 1; id <= 36000; id++)
		add((struct record){ RECORD_TRACE, id, .trace = { frames, MAX_TRACE_FRAMES } });
	check_refused();
	allow_resident(GIB);
	stream = file_read();
	allow_resident(RESIDENT_BYTES);
	assert_int_equal(stream->model->defs.traces.count, 36001);
	stream_free(stream);
}

TEST(records_without_end_are_refused)
{
	struct buf raw = { 0 };
	struct chunk chunk;

	start();
	while (!batch_add(&batch, &(struct record){ RECORD_NOTICE }, 0))
		continue;
	chunk = batch_close(&batch, &raw);
	for (; chunk.sequence < 400; chunk.sequence++)
		chunk_put(&compressor, &bytes, chunk, &raw);
	buf_free(&raw);
	check_refused();
}

TEST(processes_without_end_are_refused_or_left_out)
{
	struct stream *stream;
	struct seeker *seeker;
	char *why = NULL;

	start();
	for (uint32_t id = 1; id < 500000; id++)
		add((struct record){
			RECORD_BLOCK_ALLOC,
			.event = { .addr = 1, .process = id, .source = SOURCE_TORCH } });
	close_batch();
	file_create(bytes.data, bytes.len);
	seeker = file_seeker();
	stream = seeker_read_all(seeker, &why);
	assert_true(stream ? stream->model->processes.count < 500000 : !!strstr(why, "limits"));
	stream_free(stream);
	seeker_close(seeker);
	free(why);
}

TEST(curves_without_end_are_refused)
{
	struct event event = { .process = 1, .size = 1, .source = SOURCE_DRIVER };

	start();
	for (unsigned device = 0; device < MAX_DEVICES; device++) {
		event.device = NPU0 + device;
		for (event.module = 0; event.module < MAX_CURVES; event.module++) {
			event.addr++;
			add((struct record){ RECORD_DRIVER_ALLOC, .event = event });
		}
	}
	check_refused();
}

static void put_group(struct buf *out, const struct buf *content)
{
	size_t len = content->len;

	codec_bytes(&(struct codec){ .out = out }, content->data, &len);
}

static void put_keyframe(const struct buf *raw)
{
	start();
	chunk_put(&compressor, &bytes, (struct chunk){ CHUNK_KEYFRAME, .sequence = 1 }, raw);
}

TEST(a_keyframe_of_nothing_but_length_is_refused)
{
	struct buf zeros = { xcalloc(100, MIB), 100 * MIB };

	put_keyframe(&zeros);
	buf_free(&zeros);
	check_refused();
}

/* No definitions, no clock, and devices with every curve that one may have. */
TEST(a_keyframe_of_curves_is_refused)
{
	struct buf whole = { 0 }, device = { 0 }, raw = { 0 };

	buf_add(&whole, "\0\0", 2);
	codec_unsigned(&(struct codec){ .out = &whole }, MAX_DEVICES);
	for (unsigned i = 0; i < MAX_DEVICES; i++) {
		struct codec codec = { .out = &device };

		device.len = 0;
		codec_unsigned(&codec, NPU0 + i);
		buf_add(&device, "\0\0\0\0\0\0\0\0", 8);
		codec_unsigned(&codec, MAX_CURVES);
		for (unsigned name = 0; name < MAX_CURVES; name++)
			buf_add(&device, (char[]){ 1, (char)name }, 2);
		put_group(&whole, &device);
	}
	put_group(&raw, &whole);
	put_keyframe(&raw);
	buf_free(&whole);
	buf_free(&device);
	buf_free(&raw);
	check_refused();
}

TEST(a_trace_that_is_too_deep_costs_its_chunk_and_that_is_told)
{
	struct buf trace = { 0 }, raw = { 0 };
	struct stream *stream;

	start();
	add((struct record){ RECORD_END });
	codec_unsigned(&(struct codec){ .out = &trace }, 1);
	codec_unsigned(&(struct codec){ .out = &trace }, MAX_TRACE_FRAMES + 1);
	for (int i = 0; i <= MAX_TRACE_FRAMES; i++)
		buf_add(&trace, "\1", 1);
	buf_add(&raw, &(char){ RECORD_TRACE }, 1);
	put_group(&raw, &trace);
	close_batch();
	chunk_put(&compressor, &bytes, (struct chunk){ CHUNK_EVENTS, .sequence = 1 }, &raw);
	buf_free(&raw);
	buf_free(&trace);
	finish();
	stream = file_read();
	assert_non_null(strstr(stream_shortfall(stream, false), "past memtop's limits"));
	stream_free(stream);
}

TEST(the_highest_ids_take_no_room)
{
	struct stream *stream;

	start();
	for (enum record_type type = RECORD_STRING; type <= RECORD_PROCESS; type++)
		for (uint32_t id = 1u << 21; id; id <<= 1)
			add((struct record){ type, id - 1 });
	finish();
	stream = file_read();
	assert_int_equal(stream->model->defs.stacks.count + stream->model->processes.count, 0);
	stream_free(stream);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(deep_traces_without_end_are_refused),
		cmocka_unit_test(a_small_file_of_a_large_job_opens_where_there_is_memory_for_it),
		cmocka_unit_test(records_without_end_are_refused),
		cmocka_unit_test(processes_without_end_are_refused_or_left_out),
		cmocka_unit_test(curves_without_end_are_refused),
		cmocka_unit_test(a_keyframe_of_nothing_but_length_is_refused),
		cmocka_unit_test(a_keyframe_of_curves_is_refused),
		cmocka_unit_test(a_trace_that_is_too_deep_costs_its_chunk_and_that_is_told),
		cmocka_unit_test(the_highest_ids_take_no_room),
	};

	allow_resident(RESIDENT_BYTES);
#ifndef __SANITIZE_ADDRESS__ /* which needs terabytes of addresses for itself */
	setrlimit(RLIMIT_AS, &(struct rlimit){ MEMORY_CAP_BYTES, MEMORY_CAP_BYTES });
#endif
	return cmocka_run_group_tests(tests, NULL, NULL);
}
