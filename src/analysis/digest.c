#include "analysis/digest.h"

#include <stdio.h>

#include "analysis/leaks.h"
#include "analysis/prose.h"

#define SMALLEST_RISE_SHARE 100 /* less than that part of the peak does not fill a curve */
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text)

struct seat {
	uint64_t key;
	size_t index;
};

struct taking {
	const struct digest_source *source;
	struct digest *digest;
	struct table seats;
	struct site_cache sites, run_sites; /* of the moment's model, and of the whole run's */
	struct moment peak;
	int peak_device; /* whose that is, or -1 */
};

static uint64_t seat_key(uint32_t pid, unsigned device)
{
	return (uint64_t)pid << 16 | device;
}

static bool is_at_own_peaks(const struct digest_source *source)
{
	return source->at_own_peaks && source->when.kind == WHEN_PEAK;
}

static uint64_t instant_of(const struct digest_source *source, unsigned device)
{
	const struct device *its = model_device(source->model, device);

	return its && is_at_own_peaks(source) ? its->peak_ns : source->moment->time_ns;
}

static const struct moment *moment_of(struct taking *taking, unsigned device)
{
	const struct digest_source *source = taking->source;
	const struct device *its = model_device(source->model, device);

	if (!its || !is_at_own_peaks(source))
		return source->moment;
	if (taking->peak_device != (int)device)
		moment_take_peak(&taking->peak, source->model, its);
	taking->peak_device = (int)device;
	return &taking->peak;
}

/* One pid is several processes if it called exec. */
static struct stance *seat(struct taking *taking, const struct process *process, unsigned device)
{
	uint64_t at_ns = instant_of(taking->source, device);
	bool is_new, has_ended = process->ended && (process->ended_ns < at_ns ||
						    at_ns >= taking->source->then->time_ns);
	struct seat *place =
		table_add(&taking->seats, seat_key(process->info.pid, device), &is_new);
	struct stance *stance;

	if (is_new) {
		place->index = taking->digest->stances.count;
		*vec_add(&taking->digest->stances) =
			(struct stance){ process->info.pid,    -1, device, at_ns, true,
					 .full_in_ns = UNKNOWN };
	}
	stance = &taking->digest->stances.items[place->index];
	stance->rank = MAX(stance->rank, process->info.rank);
	stance->has_ended &= has_ended;
	stance->is_approximate |= process->lost_events > 0;
	return stance;
}

static void seat_users(struct taking *taking)
{
	const struct model *then = taking->source->then;
	bool wants_host = model_main_side(taking->source->model) == SIDE_HOST;

	vec_each(usage, &then->usages) {
		const struct process *process = model_process(then, usage->process);

		if (process && process->info.pid && (usage->device == DEVICE_HOST) == wants_host)
			seat(taking, process, usage->device);
	}
}

static void seat_victims(struct taking *taking)
{
	const struct model *model = taking->source->model;

	vec_each(incident, &model->incidents) {
		const struct process *process = model_process(model, incident->first.process);
		struct stance *stance;

		if (!process || !process->info.pid || incident->verdict == VERDICT_OPEN)
			continue;
		/* The list drops old incidents, and the process's counts do not. */
		stance = seat(taking, process, incident->first.device);
		if (incident->verdict == VERDICT_RECOVERED) {
			stance->cured_ooms = process->verdicts[VERDICT_RECOVERED];
		} else if (!stance->failed_ooms) {
			stance->failed_ooms = process->verdicts[VERDICT_FAILED];
			stance->first_oom = incident->number;
			stance->first_oom_ns = incident->first.time_ns;
		}
	}
}

/* Enough to choose by. A ledger for each of thousands of processes would be too slow. */
static void weigh(struct taking *taking, unsigned device)
{
	const struct model *then = taking->source->then;

	vec_each(holding, &moment_of(taking, device)->holdings) {
		const struct tally_key *key = &then->tallies.all.items[holding->tally].key;
		const struct process *process = model_process(then, key->process);
		const struct seat *place;

		if (key->device != device || !process ||
		    (device == DEVICE_HOST
			     ? key->kind != TALLY_RSS
			     : key->kind != TALLY_BLOCKS || key->source != SOURCE_DRIVER))
			continue;
		place = table_find(&taking->seats, seat_key(process->info.pid, device));
		if (place)
			taking->digest->stances.items[place->index].held += holding->value.bytes;
	}
}

