/* Records that are applied together against the same, applied one by one. */
#include "unit.h"

#include "job.h"
#include "model/streak.h"
#include "store/keyframe.h"

#define MOST_TOGETHER 300

static const uint8_t host_sources[] = { SOURCE_HEAP, SOURCE_HEAP, SOURCE_TORCH, SOURCE_MMAP };

static const uint8_t interruptions[] = {
	RECORD_RSS,	    RECORD_PHASE_BEGIN, RECORD_PHASE_END,      RECORD_DRIVER_ALLOC,
	RECORD_DRIVER_FREE, RECORD_RELABEL,	RECORD_DRIVER_FAILURE, RECORD_TICK,
};

/* Few addresses, so that frees find their blocks, and some allocations a block still there. */
static struct record random_record(uint64_t *seed, uint64_t *time_ns, uint32_t *process)
{
	struct record record = { random_below(seed, 2) ? RECORD_BLOCK_ALLOC : RECORD_BLOCK_FREE };
	struct event *event = &record.event;

	*time_ns += random_below(seed, 500) ? random_below(seed, 20 * MICROSECOND)
					    : random_below(seed, 3 * SECOND);
	*process = random_below(seed, 100) ? *process : 1 + random_below(seed, 3);
	event->time_ns = random_below(seed, 50) ? *time_ns : 0;
	event->process = *process;
	event->tid = 1 + random_below(seed, 2);
	event->addr = 64 * random_below(seed, record.type == RECORD_BLOCK_FREE ? 300 : 1500);
	event->size = random_below(seed, 10) ? random_below(seed, 5000) : 0;
	event->stack = random_below(seed, 20);
	event->source = host_sources[random_below(seed, ARRAY_LEN(host_sources))];
	event->pages = random_below(seed, 2) * random_below(seed, 4);
	switch (random_below(seed, 400)) {
	case 0:
		event->device = NPU0;
		break;
	case 1:
		event->size = random_below(seed, 2) ? -1 : MAX_BLOCK_BYTES + 1;
		break;
	case 2:
		event->source = SOURCE_CUSTOM;
		break;
	case 3:
		record.type = interruptions[random_below(seed, ARRAY_LEN(interruptions))];
		event->source = record.type == RECORD_RELABEL ? SOURCE_HEAP : SOURCE_PINNED;
		event->addr = 64 * random_below(seed, 3);
		event->aux = random_below(seed, 2);
		break;
	default:
		break;
	}
	return record;
}

static void check_same(struct model *together, struct model *singly)
{
	struct buf ours = { 0 }, theirs = { 0 };

	keyframe_save(together, &ours);
	keyframe_save(singly, &theirs);
	assert_int_equal(ours.len, theirs.len);
	assert_true(memcmp(ours.data, theirs.data, ours.len) == 0);
	/* What no keyframe has. */
	assert_int_equal(together->tallies.changes, singly->tallies.changes);
	for (size_t i = 0; i < singly->usages.count; i++) {
		assert_int_equal(together->usages.items[i].pools_used,
				 singly->usages.items[i].pools_used);
		assert_int_equal(together->usages.items[i].pools_reserved,
				 singly->usages.items[i].pools_reserved);
	}
	buf_free(&ours);
	buf_free(&theirs);
}

TEST(a_model_is_the_same_whether_records_come_together_or_singly)
{
	static struct record records[MOST_TOGETHER];

	for (uint64_t first_seed = 1; first_seed <= 20; first_seed++) {
		struct model *together = model_new(), *singly = model_new();
		uint64_t seed = first_seed, time_ns = 0;
		uint32_t process = 1;

		for (int round = 0; round < 30; round++) {
			size_t count = 1 + random_below(&seed, MOST_TOGETHER);

			for (size_t i = 0; i < count; i++) {
				records[i] = random_record(&seed, &time_ns, &process);
				model_apply(singly, &records[i]);
			}
			model_apply_all(together, records, count);
			check_same(together, singly);
		}
		model_free(together);
		model_free(singly);
	}
}

TEST(a_peak_in_the_middle_of_a_streak_is_kept)
{
	const struct record records[] = {
		{ RECORD_BLOCK_ALLOC,
		  .event = { 1000, 16, 10, .process = 1, .source = SOURCE_HEAP } },
		{ RECORD_BLOCK_ALLOC,
		  .event = { 2000, 32, 500, .process = 1, .source = SOURCE_HEAP } },
		{ RECORD_BLOCK_FREE, .event = { 3000, 32, .process = 1, .source = SOURCE_HEAP } },
		{ RECORD_BLOCK_ALLOC,
		  .event = { 4000, 48, 7, .process = 1, .source = SOURCE_HEAP } },
	};
	struct model *model = model_new();
	const struct device *host;

	assert_int_equal(streak_apply(model, records, ARRAY_LEN(records)), ARRAY_LEN(records));
	host = model_device(model, DEVICE_HOST);
	assert_int_equal(host->peak, 510);
	assert_int_equal(host->peak_ns, 2000);
	assert_int_equal(host->usage.sources[SOURCE_HEAP].peak_used, 510);
	assert_int_equal(host->usage.sources[SOURCE_HEAP].used, 17);
	assert_int_equal(curve_between(device_curve(host, SERIES_USED), 0, SECOND).high, 510);
	model_free(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_model_is_the_same_whether_records_come_together_or_singly),
		cmocka_unit_test(a_peak_in_the_middle_of_a_streak_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
