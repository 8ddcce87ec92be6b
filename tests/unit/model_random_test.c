/* The model against a job that keeps its own accounts, and against a copy of itself. */
#include "random_job.h"

#include "reports.h"
#include "store/record_codec.h"

#define ACTIONS 600

static struct model *twin;
static uint64_t reload_seed;

static void check_figures(const struct moment *moment, const struct true_figures *figures)
{
	const struct ledger *ledger = job_ledger_at(moment);
	int64_t by_line[RANDOM_LINES + 1] = { 0 };

	for (int source = 0; source < SOURCE_COUNT; source++)
		assert_int_equal(ledger->sources[source].used, figures->live[source]);
	assert_int_equal(ledger->sources[SOURCE_PTA].reserved, figures->reserved);
	assert_int_equal(ledger->modules[MODULE_APP].in_pools, figures->in_pools);
	assert_int_equal(ledger->modules[MODULE_HCCL].live, figures->hccl);
	assert_int_equal(ledger->unbacked, figures->reserved - figures->in_pools);
	if (ledger->unexplained != UNKNOWN)
		assert_int_equal(ledger->free, 63 * GIB - figures->live[SOURCE_DRIVER]);
	vec_each(holding, &moment->holdings) {
		const struct tally_key *key = &job.model->tallies.all.items[holding->tally].key;

		if (key->kind == TALLY_BLOCKS && key->device == job.device &&
		    key->stack <= RANDOM_LINES &&
		    (key->source == SOURCE_PTA || key->source == SOURCE_TORCH))
			by_line[key->stack] += holding->value.bytes;
	}
	assert_memory_equal(by_line, figures->by_line, sizeof(by_line));
}

static void check_device(const struct moment *now, const struct true_history *history)
{
	struct true_figures figures = random_job_figures(job.device);
	const struct device *device = job_device();

	check_figures(now, &figures);
	for (int source = 0; source < SOURCE_COUNT; source++) {
		assert_int_equal(job_totals(source)->used, figures.live[source]);
		assert_int_equal(job_totals(source)->peak_used, history->peak_live[source]);
		assert_int_equal(job_totals(source)->allocs, history->allocs[source]);
		assert_int_equal(job_totals(source)->frees, history->frees[source]);
	}
	/* The peak waits for what a pool may yet claim. */
	assert_in_range(device->peak, device->usage.fresh ? 0 : history->peak, history->peak);
}

static void check_now(void)
{
	struct moment now = { 0 };

	moment_take_now(&now, job.model);
	for (int i = 0; i < RANDOM_DEVICES; i++) {
		job.device = random_devices[i];
		if (model_device(job.model, job.device))
			check_device(&now, &truth.devices[i]);
	}
	moment_free(&now);
}

/* Folding moves counts between tallies and processes, and loses none. */
static void check_counts(const struct true_history *history)
{
	int64_t by_tally[SOURCE_COUNT] = { 0 }, by_process[SOURCE_COUNT] = { 0 };

	vec_each(tally, &job.model->tallies.all)
		if (tally->key.device == job.device)
			by_tally[tally->key.source] += tally->allocs;
	vec_each(usage, &job.model->usages)
		for (int source = 0; source < SOURCE_COUNT && usage->device == job.device; source++)
			by_process[source] += usage->sources[source].allocs;
	assert_memory_equal(by_tally, history->allocs, sizeof(by_tally));
	assert_memory_equal(by_process, history->allocs, sizeof(by_process));
}

static void check_processes(void)
{
	uint32_t listed = 0;

	vec_each(process, &job.model->processes)
		listed += process->info.pid != 0;
	assert_int_equal(listed + model_folded_processes(job.model), truth.processes);
}

