#include "export/metrics.h"

#include <stdio.h>

#include "analysis/leaks.h"
#include "analysis/ledger.h"
#include "config.h"
#include "export/metrics_text.h"
#include "model/names.h"

#define MAX_RANKS 256
#define MAX_LEAK_SITES 10

enum {
	INFO,
	START_TIME,
	PROCESSES,
	STEP,
	EVENTS,
	LOST_EVENTS,
	APPROXIMATE,
	CAPACITY,
	LEDGER,
	PEAK,
	OUTSIDE_POOLS,
	ALLOCATIONS,
	DRIVER,
	POOL_USED,
	POOL_RESERVED,
	RSS,
	HOST_AVAILABLE,
	LEAK,
	LEAK_SITE,
	FULL_IN,
	OOMS,
	LAST_OOM,
};

static const struct metric all[] = {
	[INFO] = { "info", "The job's name and machine, and memtop's version." },
	[START_TIME] = { "start_time_seconds", "When the job began, in Unix time." },
	[PROCESSES] = { "processes", "The job's living processes." },
	[STEP] = { "step", "The latest step that a living process has begun." },
	[EVENTS] = { "events_total", "Allocations, frees and other events seen." },
	[LOST_EVENTS] = { "lost_events_total", "Events that were dropped." },
	[APPROXIMATE] = { "approximate", "1 if figures are not exact, for that reason." },
	[CAPACITY] = { "device_capacity_bytes", "The memory that an accelerator has." },
	[LEDGER] = { "device_bytes", "Where an accelerator's memory is. The parts add up." },
	[PEAK] = { "peak_bytes", "The most that the job has needed on a device at once." },
	[OUTSIDE_POOLS] = { "outside_pools_bytes", "Driver memory in no pool, by who asked." },
	[ALLOCATIONS] = { "allocations_total", "Blocks handed out by the driver or a pool." },
	[DRIVER] = { "driver_bytes", "What a rank holds from the driver, pools included." },
	[POOL_USED] = { "pool_used_bytes", "Bytes in a rank's live blocks of a pool." },
	[POOL_RESERVED] = { "pool_reserved_bytes", "What a rank's pool holds, used or cached." },
	[RSS] = { "rss_bytes", "The resident host memory of a rank's processes, summed." },
	[HOST_AVAILABLE] = { "host_available_bytes", "Host memory that the job could still get." },
	[LEAK] = { "leak_bytes_per_second", "How fast a device's leaks grow together." },
	[LEAK_SITE] = { "leak_site_bytes_per_second", "How fast each of the worst leaks grows." },
	[FULL_IN] = { "full_in_seconds", "How long until leaks have filled a device." },
	[OOMS] = { "ooms_total", "Requests that ran out of memory, by whether a retry cured it." },
	[LAST_OOM] = { "last_oom_time_seconds", "When the last OOM came that no retry cured." },
};

struct scrape {
	struct metrics *metrics;
	const struct model *model;
	struct moment now;
	struct metric_samples samples;
	VEC(int32_t) ranks; /* those that have a label of their own */
};

static void add(struct scrape *scrape, int metric, int64_t value, const char *const *labels)
{
	if (value != UNKNOWN)
		metric_add(&scrape->samples, &all[metric], (double)value, labels);
}

static struct figure rank_label(struct scrape *scrape, uint32_t process)
{
	int32_t rank = model_process(scrape->model, process)->info.rank;
	struct figure label = { "none" };
	bool is_listed = false;

	if (rank < 0)
		return label;
	vec_each(listed, &scrape->ranks)
		is_listed |= *listed == rank;
	if (!is_listed && scrape->ranks.count == MAX_RANKS)
		return (struct figure){ "other" };
	if (!is_listed)
		*vec_add(&scrape->ranks) = rank;
	snprintf(label.text, sizeof(label.text), "%d", rank);
	return label;
}

static double unix_seconds(const struct model *model, uint64_t time_ns)
{
	return (double)(model->job.started_unix_ns + time_ns) / SECOND;
}

