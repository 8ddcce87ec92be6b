/* What holds of the model whatever it is told. */
#include "wild_job.h"

#include "model/heap.h"
#include "model/reach.h"
#include "reports.h"

#define EVENTS 1500

static struct model *twin;
static uint64_t reload_seed;

static void act(int event)
{
	if (event % 50)
		wild_job_act();
	else
		wild_job_operate();
}

static void add_block(const struct block *block, void *sums)
{
	((struct tally_value *)sums)[block->tally].bytes += block->size;
	((struct tally_value *)sums)[block->tally].blocks +=
		tally_weight(&job.model->tallies.all.items[block->tally].key);
}

static void check_tallies(void)
{
	const struct tallies *tallies = &job.model->tallies;
	struct tally_value *sums = xcalloc(tallies->all.count + 1, sizeof(*sums));

	vec_each(process, &job.model->processes)
		process_each_block(process, add_block, sums);
	vec_each(tally, &tallies->all) {
		if (tally->key.kind != TALLY_BLOCKS)
			continue;
		assert_int_equal(tally->value.bytes, sums[tally - tallies->all.items].bytes);
		assert_int_equal(tally->value.blocks, sums[tally - tallies->all.items].blocks);
		assert_in_range(tally->value.part, 0, tally->value.bytes);
	}
	free(sums);
}

static void check_doubts(const struct usage *usage)
{
	const struct process *process = model_process(job.model, usage->process);
	const struct table *tables[] = { &process->segments, &process->handles };
	int64_t fresh = 0, asleep = 0;

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct segment *each = NULL; (each = table_next(tables[i], each));)
			if (each->state != SEGMENT_SETTLED &&
			    job.model->tallies.all.items[each->block.tally].key.device ==
				    usage->device)
				fresh += each->block.size;
	vec_each(range, &process->ranges)
		asleep += range->hollow && range->device == usage->device ? range->used : 0;
	assert_int_equal(usage->fresh, fresh);
	assert_int_equal(usage->asleep, asleep);
}

static bool is_polled(enum series series)
{
	return series == SERIES_UNEXPLAINED || series == SERIES_CONTEXTS || series == SERIES_KNOWN;
}

static void check_nothing_is_left(const struct device *device)
{
	assert_int_equal(device->usage.fresh, 0);
	assert_int_equal(device->usage.pieces, 0);
	assert_int_equal(device->usage.in_pools, 0);
	assert_int_equal(device->usage.asleep, 0);
	for (int source = 0; source < SOURCE_COUNT; source++) {
		assert_int_equal(device->usage.sources[source].used, 0);
		assert_int_equal(device->usage.sources[source].reserved, 0);
	}
	vec_each(named, &device->curves)
		if (!is_polled(named->name & 0xff))
			assert_int_equal(named->curve->value, 0);
}

TEST(the_totals_are_the_sums_of_the_blocks_and_end_at_nothing)
{
	for (uint64_t i = 1; i <= 120; i++) {
		job_restart();
		wild_job_start(i);
		for (int event = 0; event < EVENTS; event++) {
			act(event);
			check_tallies();
			vec_each(usage, &job.model->usages)
				check_doubts(usage);
		}
		wild_job_end();
		vec_each(device, &job.model->devices)
			check_nothing_is_left(device);
	}
}

static void tell_twin(const struct record *record, __attribute__((unused)) uint64_t before_ns)
{
	model_apply(twin, record);
	if (record->type == RECORD_FOLD || !random_below(&reload_seed, 40))
		twin = reloaded(twin);
}

TEST(a_keyframe_changes_nothing_that_follows)
{
	for (uint64_t i = 1; i <= 5; i++) {
		job_restart();
		job.listener = tell_twin;
		twin = model_new();
		wild_job_start(reload_seed = i);
		for (int event = 0; event < EVENTS; event++)
			act(event);
		check_same_reports(twin, job.model);
		wild_job_end();
		check_same_reports(twin, job.model);
		model_free(twin);
	}
}

static void forget_all_that_is_not_needed(void)
{
	struct reach reach;

	reach_begin(&reach, job.model);
	reach_finish(&reach);
	for (int kind = 0; kind < DEF_KIND_COUNT; kind++)
		for (uint32_t id = 1; id < reach.needed[kind].count; id++)
			if (!reach.needed[kind].items[id])
				job_record((struct record){
					RECORD_FORGET,
					.event = { .addr = id, .size = 1, .module = kind } });
	reach_free(&reach);
}

TEST(forgetting_changes_no_report)
{
	size_t forgotten = 0;

	for (uint64_t i = 1; i <= 30; i++) {
		char *before, *after;

		job_restart();
		wild_job_start(i);
		for (int event = 0; event < (int)(i * i); event++)
			act(event);
		job_event(RECORD_FOLD, (struct event){ 0 });
		before = reports_of(job.model);
		forget_all_that_is_not_needed();
		after = reports_of(job.model);
		assert_string_equal(after, before);
		for (uint32_t id = 1; id <= WILD_STACKS; id++)
			forgotten += !defs_stack(&job.model->defs, id).python;
		free(before);
		free(after);
	}
	assert_true(forgotten > 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(the_totals_are_the_sums_of_the_blocks_and_end_at_nothing),
		job_test(a_keyframe_changes_nothing_that_follows),
		job_test(forgetting_changes_no_report),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
