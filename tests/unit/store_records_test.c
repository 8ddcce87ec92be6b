/* Records by column: what goes in comes out, in the bytes that docs/recording.md gives. */
#include "random_job.h"

#include "store/records.h"

#define ROUNDS 60000 /* more events than are remembered, and than 16 bits can number */

static struct record_writer writer;
static struct record_reader reader;
static struct buf bytes;
static uint32_t frames[MAX_TRACE_FRAMES];
static uint64_t seed;

static void finish(void)
{
	bytes.len = 0;
	records_finish(&writer, &bytes);
	records_open(&reader, bytes.data, bytes.len);
}

static void put_block(enum record_type type, uint64_t us, uint64_t addr, int64_t size,
		      uint32_t stack)
{
	records_put(
		&writer,
		&(struct record){ type, .event = { us * MICROSECOND, addr, size, .stack = stack } },
		1);
}

#define assert_column(column, literal)                                                          \
	do {                                                                                    \
		assert_int_equal(writer.columns[column].len, sizeof(literal) - 1);              \
		assert_memory_equal(writer.columns[column].data, literal, sizeof(literal) - 1); \
	} while (0)

TEST(events_are_stored_as_the_manual_says)
{
	put_block(RECORD_BLOCK_ALLOC, 5, 4096, 64, 7);
	put_block(RECORD_BLOCK_ALLOC, 6, 4160, 64, 7);
	put_block(RECORD_BLOCK_FREE, 6, 4096, 0, 0);
	put_block(RECORD_BLOCK_ALLOC, 8, 4096, 64, 7);
	assert_column(COLUMN_FORMS, "\xfb\xda\x80\xd0");
	assert_column(COLUMN_TICKS, "\x87");
	assert_column(COLUMN_TIMES, "\x0a");
	assert_column(COLUMN_STACKS, "\x0e\x00");
	assert_column(COLUMN_SIZES, "\x40");
	assert_column(COLUMN_ADDRESSES, "\x80\x04");
	assert_column(COLUMN_FREE_AGES, "\x01");
	assert_column(COLUMN_ALLOC_AGES, "\x00");
	finish();
}

/* Mostly one of a few, so that it is often foretold, and now and then of any width. */
static uint64_t number(uint64_t few)
{
	return random_below(&seed, 16) ? (uint64_t)random_below(&seed, (int64_t)few)
				       : random_next(&seed) >> random_below(&seed, 64);
}

static uint64_t rarely(void)
{
	return random_below(&seed, 50) ? 0 : number(3);
}

static void make_event(struct record *record, uint64_t *time_ns)
{
	struct event *event = &record->event;

	event->time_ns = *time_ns = (*time_ns / 1000 + number(5) - 1) % (UINT64_MAX / 1000) * 1000;
	event->addr = random_below(&seed, 2) ? number(40) * 16 : number(30000) * 8;
	event->size = (int64_t)(number(3) * 16);
	event->stack = number(6);
	event->aux = (int64_t)rarely();
	event->process = rarely();
	event->tid = rarely();
	event->device = rarely();
	event->source = random_below(&seed, 2) ? SOURCE_HEAP : rarely();
	event->module = rarely();
	event->space = rarely();
	event->pages = rarely();
	event->flags = rarely();
}

/* Traces often end as the one before did. */
static struct trace make_trace(void)
{
	size_t depth = random_below(&seed, 500) ? random_below(&seed, 12) : MAX_TRACE_FRAMES;
	uint32_t *start = frames + MAX_TRACE_FRAMES - depth;

	for (size_t i = random_below(&seed, (int64_t)depth + 1); i-- > 0;)
		start[i] = number(6);
	return (struct trace){ start, depth };
}

static void make_record(struct record *record, uint64_t *time_ns)
{
	static const enum record_type types[] = {
		RECORD_FRAME,	   RECORD_TRACE,       RECORD_STACK,	   RECORD_STRING,
		RECORD_MAP,	   RECORD_BLOCK_ALLOC, RECORD_BLOCK_ALLOC, RECORD_BLOCK_ALLOC,
		RECORD_BLOCK_FREE, RECORD_BLOCK_FREE,  RECORD_BLOCK_FREE,
	};

	memset(record, 0, sizeof(*record));
	record->type = types[random_below(&seed, ARRAY_LEN(types))];
	if (record->type >= RECORD_FIRST_EVENT) {
		make_event(record, time_ns);
		return;
	}
	record->id = number(6);
	if (record->type == RECORD_FRAME) {
		for (size_t at = 0; at < sizeof(record->frame); at += sizeof(uint32_t))
			memcpy((char *)&record->frame + at, &(uint32_t){ number(4) },
			       sizeof(uint32_t));
	} else if (record->type == RECORD_TRACE) {
		record->trace = make_trace();
	} else if (record->type == RECORD_STACK) {
		record->stack.python = number(6);
		record->stack.native = number(6);
		record->stack.origin = rarely();
		record->stack.labels = rarely();
	} else {
		record->string.bytes = "text";
		record->string.len = random_below(&seed, 5);
	}
}