static void add_job(struct scrape *scrape)
{
	const struct model *model = scrape->model;
	int64_t living = 0, step = 0;

	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = model_process(model, id);

		living += !process->ended;
		step = MAX(step, process->ended ? 0 : process->progress.pace.step);
	}
	add(scrape, INFO, 1,
	    LABELS("name", model_string(model, model->job.name), "node",
		   model_string(model, model->job.node), "version", PACKAGE_VERSION));
	metric_add(&scrape->samples, &all[START_TIME], unix_seconds(model, 0), NULL);
	add(scrape, PROCESSES, living, NULL);
	add(scrape, STEP, step ? step : UNKNOWN, NULL);
	add(scrape, EVENTS, model->events, NULL);
	add(scrape, LOST_EVENTS, model->lost_events, NULL);
	add(scrape, APPROXIMATE, model->lost_events > 0, LABELS("reason", "lost_events"));
	add(scrape, APPROXIMATE, model_samples_heap(model), LABELS("reason", "sampled_heap"));
}

static void add_ledger(struct scrape *scrape, const struct ledger *ledger, const char *device)
{
	int64_t in_pools = ledger->pools.reserved - ledger->unbacked;
	const struct {
		const char *name;
		int64_t bytes;
	} parts[] = {
		{ "used", ledger->pools.used },
		{ "cached", ledger->pools.reserved - ledger->pools.used },
		{ "unbacked", -ledger->unbacked },
		{ "outside_pools", ledger->sources[SOURCE_DRIVER].used - in_pools },
		{ "contexts", ledger->contexts },
		{ "other_processes", ledger->others },
		{ "unexplained", ledger->unexplained },
		{ "free", ledger->free },
	};

	add(scrape, CAPACITY, ledger->capacity, LABELS("device", device));
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		add(scrape, LEDGER, parts[i].bytes,
		    LABELS("device", device, "part", parts[i].name));
	for (int module = 0; module < MODULE_LIMIT; module++)
		if (ledger->modules[module].live)
			add(scrape, OUTSIDE_POOLS,
			    ledger->modules[module].live - ledger->modules[module].in_pools,
			    LABELS("device", device, "module", module_name(module).text));
}

static void add_devices(struct scrape *scrape)
{
	uint16_t ids[MAX_DEVICES];
	size_t count = devices_in_order(scrape->model, ids);
	struct ledger *ledgers = xcalloc(count + 1, sizeof(*ledgers));

	ledgers_compute(ledgers, ids, count, scrape->model, &scrape->now);
	for (size_t i = 0; i < count; i++) {
		const struct device *device = model_device(scrape->model, ids[i]);
		struct figure name = device_name(ids[i]);

		if (ids[i] == DEVICE_HOST)
			add(scrape, HOST_AVAILABLE, ledgers[i].free, NULL);
		else
			add_ledger(scrape, &ledgers[i], name.text);
		add(scrape, PEAK, device->peak, LABELS("device", name.text));
		for (int source = 0; source < SOURCE_COUNT; source++)
			if (device->usage.sources[source].allocs)
				add(scrape, ALLOCATIONS, device->usage.sources[source].allocs,
				    LABELS("device", name.text, "source", source_info(source)->id));
		ledger_free(&ledgers[i]);
	}
	free(ledgers);
}

/* A pool inside another's block is left out, so that a sum over pools counts nothing twice. */
static void add_usage(struct scrape *scrape, const struct usage *usage)
{
	struct figure device = device_name(usage->device),
		      rank = rank_label(scrape, usage->process);

	if (usage->device != DEVICE_HOST)
		add(scrape, DRIVER, usage->sources[SOURCE_DRIVER].used,
		    LABELS("device", device.text, "rank", rank.text));
	for (int source = SOURCE_DRIVER + 1; source < SOURCE_COUNT; source++) {
		const struct totals *totals = &usage->sources[source];
		const char *const *labels = LABELS("device", device.text, "rank", rank.text, "pool",
						   source_info(source)->id);

		if (source_info(source)->nested || (!totals->allocs && !totals->peak_reserved))
			continue;
		add(scrape, POOL_USED, totals->used, labels);
		add(scrape, POOL_RESERVED, totals->reserved, labels);
	}
}

