#include "tui/census.h"

#include "model/names.h"

#define MIN_COMPARED 3
#define OUTLIER_PERCENT 10

struct seat {
	uint64_t key;
	size_t index;
};

struct taking {
	struct census *census;
	struct table seats;
};

static uint64_t key_of(uint32_t pid, bool is_stranger)
{
	return member_identity(&(struct member){ pid, .is_stranger = is_stranger });
}

static struct member *find_member(const struct taking *taking, const struct process *process)
{
	const struct seat *seat =
		process ? table_find(&taking->seats, key_of(process->info.pid, false)) : NULL;

	return seat ? &taking->census->members.items[seat->index] : NULL;
}

static struct member *add_member(struct taking *taking, uint32_t pid, bool is_stranger)
{
	bool is_new;
	struct seat *seat = table_add(&taking->seats, key_of(pid, is_stranger), &is_new);

	if (is_new) {
		seat->index = taking->census->members.count;
		*vec_add(&taking->census->members) = (struct member){
			pid,
			.rank = -1,
			.is_stranger = is_stranger,
			.has_ended = !is_stranger,
			.started_ns = UINT64_MAX,
			.rss = UNKNOWN,
		};
	}
	return &taking->census->members.items[seat->index];
}

const struct stake *member_stake(const struct member *member, unsigned device)
{
	vec_each(stake, &member->stakes)
		if (stake->device == device)
			return stake;
	return NULL;
}

static struct stake *add_stake(struct member *member, unsigned device)
{
	struct stake *stake = (struct stake *)member_stake(member, device);

	if (!stake) {
		stake = vec_add(&member->stakes);
		stake->device = device;
	}
	return stake;
}

static void add_processes(struct taking *taking, const struct model *model, uint64_t time_ns)
{
	for (uint32_t id = 1; id < model->processes.count; id++) {
		const struct process *process = model_process(model, id);
		bool has_ended = process->ended &&
				 (process->ended_ns < time_ns || time_ns >= model->time_ns);
		struct member *member;

		if (process_is_vacant(process) || process->started_ns > time_ns)
			continue;
		member = add_member(taking, process->info.pid, false);
		/* After an exec, the newer program speaks for the pid. */
		if (!has_ended || (member->has_ended && process->ended_ns >= member->ended_ns)) {
			member->rank = process->info.rank;
			member->command = process->info.command;
			member->has_ended = has_ended;
			member->ended_ns = process->ended_ns;
		}
		member->folded += process->folded;
		member->started_ns = MIN(member->started_ns, process->started_ns);
		taking->census->has_ranks |= process->info.rank >= 0;
	}
}

static void add_holding(struct taking *taking, const struct model *model,
			const struct holding *holding)
{
	const struct tally_key *key = &model->tallies.all.items[holding->tally].key;
	struct member *member = key->kind == TALLY_STRANGER
					? add_member(taking, key->stack, true)
					: find_member(taking, model_process(model, key->process));
	int64_t bytes = holding->value.bytes;
	struct stake *stake;

	if (!member || key->kind == TALLY_MAPPED_FILE || key->kind == TALLY_RESIDENT ||
	    source_info(key->source)->nested)
		return;
	stake = add_stake(member, key->device);
	stake->growth += holding->growth;
	if (key->kind == TALLY_STRANGER)
		member->command = (uint32_t)holding->value.part;
	if (key->kind == TALLY_RSS)
		member->rss = stake->bytes[MEASURE_DRIVER] += bytes;
	else if (key->kind == TALLY_STRANGER || key->source == SOURCE_DRIVER)
		stake->bytes[MEASURE_DRIVER] += bytes;
	else if (key->kind == TALLY_RESERVED ? key->device != DEVICE_HOST
					     : source_info(key->source)->from_driver)
		stake->bytes[MEASURE_RESERVED] += bytes;
	else if (key->kind == TALLY_BLOCKS)
		stake->bytes[MEASURE_USED] += bytes;
}

static void add_peak(const struct census *census, struct stake *stake, const struct usage *usage)
{
	bool is_of_pools = census->has_pools || usage->device == DEVICE_HOST;
	int64_t sum = 0;

	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (is_of_pools ? !source_is_pool(source) : source != SOURCE_DRIVER)
			continue;
		sum += usage->sources[source].peak_used;
		stake->least_peak = MAX(stake->least_peak, usage->sources[source].peak_used);
	}
	stake->bytes[MEASURE_PEAK] = MAX(stake->bytes[MEASURE_PEAK], sum);
}

bool peak_is_exact(int64_t least, int64_t most)
{
	return strcmp(format_bytes(least).text, format_bytes(most).text) == 0;
}

