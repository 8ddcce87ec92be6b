#include "unit.h"

#include "store/chunk.h"

static struct buf packed(size_t len, struct buf *raw)
{
	struct compressor compressor = { 0 };
	struct buf out = { 0 };
	uint64_t seed = 1;

	while (raw->len < len)
		buf_add(raw, &(char){ 'a' + random_below(&seed, 4) }, 1);
	chunk_put(&compressor, &out,
		  (struct chunk){ CHUNK_KEYFRAME, .sequence = 7, .time_ns = 258 }, raw);
	compressor_free(&compressor);
	return out;
}

TEST(the_preamble_and_a_header_have_the_documented_layout)
{
	struct buf raw = { 0 }, out = packed(300, &raw), preamble = { 0 };

	preamble_put(&preamble);
	assert_int_equal(preamble.len, 12);
	assert_memory_equal(preamble.data, "\x89memtop\n\4\0\0\0", 12);
	assert_memory_equal(out.data, "\x89MTC\2\0\3\0", 8);
	assert_int_equal((unsigned char)out.data[8], out.len - 36);
	assert_memory_equal(out.data + 12, "\x2c\1\0\0\7\0\0\0\0\0\0\0\2\1\0\0\0\0\0\0", 20);
	assert_memory_equal(out.data + 36, "\x28\xb5\x2f\xfd", 4); /* zstd's magic */
	buf_free(&raw);
	buf_free(&out);
	buf_free(&preamble);
}

TEST(long_content_is_split_and_its_ends_are_marked)
{
	static const int flags[] = { CHUNK_FIRST, 0, CHUNK_LAST };
	struct buf raw = { 0 }, out = packed(2 * MIB + 1, &raw), back = { 0 };
	struct compressor compressor = { 0 };
	const char *at = out.data;
	struct chunk chunk;

	for (size_t i = 0; i < ARRAY_LEN(flags); i++) {
		assert_true(chunk_parse_header(at, &chunk));
		assert_int_equal(chunk.flags, flags[i] | i << CHUNK_PART_SHIFT);
		assert_true(chunk_unpack(&compressor, &chunk, at + CHUNK_HEADER_BYTES, &back));
		at += CHUNK_HEADER_BYTES + chunk.stored_bytes;
	}
	assert_ptr_equal(at, out.data + out.len);
	assert_int_equal(back.len, raw.len);
	assert_memory_equal(back.data, raw.data, raw.len);
	compressor_free(&compressor);
	buf_free(&raw);
	buf_free(&out);
	buf_free(&back);
}

TEST(no_flipped_bit_changes_the_content_unnoticed)
{
	struct buf raw = { 0 }, out = packed(300, &raw), back = { 0 };
	struct compressor compressor = { 0 };
	struct chunk chunk;

	for (size_t bit = 0; bit < out.len * 8; bit++) {
		out.data[bit / 8] ^= 1 << bit % 8;
		back.len = 0;
		assert_int_equal(chunk_parse_header(out.data, &chunk),
				 bit / 8 >= CHUNK_HEADER_BYTES);
		if (bit / 8 >= CHUNK_HEADER_BYTES &&
		    chunk_unpack(&compressor, &chunk, out.data + CHUNK_HEADER_BYTES, &back))
			assert_memory_equal(back.data, raw.data, raw.len);
		out.data[bit / 8] ^= 1 << bit % 8;
	}
	compressor_free(&compressor);
	buf_free(&raw);
	buf_free(&out);
	buf_free(&back);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_preamble_and_a_header_have_the_documented_layout),
		cmocka_unit_test(long_content_is_split_and_its_ends_are_marked),
		cmocka_unit_test(no_flipped_bit_changes_the_content_unnoticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