static void add_ranks(struct scrape *scrape)
{
	const struct model *model = scrape->model;

	vec_each(usage, &model->usages)
		if (!model_process(model, usage->process)->ended)
			add_usage(scrape, usage);
	vec_each(holding, &scrape->now.holdings) {
		const struct tally_key *key = &model->tallies.all.items[holding->tally].key;

		if (key->kind == TALLY_RSS)
			add(scrape, RSS, holding->value.bytes,
			    LABELS("rank", rank_label(scrape, key->process).text));
	}
}

static void add_leak_site(struct scrape *scrape, const struct leak *leak, const char *device)
{
	struct buf site = { 0 };

	holder_put_line(&site, scrape->model, &leak->holder);
	metric_add(&scrape->samples, &all[LEAK_SITE], leak->bytes_per_s,
		   LABELS("device", device, "site", buf_text(&site)));
	buf_free(&site);
}

/* A rate of 0 says that nothing leaks, so there is none while a process cannot be judged. */
static void add_leaks(struct scrape *scrape)
{
	const struct model *model = scrape->model;
	struct leaks leaks = { 0 };
	size_t named = 0;

	leaks_find(&leaks, &scrape->metrics->sites, model, NULL, (struct scope){ ANY_DEVICE });
	vec_each(device, &model->devices) {
		struct figure name = device_name(device->usage.device);
		int64_t full_in_ns =
			leaks_full_in_ns(&leaks, model, &scrape->now, device->usage.device);

		add(scrape, LEAK, leaks.withheld ? UNKNOWN : 0, LABELS("device", name.text));
		if (full_in_ns != UNKNOWN)
			add(scrape, FULL_IN, full_in_ns / (int64_t)SECOND,
			    LABELS("device", name.text));
	}
	vec_each(leak, &leaks.all) {
		struct figure name = device_name(leak->holder.key.device);

		if (leak->has_ended)
			continue;
		metric_add(&scrape->samples, &all[LEAK], leak->bytes_per_s,
			   LABELS("device", name.text));
		if (named++ < MAX_LEAK_SITES)
			add_leak_site(scrape, leak, name.text);
	}
	leaks_free(&leaks);
}

static void add_verdict(struct scrape *scrape, enum verdict verdict, const char *name)
{
	struct metrics *metrics = scrape->metrics;
	uint32_t now = scrape->model->verdicts[verdict];

	metrics->verdicts_counted[verdict] += now - MIN(now, metrics->verdicts_seen[verdict]);
	metrics->verdicts_seen[verdict] = now;
	add(scrape, OOMS, metrics->verdicts_counted[verdict], LABELS("verdict", name));
}

static void add_ooms(struct scrape *scrape)
{
	const struct model *model = scrape->model;
	const struct incident *last = NULL;
	struct cause cause = { 0 };

	add_verdict(scrape, VERDICT_FAILED, "failed");
	add_verdict(scrape, VERDICT_RECOVERED, "recovered");
	vec_each(incident, &model->incidents)
		last = incident->verdict == VERDICT_FAILED ? incident : last;
	if (!last)
		return;
	cause_find(&cause, &scrape->metrics->sites, model, last);
	metric_add(&scrape->samples, &all[LAST_OOM], unix_seconds(model, last->first.time_ns),
		   LABELS("device", device_name(last->first.device).text, "rank",
			  rank_label(scrape, last->first.process).text, "cause",
			  cause_name(cause.id)));
	cause_free(&cause);
}

void metrics_put(struct buf *out, struct metrics *metrics, const struct model *model)
{
	struct scrape scrape = { metrics, model };

	moment_take_now(&scrape.now, model);
	add_job(&scrape);
	add_devices(&scrape);
	add_ranks(&scrape);
	add_leaks(&scrape);
	add_ooms(&scrape);
	metric_samples_put(out, &scrape.samples, all, ARRAY_LEN(all));
	moment_free(&scrape.now);
	vec_free(&scrape.ranks);
}

void metrics_free(struct metrics *metrics)
{
	site_cache_free(&metrics->sites);
}