static void check_peak(const struct true_history *history)
{
	enum source pool = job.device == DEVICE_HOST ? SOURCE_TORCH : SOURCE_PTA;
	struct moment peak = { 0 };
	const struct ledger *ledger;

	assert_int_equal(job_device()->usage.fresh, 0);
	assert_int_equal(job_curve(SERIES_USED).high, history->peak_live[pool]);
	if (job.device != DEVICE_HOST)
		assert_int_equal(job_curve(SERIES_DRIVER).high, history->peak_live[SOURCE_DRIVER]);
	moment_take_peak(&peak, job.model, job_device());
	ledger = job_ledger_at(&peak);
	assert_int_equal(ledger->pools.used, history->at_peak.live[pool]);
	assert_int_equal(ledger->pools.used + ledger->modules[MODULE_HCCL].live +
				 ledger->modules[MODULE_APP].live -
				 ledger->modules[MODULE_APP].in_pools,
			 history->peak + history->at_peak.asleep);
	moment_free(&peak);
}

static void check_incidents(void)
{
	assert_int_equal(job.model->incidents.count, truth.oom_count);
	for (size_t i = 0; i < truth.oom_count; i++) {
		const struct incident *incident = &job.model->incidents.items[i];
		const struct true_oom *oom = &truth.ooms[i];

		assert_int_equal(incident->verdict,
				 oom->recovered ? VERDICT_RECOVERED : VERDICT_FAILED);
		assert_int_equal(incident->requested, oom->requested);
		assert_int_equal(incident->failures, oom->failures);
		job.device = incident->first.device;
		check_figures(&incident->moment, &oom->before);
	}
}

TEST(every_figure_agrees_with_the_jobs_own_accounts)
{
	size_t ooms = 0, folded = 0;

	for (uint64_t seed = 1; seed <= 60; seed++) {
		job_restart();
		random_job_start(seed);
		for (int i = 0; i < ACTIONS; i++) {
			random_job_act();
			check_now();
		}
		random_job_end();
		check_now();
		for (int i = 0; i < RANDOM_DEVICES; i++) {
			job.device = random_devices[i];
			check_peak(&truth.devices[i]);
			check_counts(&truth.devices[i]);
		}
		check_processes();
		folded += model_folded_processes(job.model);
		check_incidents();
		ooms += truth.oom_count;
	}
	assert_true(ooms > 500 && folded > 10);
}

/* The twin hears each record through the codec, and is reloaded even in mid-request. */
static void tell_twin(const struct record *record, __attribute__((unused)) uint64_t before_ns)
{
	static struct record_context written, read;
	struct record copy = *record;
	struct buf bytes = { 0 };
	struct codec reader;

	codec_record(&(struct codec){ .out = &bytes }, &written, &copy);
	reader = codec_reader(bytes.data, bytes.len);
	codec_record(&reader, &read, &copy);
	model_apply(twin, &copy);
	if (!random_below(&reload_seed, record->type == RECORD_DRIVER_FAILURE ? 3 : 100))
		twin = reloaded(twin);
	buf_free(&bytes);
}

static void check_twin(void)
{
	check_same_reports(twin, job.model);
	vec_each(device, &job.model->devices) {
		const struct device *same = model_device(twin, device->usage.device);

		assert_int_equal(same->peak_ns, device->peak_ns);
		assert_int_equal(same->usage.fresh, device->usage.fresh);
		vec_each(named, &device->curves)
			assert_true(memcmp(device_curve(same, named->name), named->curve,
					   sizeof(struct curve)) == 0);
	}
	vec_each(tally, &job.model->tallies.all)
		assert_memory_equal(&tallies_find(&twin->tallies, &tally->key)->trend,
				    &tally->trend, sizeof(tally->trend));
}

TEST(a_model_that_is_saved_and_reloaded_at_random_goes_on_the_same)
{
	for (uint64_t seed = 1; seed <= 12; seed++) {
		job_restart();
		job.listener = tell_twin;
		twin = model_new();
		random_job_start(reload_seed = seed);
		for (int i = 1; i <= ACTIONS; i++) {
			random_job_act();
			if (i % 100 == 0)
				check_twin();
		}
		random_job_end();
		check_twin();
		model_free(twin);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		job_test(every_figure_agrees_with_the_jobs_own_accounts),
		job_test(a_model_that_is_saved_and_reloaded_at_random_goes_on_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