static void add_whole_run(struct taking *taking, const struct model *present)
{
	struct member *member;

	vec_each(usage, &present->usages)
		if ((member = find_member(taking, model_process(present, usage->process))))
			add_peak(taking->census, add_stake(member, usage->device), usage);
	vec_each(process, &present->processes) {
		if (process_is_vacant(process) || !(member = find_member(taking, process)))
			continue;
		member->lost_events += process->lost_events;
		member->failed += process->verdicts[VERDICT_FAILED];
		member->recovered += process->verdicts[VERDICT_RECOVERED];
	}
}

static int compare_stakes(const void *left, const void *right)
{
	const struct stake *a = left, *b = right;

	return COMPARE((uint16_t)(a->device - 1), (uint16_t)(b->device - 1));
}

static void sum_stakes(const struct census *census, struct member *member)
{
	int64_t most = -1;

	vec_sort(&member->stakes, compare_stakes);
	vec_each(stake, &member->stakes) {
		int64_t held = MAX(stake->bytes[MEASURE_PEAK], stake->bytes[MEASURE_DRIVER]);

		if (stake->device == DEVICE_HOST) {
			member->pinned = stake->bytes[MEASURE_RESERVED];
			member->tensors = stake->bytes[MEASURE_USED];
		}
		if ((stake->device == DEVICE_HOST) == census->has_accelerators)
			continue;
		for (int measure = 0; measure < MEASURE_COUNT; measure++)
			member->bytes[measure] += stake->bytes[measure];
		member->growth += stake->growth;
		member->device_count++;
		member->least_peak = MAX(member->least_peak, stake->least_peak);
		member->device = held > most ? stake->device : member->device;
		most = MAX(most, held);
	}
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = COMPARE(member_class(a), member_class(b));

	if (!order && a->has_ended)
		order = COMPARE(!a->pid, !b->pid);
	if (!order)
		order = COMPARE((uint32_t)a->rank, (uint32_t)b->rank);
	if (!order && !a->is_stranger)
		order = COMPARE(b->device_count > 0, a->device_count > 0);
	return order ? order : COMPARE(a->pid, b->pid);
}

static int compare_figures(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* A rank's workers inherit its number, so only its largest process stands for it. */
static void compare_ranks(struct census *census)
{
	VEC(int64_t) figures = { 0 };
	struct member *previous = NULL;
	const enum measure by =
		MEASURE_DRIVER; /* used bytes swing with each rank's place in its step */

	vec_each(member, &census->members) {
		if (member_class(member) != MEMBER_LIVING || member->bytes[by] <= 0 ||
		    (member->rank < 0 && (census->has_ranks || !census->has_accelerators)))
			continue;
		if (previous && member->rank >= 0 && previous->rank == member->rank) {
			if (member->bytes[by] <= previous->bytes[by])
				continue;
			previous->is_compared = false;
			figures.count--;
		}
		member->is_compared = true;
		*vec_add(&figures) = member->bytes[by];
		previous = member;
	}
	vec_sort(&figures, compare_figures);
	if (figures.count >= MIN_COMPARED)
		census->median = (figures.items[(figures.count - 1) / 2] +
				  figures.items[figures.count / 2]) /
				 2;
	vec_free(&figures);
	vec_each(member, &census->members) {
		double percent;

		member->is_compared &= census->median > 0;
		if (!member->is_compared)
			continue;
		percent =
			(double)(member->bytes[by] - census->median) * 100 / (double)census->median;
		member->percent = (int)MIN(percent + (percent < 0 ? -0.5 : 0.5), 9999);
		if (member->percent >=
		    (census->outlier ? census->outlier->percent + 1 : OUTLIER_PERCENT))
			census->outlier = member;
	}
}

void census_take(struct census *census, const struct model *model, const struct moment *moment,
		 const struct model *present)
{
	struct taking taking = { census, TABLE_OF(struct seat) };

	census_free(census);
	vec_each(usage, &present->usages)
		census->has_accelerators |= usage->device != DEVICE_HOST;
	vec_each(usage, &present->usages)
		for (int source = 0; source < SOURCE_COUNT; source++)
			census->has_pools |=
				source_is_pool(source) && usage->sources[source].allocs &&
				(usage->device != DEVICE_HOST) == census->has_accelerators;
	add_processes(&taking, model, moment->time_ns);
	vec_each(holding, &moment->holdings)
		add_holding(&taking, model, holding);
	add_whole_run(&taking, present);
	table_clear(&taking.seats);
	vec_each(member, &census->members)
		sum_stakes(census, member);
	vec_sort(&census->members, compare_members);
	compare_ranks(census);
}

void census_free(struct census *census)
{
	vec_each(member, &census->members)
		vec_free(&member->stakes);
	vec_free(&census->members);
	*census = (struct census){ 0 };
}

const struct process *newest_with_pid(const struct model *model, uint32_t pid)
{
	const struct process *newest = NULL;

	vec_each(process, &model->processes)
		if (pid && process->info.pid == pid &&
		    (!newest || process->started_ns >= newest->started_ns))
			newest = process;
	return newest;
}
