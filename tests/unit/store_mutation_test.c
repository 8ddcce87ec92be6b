/*
 * Nonsense that no checksum would catch, through the model and the reports. Nothing may crash, hang
 * or take absurd memory, and under the sanitizers nothing may be undefined.
 */
#include "random_job.h"

#include <sys/resource.h>

#include "reports.h"
#include "store/batch.h"
#include "store/keyframe.h"
#include "util/text.h"
#include "wild_job.h"

static struct batch batch;
static struct buf keyframe, records;
static size_t record_count;
static uint64_t seed;

static void add_to_batch(const struct record *record, uint64_t before_ns)
{
	batch_add(&batch, record, before_ns);
}

/* MEMTOP_TEST_ROUNDS=100 makes the search a hundred times as long. */
static int rounds(int usual)
{
	const char *factor = getenv("MEMTOP_TEST_ROUNDS");

	return usual * (factor ? (int)strtol(factor, NULL, 10) : 1);
}

static void act_wildly(void)
{
	for (int i = 0; i < 5; i++) {
		wild_job_operate();
		for (int event = 0; event < 20; event++)
			wild_job_act();
	}
}

static void make_wild_material(void)
{
	wild_job_start(seed);
	act_wildly();
	keyframe_save(job.model, &keyframe);
	job.listener = add_to_batch;
	act_wildly();
}

/* The keyframe is taken in the middle of an OOM in pieces. */
static void make_tame_material(void)
{
	random_job_start(seed);
	for (int i = 0; i < 40; i++)
		random_job_act();
	job.device = NPU0;
	job.process = 1;
	job_create_pieces(100 * GIB, 2);
	job_create_fails(PIECE);
	keyframe_save(job.model, &keyframe);
	job.listener = add_to_batch;
	job_roll_back_pieces(100 * GIB, 2);
	for (int i = 0; i < 60; i++)
		random_job_act();
}

/* A keyframe, and the records that follow it. */
static void make_material(uint64_t job_seed)
{
	job_restart();
	keyframe.len = records.len = 0;
	seed = job_seed;
	(job_seed % 3 == 2 ? make_wild_material : make_tame_material)();
	record_count = batch.count;
	batch_close(&batch, &records);
}

static uint64_t awkward_number(void)
{
	static const uint64_t edges[] = {
		0,	    1,		127,
		UINT16_MAX, UINT32_MAX, MAX_BLOCK_BYTES,
		INT64_MAX,  INT64_MIN,	UINT64_MAX - 1,
		UINT64_MAX,
	};

	return random_below(&seed, 2) ? edges[random_below(&seed, ARRAY_LEN(edges))]
				      : (uint64_t)random_below(&seed, 8);
}

/* A copy of exactly that size, so that ASan sees a read past its end. */
static char *mutated(const struct buf *bytes)
{
	char *copy = memcpy(xcalloc(bytes->len, 1), bytes->len ? bytes->data : "", bytes->len);

	for (int64_t left = random_below(&seed, 3); left >= 0; left--) {
		size_t at = random_below(&seed, bytes->len), run = MIN(bytes->len - at, 9);

		if (random_below(&seed, 8))
			copy[at] =
				(char)(random_below(&seed, 2) ? random_next(&seed) : copy[at] + 1u);
		else
			memset(copy + at, 0xff, run);
	}
	return copy;
}

static void scramble(struct record *record)
{
	struct event *event = &record->event;

	switch (record->type < RECORD_FIRST_EVENT ? 0 : random_below(&seed, 9)) {
	case 0:
		record->id = awkward_number();
		break;
	case 1:
		record->type = RECORD_FIRST_EVENT +
			       random_below(&seed, RECORD_TYPE_LIMIT - RECORD_FIRST_EVENT);
		break;
	case 2:
		event->size = (int64_t)awkward_number();
		break;
	case 3:
		event->addr = awkward_number();
		break;
	case 4:
		event->aux = (int64_t)awkward_number();
		break;
	case 5:
		event->time_ns = awkward_number();
		break;
	case 6:
		event->process = random_below(&seed, 6);
		event->stack = awkward_number();
		break;
	case 7:
		event->device = awkward_number() + random_below(&seed, 2) * NPU0;
		break;
	default:
		event->source = awkward_number();
		event->flags = random_next(&seed);
		event->module = event->space = event->pages = awkward_number();
	}
}