static int compare_claims(const void *left, const void *right)
{
	const struct stance *a = left, *b = right;
	int order = COMPARE(a->has_ended, b->has_ended);

	order = order ? order : COMPARE(a->device == DEVICE_HOST, b->device == DEVICE_HOST);
	order = order ? order : COMPARE(b->held, a->held);
	return order ? order : COMPARE(seat_key(a->pid, a->device), seat_key(b->pid, b->device));
}

static int compare_urgencies(const void *left, const void *right)
{
	const struct stance *a = left, *b = right;
	int order = COMPARE(b->failed_ooms > 0, a->failed_ooms > 0);

	return order ? order : compare_claims(a, b);
}

static int compare_devices(const void *left, const void *right)
{
	const struct stance *a = left, *b = right;

	return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->pid, b->pid);
}

/* Launchers, data loaders and processes that have come and gone would bury the ranks. */
static void choose(struct digest *digest)
{
	struct table ranks = TABLE_OF(uint64_t);
	bool has_ranks = false, has_living = false;
	size_t kept = 0;

	vec_each(stance, &digest->stances) {
		has_ranks |= stance->rank >= 0;
		has_living |= !stance->has_ended;
	}
	vec_sort(&digest->stances, compare_claims);
	vec_each(stance, &digest->stances) {
		bool is_host = stance->device == DEVICE_HOST, is_minor;

		table_add(&ranks,
			  stance->rank < 0 ? seat_key(stance->pid, 0) : seat_key(stance->rank, 1),
			  &stance->is_main);
		if (stance->rank >= 0)
			is_minor = !stance->is_main && (is_host || stance->has_ended);
		else
			is_minor = (is_host && has_ranks) || (stance->has_ended && has_living);
		if (!is_minor || stance->failed_ooms)
			digest->stances.items[kept++] = *stance;
	}
	digest->stances.count = kept;
	vec_sort(&digest->stances, compare_urgencies);
	digest->stances.count = MIN(kept, MAX_STANCES);
	digest->left_out = kept - digest->stances.count;
	vec_sort(&digest->stances, compare_devices);
	table_clear(&ranks);
}

static void describe(char *text, size_t size, const struct model *model,
		     const struct holder *holder)
{
	struct buf where = { 0 };

	holder_put_line(&where, model, holder);
	snprintf(text, size, "%s", buf_text(&where));
	buf_free(&where);
}

static void take_figures(struct taking *taking, struct stance *stance)
{
	const struct model *then = taking->source->then;
	const struct moment *moment = moment_of(taking, stance->device);
	struct scope scope = { stance->device, stance->pid };
	struct holders holders = { 0 };
	struct ledger ledger;

	ledger_compute(&ledger, then, moment, scope);
	stance->used = ledger.pools.used;
	stance->reserved = ledger.pools.reserved;
	stance->capacity = ledger.capacity;
	stance->taken = ledger.free == UNKNOWN || ledger.capacity == UNKNOWN
				? UNKNOWN
				: ledger.capacity - ledger.free;
	if (stance->device == DEVICE_HOST)
		stance->held = ledger.rss;
	ledger_free(&ledger);
	holders_find(&holders, &taking->sites, then, moment, scope);
	for (size_t i = 0; i < MIN(holders.all.count, STANCE_HOLDERS); i++) {
		struct brief_holder *brief = &stance->holders[i];

		brief->bytes = holders.all.items[i].amount.bytes;
		snprintf(brief->pool, sizeof(brief->pool), "%.15s",
			 holder_pool(&holders.all.items[i]).text);
		describe(brief->where, sizeof(brief->where), then, &holders.all.items[i]);
	}
	vec_free(&holders.all);
}

/* Scaled to what has happened since the start, when loading would flatten all the rest. */
static void take_curve(const struct model *model, struct stance *stance)
{
	const struct device *device = model_device(model, stance->device);
	const struct curve *curve = device ? device_curve(device, SERIES_USED) : NULL;
	uint64_t step_ns = model_duration_ns(model) / STANCE_POINTS;
	double highs[STANCE_POINTS], low = 0x1p63, top = 0, range;

	stance->peak = device ? device->peak : 0;
	if (device && curve_between(curve, 0, UINT64_MAX).high <= 0)
		curve = device_curve(device, SERIES_DRIVER);
	for (unsigned i = 0; i < STANCE_POINTS; i++) {
		highs[i] = (double)curve_between(curve, i * step_ns, (i + 1) * step_ns).high;
		top = MAX(top, highs[i]);
		if (i >= STANCE_POINTS / 4 && highs[i] > 0)
			low = MIN(low, highs[i]);
	}
	range = MAX(top - low, top / SMALLEST_RISE_SHARE);
	for (unsigned i = 0; i < STANCE_POINTS && range > 0; i++)
		stance->curve[i] =
			(uint8_t)(CLAMP((highs[i] - low) / range, 0, 1.0) * STANCE_SCALE);
}

