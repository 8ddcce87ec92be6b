/* Events in no sensible order, as after lost events or from a scribbled ring, among folds. */
#include "job.h"

#include "model/reach.h"
#include "reports.h"
#include "store/keyframe.h"

#define PROCESSES 3
#define STACKS 6
#define EVENTS 1500

static const enum record_type types[] = {
	RECORD_BLOCK_ALLOC,   RECORD_BLOCK_ALLOC,   RECORD_BLOCK_FREE,	    RECORD_RESERVED,
	RECORD_ARENA_BEGIN,   RECORD_ARENA_END,	    RECORD_DRIVER_ALLOC,    RECORD_DRIVER_ALLOC,
	RECORD_DRIVER_FREE,   RECORD_HANDLE_RETAIN, RECORD_HANDLE_RELEASE,  RECORD_HANDLE_RELEASE,
	RECORD_MAP,	      RECORD_MAP,	    RECORD_UNMAP,	    RECORD_HANDLE_EXPORT,
	RECORD_HANDLE_IMPORT, RECORD_HOST_REGISTER, RECORD_HOST_UNREGISTER, RECORD_RELABEL,
	RECORD_PHASE_BEGIN,   RECORD_PHASE_END,
};

static uint64_t seed;
static uint32_t processes[PROCESSES], pids;
static struct model *twin;

static int64_t below(uint64_t limit)
{
	return random_below(&seed, limit);
}

static void start_process(uint32_t *id)
{
	*id = model_next_process_id(job.model);
	job_record((struct record){ RECORD_PROCESS, *id, .process = { ++pids, -1 } });
}

/* So few addresses and tokens that most events meet what another has left. */
static void send_any(enum record_type type)
{
	struct event event = { .addr = (1 + below(6)) * 4 * MIB,
			       .size = (1 + below(5)) * MIB,
			       .aux = (1 + below(6)) * 4 * MIB,
			       .stack = 1 + below(STACKS),
			       .source = below(2) ? SOURCE_PTA : below(SOURCE_COUNT),
			       .flags = below(4) | (below(4) ? 0 : ALLOC_UNGAUGED) };

	if (type == RECORD_DRIVER_ALLOC || type == RECORD_DRIVER_FAILURE)
		event.source = job.device == DEVICE_HOST ? SOURCE_PINNED : SOURCE_DRIVER;
	if (type == RECORD_HANDLE_EXPORT || type == RECORD_HANDLE_IMPORT ||
	    type == RECORD_PHASE_BEGIN)
		event.aux = below(3);
	event.module = type == RECORD_MARK ? MARK_SNAPSHOT : below(2) ? MODULE_APP : MODULE_HCCL;
	job_event(type, event);
}

static void act(void)
{
	uint32_t *id = &processes[below(PROCESSES)];
	int64_t chance = below(300);

	job.process = *id;
	job.tid = 1 + below(2);
	job.device = below(5) ? NPU0 + !below(4) : DEVICE_HOST;
	if (chance < 3) {
		job_end_process();
		start_process(id);
	} else if (chance < 9) {
		job_event(RECORD_FOLD, (struct event){ .size = below(4), .aux = below(2) });
	} else if (chance < 12) {
		job_wait(MILLISECOND << below(13));
	} else if (chance < 14) {
		send_any(!below(4)  ? RECORD_MARK
			 : below(3) ? RECORD_DRIVER_FAILURE
				    : RECORD_REFUSAL);
	} else {
		send_any(types[below(ARRAY_LEN(types))]);
	}
}

static void start(uint64_t first_seed)
{
	seed = first_seed;
	for (uint32_t line = 1; line <= STACKS; line++)
		job_line(line);
	for (int i = 0; i < PROCESSES; i++)
		start_process(&processes[i]);
}

static void end(void)
{
	for (int i = 0; i < PROCESSES; i++) {
		job.process = processes[i];
		job_end_process();
	}
}

static void add_block(const struct block *block, void *sums)
{
	((struct tally_value *)sums)[block->tally].bytes += block->size;
	((struct tally_value *)sums)[block->tally].blocks++;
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
		assert_int_equal(named->curve->value, 0);
}

TEST(the_totals_are_the_sums_of_the_blocks_and_end_at_nothing)
{
	for (uint64_t i = 1; i <= 120; i++) {
		job_restart();
		start(i);
		for (int event = 0; event < EVENTS; event++) {
			act();
			check_tallies();
			vec_each(usage, &job.model->usages)
				check_doubts(usage);
		}
		end();
		vec_each(device, &job.model->devices)
			check_nothing_is_left(device);
	}
}

static void tell_twin(const struct record *record, __attribute__((unused)) uint64_t before_ns)
{
	struct buf bytes = { 0 };

	model_apply(twin, record);
	if (record->type != RECORD_FOLD && below(40))
		return;
	keyframe_save(twin, &bytes);
	model_free(twin);
	twin = keyframe_load(bytes.data, bytes.len);
	assert_non_null(twin);
	buf_free(&bytes);
}

static void check_twin(void)
{
	char *expected = reports_of(job.model), *got = reports_of(twin);

	assert_string_equal(got, expected);
	free(expected);
	free(got);
}

TEST(a_keyframe_changes_nothing_that_follows)
{
	for (uint64_t i = 1; i <= 5; i++) {
		job_restart();
		job.listener = tell_twin;
		twin = model_new();
		start(i);
		for (int event = 0; event < EVENTS; event++)
			act();
		check_twin();
		end();
		check_twin();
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
		start(i);
		for (uint64_t event = 0; event < i * i; event++)
			act();
		job_event(RECORD_FOLD, (struct event){ 0 });
		before = reports_of(job.model);
		forget_all_that_is_not_needed();
		after = reports_of(job.model);
		assert_string_equal(after, before);
		for (uint32_t id = 1; id <= STACKS; id++)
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
