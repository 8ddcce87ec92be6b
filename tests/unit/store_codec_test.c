#include "unit.h"

#include "store/record_codec.h"

#define READER(bytes) codec_reader(bytes, sizeof(bytes) - 1)
#define assert_wrote(buf, bytes)                                   \
	do {                                                       \
		assert_int_equal((buf).len, sizeof(bytes) - 1);    \
		assert_memory_equal((buf).data, bytes, (buf).len); \
	} while (0)

TEST(numbers_are_leb128_and_zigzag)
{
	/* The examples of Protocol Buffers and of LEB128. */
	static const char bytes[] = "\x96\x01\xe5\x8e\x26\x01\x02\xfe\xff\xff\xff\x0f";
	struct codec reader = READER(bytes);
	struct buf out = { 0 };
	struct codec writer = { .out = &out };

	codec_unsigned(&writer, 150);
	codec_unsigned(&writer, 624485);
	codec_signed(&writer, -1);
	codec_signed(&writer, 1);
	codec_signed(&writer, INT32_MAX);
	assert_wrote(out, bytes);
	assert_int_equal(codec_unsigned(&reader, 0), 150);
	assert_int_equal(codec_unsigned(&reader, 0), 624485);
	assert_int_equal(codec_signed(&reader, 0), -1);
	buf_free(&out);
}

TEST(the_extremes_survive)
{
	struct buf out = { 0 };
	struct codec codec = { .out = &out };

	codec_unsigned(&codec, UINT64_MAX);
	codec_signed(&codec, INT64_MIN);
	codec_signed(&codec, INT64_MAX);
	codec = codec_reader(out.data, out.len);
	assert_int_equal(codec_unsigned(&codec, 0), UINT64_MAX);
	assert_int_equal(codec_signed(&codec, 0), INT64_MIN);
	assert_int_equal(codec_signed(&codec, 0), INT64_MAX);
	assert_false(codec.failed);
	buf_free(&out);
}

TEST(a_cut_number_an_endless_one_and_a_false_count_fail)
{
	struct codec cut = READER("\x80"), count = READER("\x03xy");
	struct codec endless = READER("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01");

	codec_unsigned(&cut, 0);
	codec_unsigned(&endless, 0);
	assert_int_equal(codec_count(&count, 0), 0);
	assert_true(cut.failed && endless.failed && count.failed);
}

TEST(a_groups_unknown_fields_are_skipped_and_its_missing_ones_are_zero)
{
	struct codec codec = READER("\x03\x01\x02\x03"
				    "\x01\x04"
				    "\x05");
	struct codec_group group = codec_begin(&codec);

	assert_int_equal(codec_unsigned(&codec, 0), 1);
	codec_end(&codec, group);
	group = codec_begin(&codec);
	assert_int_equal(codec_unsigned(&codec, 0), 4);
	assert_int_equal(codec_unsigned(&codec, 9), 0);
	codec_end(&codec, group);
	assert_int_equal(codec_unsigned(&codec, 0), 5);
	assert_false(codec.failed);
}

TEST(a_long_group_gets_a_longer_length)
{
	struct buf out = { 0 };
	struct codec codec = { .out = &out };
	struct codec_group group = codec_begin(&codec);

	for (int i = 1; i <= 300; i++)
		codec_unsigned(&codec, i % 100);
	codec_end(&codec, group);
	assert_int_equal(out.len, 302);
	assert_memory_equal(out.data, "\xac\x02\x01\x02", 4);
	buf_free(&out);
}

TEST(an_event_is_stored_as_its_difference_from_the_last)
{
	/* Worked out from docs/recording.md. */
	static const char bytes[] = "\x24\x05\x09\x0a\x20\x40\x01"
				    "\x25\x03\x00\x02\x01";
	static struct record_context context;
	struct record record = { RECORD_BLOCK_ALLOC };
	struct buf out = { 0 };

	record.event = (struct event){ .time_ns = 5000, .addr = 16, .size = 64, .process = 1 };
	codec_record(&(struct codec){ .out = &out }, &context, &record);
	record.type = RECORD_BLOCK_FREE;
	record.event.time_ns = 6000;
	record.event.addr = 15;
	codec_record(&(struct codec){ .out = &out }, &context, &record);
	assert_wrote(out, bytes);
	buf_free(&out);
}

TEST(a_record_of_an_unknown_type_is_passed_over)
{
	/* Types 20 and 65,536 + 36, and then a string. */
	struct codec codec = READER("\x14\x02\x01\x07"
				    "\xa4\x80\x04\x00"
				    "\x01\x04\x09\x02hi");
	static struct record_context context;
	struct record record;

	codec_record(&codec, &context, &record);
	codec_record(&codec, &context, &record);
	assert_true(record.type >= RECORD_TYPE_LIMIT);
	codec_record(&codec, &context, &record);
	assert_int_equal(record.id, 9);
	assert_int_equal(record.string.len, 2);
	assert_memory_equal(record.string.bytes, "hi", 2);
}

static uint64_t of_any_width(uint64_t *seed)
{
	return (random_below(seed, UINT32_MAX) << 32 | random_below(seed, UINT32_MAX)) >>
	       random_below(seed, 64);
}

TEST(the_fast_writer_of_events_writes_what_the_plain_one_does)
{
	static struct record_context plain_context;
	struct buf plain = { 0 }, fast = { 0 };
	struct event last = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		struct record record = { RECORD_FIRST_EVENT +
						 i % (RECORD_TYPE_LIMIT - RECORD_FIRST_EVENT),
					 .event = last };
		struct codec reader;
		uint64_t word = of_any_width(&seed);

		/* A few bytes anywhere, or once in a while all of them. */
		memcpy((char *)&record.event + random_below(&seed, sizeof(last) - 7), &word, 8);
		if (i % 100 == 0)
			memset(&record.event, 0xf0 + i / 100 % 16, sizeof(last));
		plain.len = fast.len = 0;
		record_put_event(&fast, &last, &record);
		codec_record(&(struct codec){ .out = &plain }, &plain_context, &record);
		assert_int_equal(fast.len, plain.len);
		assert_memory_equal(fast.data, plain.data, plain.len);

		plain.len = 0;
		codec_unsigned(&(struct codec){ .out = &plain }, word);
		reader = codec_reader(plain.data, plain.len);
		assert_int_equal(codec_unsigned(&reader, 0), word);
		assert_ptr_equal(reader.at, reader.end);
	}
	buf_free(&plain);
	buf_free(&fast);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_leb128_and_zigzag),
		cmocka_unit_test(the_extremes_survive),
		cmocka_unit_test(the_fast_writer_of_events_writes_what_the_plain_one_does),
		cmocka_unit_test(a_cut_number_an_endless_one_and_a_false_count_fail),
		cmocka_unit_test(a_groups_unknown_fields_are_skipped_and_its_missing_ones_are_zero),
		cmocka_unit_test(a_long_group_gets_a_longer_length),
		cmocka_unit_test(an_event_is_stored_as_its_difference_from_the_last),
		cmocka_unit_test(a_record_of_an_unknown_type_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