/* A peak and the exit keep no verdict of their own, and have that of the whole run. */
static const struct model *find_leaks(struct taking *taking, struct leaks *leaks, uint32_t pid)
{
	const struct digest_source *source = taking->source;
	struct scope scope = { ANY_DEVICE, pid };

	if (source->when.kind == WHEN_PEAK || source->when.kind == WHEN_EXIT) {
		leaks_find_in_run(leaks, &taking->run_sites, source->model, scope);
		return source->model;
	}
	leaks_find(leaks, &taking->sites, source->then, source->moment, scope);
	return source->then;
}

static void take_leak(struct taking *taking, struct stance *stance)
{
	struct leaks leaks = { 0 };
	const struct model *model = find_leaks(taking, &leaks, stance->pid);

	vec_each(leak, &leaks.all) {
		unsigned device = leak->holder.key.device;

		if (device != stance->device && (device != DEVICE_HOST || !stance->is_main))
			continue;
		stance->leak_bytes_per_s = (int64_t)CLAMP(leak->bytes_per_s + 0.5, 1, 0x1p62);
		stance->leak_rate = leak_rate(leak);
		describe(stance->leak_where, sizeof(stance->leak_where), model, &leak->holder);
		if (taking->source->when.kind == WHEN_NOW)
			stance->full_in_ns =
				leaks_full_in_ns(&leaks, model, taking->source->moment, device);
		break;
	}
	leaks_free(&leaks);
}

static void take_job(struct digest *digest, const struct digest_source *source)
{
	const struct model *model = source->model;
	const struct timeline *timeline = &model->timeline;
	struct buf state = { 0 };

	COPY_TEXT(digest->name, model_string(model, model->job.name));
	COPY_TEXT(digest->machine, model_string(model, model->job.node));
	COPY_TEXT(digest->label, model_string(model, model->job.label));
	COPY_TEXT(digest->log_path, model_string(model, model->job.log_path));
	COPY_TEXT(digest->recording_path, model_string(model, model->job.recording_path));
	COPY_TEXT(digest->shortfall, source->shortfall ? source->shortfall : "");
	prose_job_state(&state, model);
	COPY_TEXT(digest->state.text,
		  source->is_live || model->exited ? buf_text(&state) : "recording ends");
	buf_free(&state);
	digest->pid = model->job.pid;
	digest->started_unix_ns = model->job.started_unix_ns;
	digest->time_ns = model->time_ns;
	digest->duration_ns = model_duration_ns(model);
	digest->is_live = source->is_live && !model->ended;
	digest->has_ended = model->ended;
	digest->has_failed = model->exit.signal || model->exit.code > 0;
	digest->step =
		timeline->steps.count ? timeline->steps.items[timeline->steps.count - 1].last : 0;
	digest->events = model->events;
	digest->lost_events = model->lost_events;
	digest->failed_ooms = model->verdicts[VERDICT_FAILED];
	digest->cured_ooms = model->verdicts[VERDICT_RECOVERED];
	digest->when = source->when;
	if (is_at_own_peaks(source))
		digest->when.device = -1;
}

void digest_take(struct digest *digest, const struct digest_source *source)
{
	struct taking taking = { source, digest, TABLE_OF(struct seat), .peak_device = -1 };
	struct leaks any = { 0 };

	digest_free(digest);
	take_job(digest, source);
	seat_users(&taking);
	seat_victims(&taking);
	vec_each(device, &source->then->devices)
		weigh(&taking, device->usage.device);
	choose(digest);
	find_leaks(&taking, &any, 0);
	vec_each(stance, &digest->stances) {
		take_figures(&taking, stance);
		take_curve(source->model, stance);
		if (any.all.count)
			take_leak(&taking, stance);
	}
	leaks_free(&any);
	table_clear(&taking.seats);
	site_cache_free(&taking.sites);
	site_cache_free(&taking.run_sites);
	moment_free(&taking.peak);
}

void digest_take_now(struct digest *digest, const struct model *model)
{
	struct moment moment = { 0 };

	moment_take_now(&moment, model);
	digest_take(digest, &(struct digest_source){ model,
						     model,
						     &moment,
						     { WHEN_NOW, .time_ns = moment.time_ns },
						     .is_live = true });
	moment_free(&moment);
}

void digest_free(struct digest *digest)
{
	vec_free(&digest->stances);
	*digest = (struct digest){ 0 };
}
