/* A keyframe's tallies and blocks, which are stored by guesses: any values come back. */
#include "random_job.h"

#include "store/footprint.h"
#include "store/keyframe.h"

#define STACKS 300
#define BLOCKS 5000

static uint64_t seed;

/* Often one that was drawn before, so that every guess is sometimes right. */
static uint64_t number(void)
{
	static uint64_t recent[4];
	uint64_t *one = &recent[random_below(&seed, ARRAY_LEN(recent))];

	if (!random_below(&seed, 3))
		*one = random_next(&seed) >> random_below(&seed, 64);
	return random_below(&seed, 4) ? *one : (uint64_t)random_below(&seed, 3);
}

static void fill(void *bytes, size_t len)
{
	for (size_t at = 0; at < len; at += sizeof(uint64_t))
		memcpy((char *)bytes + at, &(uint64_t){ number() }, sizeof(uint64_t));
}

static struct table *allocate(void)
{
	seed = 1;
	for (uint32_t i = 0; i < BLOCKS; i++)
		job_event(RECORD_BLOCK_ALLOC,
			  (struct event){ .addr = 1 + (random_next(&seed) >> (1 + i % 50)),
					  .size = 1,
					  .stack = i % STACKS,
					  .source = SOURCE_TORCH });
	return &job.model->processes.items[1].blocks[SOURCE_TORCH];
}

static struct model *saved_and_loaded(void)
{
	struct buf bytes = { 0 };
	struct model *model;

	keyframe_save(job.model, &bytes);
	model = keyframe_load(bytes.data, bytes.len);
	buf_free(&bytes);
	return model;
}

#define assert_same(one, other, field) \
	assert_memory_equal(&(one)->field, &(other)->field, sizeof((one)->field))

TEST(any_tally_comes_back)
{
	struct model *model;

	allocate();
	vec_each(tally, &job.model->tallies.all) {
		fill(&tally->value, sizeof(tally->value));
		fill(&tally->left, sizeof(tally->left));
		fill(&tally->trend, sizeof(tally->trend));
		fill(&tally->climb.past, sizeof(tally->climb.past));
		tally->allocs = (int64_t)number();
		tally->frees = (int64_t)number();
		tally->climb.turn = number();
		vec_resize(&tally->climb.stairs, random_below(&seed, MAX_STAIRS + 1));
		vec_each(stair, &tally->climb.stairs)
			fill(stair, sizeof(*stair));
	}
	model = saved_and_loaded();
	assert_non_null(model);
	assert_int_equal(model->tallies.all.count, STACKS);
	for (size_t id = 0; id < STACKS; id++) {
		const struct tally *got = &model->tallies.all.items[id];
		const struct tally *put = &job.model->tallies.all.items[id];

		assert_same(got, put, key);
		assert_same(got, put, value);
		assert_same(got, put, left);
		assert_same(got, put, allocs);
		assert_same(got, put, frees);
		assert_same(got, put, trend);
		assert_same(got, put, climb.turn);
		assert_same(got, put, climb.past);
		assert_same(got, put, climb.stairs.count);
		for (size_t i = 0; i < put->climb.stairs.count; i++)
			assert_same(got, put, climb.stairs.items[i]);
	}
	model_free(model);
}

TEST(any_block_comes_back)
{
	const struct table *put = allocate(), *got;
	struct model *model;

	for (struct block *block = NULL; (block = table_next(put, block));) {
		block->size = (int64_t)(number() % MAX_BLOCK_BYTES);
		block->time_ns = number();
		block->tid = number();
	}
	model = saved_and_loaded();
	assert_non_null(model);
	got = &model->processes.items[1].blocks[SOURCE_TORCH];
	assert_in_range(put->count, BLOCKS - 10, BLOCKS);
	assert_int_equal(got->count, put->count);
	for (struct block *block = NULL; (block = table_next(put, block));) {
		assert_non_null(table_find(got, block->addr));
		assert_memory_equal(table_find(got, block->addr), block, sizeof(*block));
	}
	model_free(model);
}

TEST(a_block_with_no_tally_or_of_an_absurd_size_is_refused)
{
	struct block *block = table_next(allocate(), NULL);

	block->size = MAX_BLOCK_BYTES + 1;
	assert_null(saved_and_loaded());
	block->size = 1;
	block->tally = STACKS;
	assert_null(saved_and_loaded());
}

TEST(stairs_count_toward_a_readers_limit)
{
	const size_t count = 5000, stair_bytes = count * MAX_STAIRS * sizeof(struct stair);
	struct buf bytes = { 0 };
	bool is_too_large;

	for (uint32_t i = 0; i < count; i++)
		job_event(
			RECORD_BLOCK_ALLOC,
			(struct event){ .addr = 1, .size = 1, .stack = i, .source = SOURCE_TORCH });
	vec_each(tally, &job.model->tallies.all)
		vec_resize(&tally->climb.stairs, MAX_STAIRS);
	keyframe_save(job.model, &bytes);
	assert_null(keyframe_load_within(bytes.data, bytes.len,
					 footprint_bytes(job.model) + stair_bytes / 4,
					 &is_too_large));
	assert_true(is_too_large);
	buf_free(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(any_tally_comes_back),
		job_test(any_block_comes_back),
		job_test(stairs_count_toward_a_readers_limit),
		job_test(a_block_with_no_tally_or_of_an_absurd_size_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