/* Up to so many. One record in `rarity` is scrambled, or none if that is 0. */
static void replay(struct model *model, const char *bytes, size_t count, int rarity)
{
	static struct record_reader reader;
	struct record record;

	records_open(&reader, bytes, records.len);
	while (count-- && records_remain(&reader) && records_get(&reader, &record)) {
		if (rarity && !random_below(&seed, rarity))
			scramble(&record);
		model_apply(model, &record);
	}
}

static void report_and_free(struct model *model)
{
	char *text = reports_of(model);
	struct buf saved = { 0 };

	for (const char *at = text; *at;) {
		uint32_t character = utf8_next(&at);

		assert_true(character == '\n' || !text_is_control(character));
	}
	keyframe_save(model, &saved);
	buf_free(&saved);
	free(text);
	model_free(model);
}

static void check_memory(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	assert_in_range(usage.ru_maxrss * KIB, 0, GIB);
}

TEST(a_keyframe_with_bytes_missing_or_added_is_refused)
{
	for (int job_seed = 1; job_seed <= 2; job_seed++) {
		make_material(job_seed);
		for (size_t len = 0; len < keyframe.len; len++)
			assert_null(keyframe_load(keyframe.data, len));
		buf_add(&keyframe, "", 1);
		assert_null(keyframe_load(keyframe.data, keyframe.len));
	}
}

TEST(a_mutated_keyframe_is_refused_or_makes_a_model_that_is_safe_to_use)
{
	int loaded = 0;

	for (int round = 0; round < rounds(1000); round++) {
		struct model *model;
		char *bytes;

		if (round % 100 == 0)
			make_material(round + 1);
		bytes = mutated(&keyframe);
		model = keyframe_load(bytes, keyframe.len);
		free(bytes);
		if (!model)
			continue;
		loaded++;
		replay(model, records.data, random_below(&seed, record_count), 0);
		report_and_free(model);
	}
	assert_in_range(loaded, rounds(100), rounds(900));
	check_memory();
}

TEST(mutated_records_leave_a_model_that_is_safe_to_use)
{
	for (int round = 0; round < rounds(500); round++) {
		struct model *model;
		char *bytes;

		if (round % 50 == 0)
			make_material(round + 1);
		bytes = mutated(&records);
		model = keyframe_load(keyframe.data, keyframe.len);
		assert_non_null(model);
		replay(model, round % 2 ? bytes : records.data, SIZE_MAX, round % 2 ? 0 : 8);
		free(bytes);
		report_and_free(model);
	}
	check_memory();
}

/* A mutated byte seldom makes a whole figure extreme, so here each is set directly. */
TEST(extreme_figures_in_a_keyframe_can_be_reported)
{
	for (int round = 0; round < rounds(50); round++) {
		struct model *model;

		make_material(round + 1);
		vec_each(tally, &job.model->tallies.all) {
			tally->value.bytes = tally->trend.high[0] = (int64_t)awkward_number();
			tally->value.part = tally->trend.low[7] = (int64_t)awkward_number();
		}
		vec_each(incident, &job.model->incidents) {
			incident->requested = (int64_t)awkward_number();
			moment_take_now(&incident->moment, job.model);
		}
		keyframe.len = 0;
		keyframe_save(job.model, &keyframe);
		model = keyframe_load(keyframe.data, keyframe.len);
		assert_non_null(model);
		report_and_free(model);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(a_keyframe_with_bytes_missing_or_added_is_refused),
		job_test(a_mutated_keyframe_is_refused_or_makes_a_model_that_is_safe_to_use),
		job_test(mutated_records_leave_a_model_that_is_safe_to_use),
		job_test(extreme_figures_in_a_keyframe_can_be_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