static void check_same(const struct record *got, const struct record *put)
{
	assert_int_equal(got->type, put->type);
	assert_int_equal(got->id, put->id);
	if (put->type == RECORD_TRACE) {
		assert_int_equal(got->trace.depth, put->trace.depth);
		assert_memory_equal(got->trace.frames, put->trace.frames,
				    put->trace.depth * sizeof(uint32_t));
	} else if (put->type == RECORD_STRING) {
		assert_int_equal(got->string.len, put->string.len);
		assert_memory_equal(got->string.bytes, "text", put->string.len);
	} else {
		/* A frame and a stack lie within this. */
		assert_memory_equal(&got->event, &put->event, offsetof(struct event, flags) + 1);
	}
}

/* Each run finds what the one before has left in the writer and the reader. */
TEST(any_records_come_back_as_they_were)
{
	for (int run = 0; run < 3; run++) {
		int count = run == 1 ? 2 * ROUNDS : ROUNDS / 10;
		struct record put, got;
		uint64_t time_ns = 0;

		memset(frames, 0, sizeof(frames));
		seed = run + 1;
		for (int i = 0; i < count; i++) {
			make_record(&put, &time_ns);
			records_put(&writer, &put, 1);
		}
		finish();
		memset(frames, 0, sizeof(frames));
		seed = run + 1;
		time_ns = 0;
		for (int i = 0; i < count; i++) {
			make_record(&put, &time_ns);
			assert_true(records_remain(&reader) && records_get(&reader, &got));
			check_same(&got, &put);
		}
		assert_false(records_remain(&reader));
	}
}

TEST(a_loop_takes_under_three_bytes_an_event_before_compression)
{
	for (uint64_t i = 0; i < ROUNDS; i++) {
		put_block(RECORD_BLOCK_ALLOC, i, GIB + i % 10 * MIB, 512 << i % 10,
			  1000 * (i % 10));
		put_block(RECORD_BLOCK_FREE, i, GIB + (i + 5) % 10 * MIB, 0, 0);
	}
	assert_in_range(writer.bytes, 2 * ROUNDS, 2 * ROUNDS * 3);
	finish();
}

static bool is_read_whole(void)
{
	struct record record;

	while (records_remain(&reader))
		records_get(&reader, &record);
	return !reader.failed;
}

TEST(columns_that_are_cut_or_do_not_agree_fail)
{
	put_block(RECORD_BLOCK_ALLOC, 5, 4096, 64, 7);
	finish();
	for (size_t len = 1; len <= bytes.len; len++) {
		records_open(&reader, bytes.data, len);
		assert_int_equal(is_read_whole(), len == bytes.len);
	}

	put_block(RECORD_BLOCK_ALLOC, 5, 4096, 64, 7);
	buf_add(&writer.columns[COLUMN_SIZES], "\1", 1);
	finish();
	assert_false(is_read_whole());

	/* A free of the address of an event before the first. */
	buf_add(&writer.columns[COLUMN_FORMS], "\x80", 1);
	buf_add(&writer.columns[COLUMN_TICKS], "", 1);
	buf_add(&writer.columns[COLUMN_FREE_AGES], "", 1);
	finish();
	assert_false(is_read_whole());
}

TEST(a_trace_with_more_frames_than_its_column_fails_at_once)
{
	struct record record;

	buf_add(&writer.columns[COLUMN_FORMS], "\2\2", 2);
	buf_add(&writer.columns[COLUMN_TRACE_LENGTHS], "\x7f\x7f", 2);
	finish();
	assert_false(records_get(&reader, &record));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_are_stored_as_the_manual_says),
		cmocka_unit_test(any_records_come_back_as_they_were),
		cmocka_unit_test(a_loop_takes_under_three_bytes_an_event_before_compression),
		cmocka_unit_test(a_trace_with_more_frames_than_its_column_fails_at_once),
		cmocka_unit_test(columns_that_are_cut_or_do_not_agree_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
