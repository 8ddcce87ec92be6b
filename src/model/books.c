#include "model/books.h"

#include "model/heap.h"
#include "model/names.h"

static struct device *device_of(const struct model *model, const struct tally *tally)
{
	return &model->devices.items[tally->device];
}

/* The device's usage and then the process's. */
static struct usage *usage_of(const struct model *model, const struct tally *tally, int which)
{
	return which ? &model->usages.items[tally->usage] : &device_of(model, tally)->usage;
}

struct tally *books_block_tally(struct model *model, const struct event *event, unsigned parent)
{
	struct tally_key key = {
		.process = event->process,
		.stack = event->stack,
		.device = event->device,
		.kind = TALLY_BLOCKS,
		.source = event->source,
		.module = event->module,
		.space = event->space,
		.pages = event->pages,
		.parent = parent,
	};

	return model_add_tally(model, &key);
}

static void add_to_curve(struct device *device, uint32_t name, int64_t bytes)
{
	struct named_curve *named = bytes ? device_add_curve(device, name) : NULL;

	if (named)
		named->value += bytes;
}

void books_add(struct model *model, struct tally *tally, struct tally_value change)
{
	const struct tally_key *key = &tally->key;
	struct device *device = device_of(model, tally);
	struct progress *progress = &model->processes.items[key->process].progress;
	struct tally_value value = {
		.bytes = tally->value.bytes + change.bytes,
		.blocks = tally->value.blocks + change.blocks,
		.part = tally->value.part + change.part,
	};

	if (source_is_heap(key->source))
		heap_follow(&tally->climb, &progress->heap_pace, tally_level(tally->value),
			    tally_level(value), model->time_ns);
	else
		climb_follow(&tally->climb, &progress->pace, tally_level(tally->value),
			     tally_level(value), model->time_ns);
	tallies_set(&model->tallies, books_tally_id(model, tally), value, model->time_ns);
	if (change.bytes)
		device->moved_ns = model->time_ns;
	if (key->source != SOURCE_DRIVER)
		add_to_curve(device, series_name(SERIES_SOURCE_USED, key->source, 0), change.bytes);
	if (source_is_physical(key->source) && key->space != SPACE_REGISTERED) {
		add_to_curve(device, series_name(SERIES_MODULE, key->module, 0), change.bytes);
		add_to_curve(device, series_name(SERIES_MODULE_PAGES, key->module, key->pages),
			     change.bytes);
	}
	for (int i = 0; i < 2; i++) {
		struct totals *totals = &usage_of(model, tally, i)->sources[tally->key.source];

		usage_of(model, tally, i)->in_pools += change.part;
		totals->used += change.bytes;
		if (!source_info(tally->key.source)->caches)
			totals->reserved = totals->used;
	}
}

void books_count(struct model *model, struct tally *tally, int allocs, int frees)
{
	tally->allocs += allocs;
	tally->frees += frees;
	for (int i = 0; i < 2; i++) {
		usage_of(model, tally, i)->sources[tally->key.source].allocs += allocs;
		usage_of(model, tally, i)->sources[tally->key.source].frees += frees;
	}
}

void books_restate(struct model *model, struct tally *tally, int64_t bytes, unsigned from,
		   unsigned to)
{
	for (int i = 0; i < 2; i++) {
		struct usage *usage = usage_of(model, tally, i);

		usage->fresh += bytes * ((to != SEGMENT_SETTLED) - (from != SEGMENT_SETTLED));
		usage->pieces += bytes * ((to == SEGMENT_PIECE) - (from == SEGMENT_PIECE));
	}
}

void books_add_asleep(struct model *model, uint32_t process, unsigned device, int64_t bytes)
{
	struct usage *usage = model_usage(model, process, device);

	if (!usage)
		return;
	usage->asleep += bytes;
	model_device(model, device)->usage.asleep += bytes;
}

void books_set_gauge(struct model *model, struct tally *tally, struct tally_value value)
{
	int64_t change = value.bytes - tally->value.bytes;

	tallies_set(&model->tallies, books_tally_id(model, tally), value, model->time_ns);
	if (tally->key.kind == TALLY_RSS)
		device_of(model, tally)->rss += change;
	if (tally->key.kind != TALLY_RESERVED)
		return;
	add_to_curve(device_of(model, tally),
		     series_name(SERIES_SOURCE_RESERVED, tally->key.source, 0), change);
	for (int i = 0; i < 2; i++)
		usage_of(model, tally, i)->sources[tally->key.source].reserved += change;
}

struct tally *books_reserved(struct model *model, uint32_t process, unsigned device,
			     unsigned source, unsigned parent)
{
	struct tally_key key = {
		.process = process,
		.device = device,
		.kind = TALLY_RESERVED,
		.source = source,
		.parent = parent,
	};

	return model_add_tally(model, &key);
}

void books_add_reserved(struct model *model, struct tally *tally, int64_t bytes)
{
	struct tally_value value = { .bytes = MAX(tally->value.bytes + bytes, 0), .blocks = 1 };

	books_set_gauge(model, tally, value);
}

static void note_peaks(struct usage *usage)
{
	for (int source = 0; source < SOURCE_COUNT; source++) {
		struct totals *totals = &usage->sources[source];
		int64_t doubtful = source == SOURCE_DRIVER ? usage->pieces : 0;

		totals->peak_used = MAX(totals->peak_used, totals->used - doubtful);
		totals->peak_reserved = MAX(totals->peak_reserved, totals->reserved - doubtful);
		totals->peak_reserved = MAX(totals->peak_reserved, totals->peak_used);
	}
}

static struct totals sum_pools(const struct usage *usage)
{
	struct totals sum = { 0 };

	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (!source_is_pool(source))
			continue;
		sum.used += usage->sources[source].used;
		sum.reserved += usage->sources[source].reserved;
	}
	return sum;
}

/* The figure whose maximum is "the peak": pools' used bytes, and driver bytes outside pools. */
static int64_t demand_of(const struct usage *usage, struct totals pools)
{
	return pools.used + usage->sources[SOURCE_DRIVER].used +
	       usage->sources[SOURCE_PINNED].used - usage->in_pools - usage->fresh - usage->asleep;
}

int64_t books_demand(const struct usage *usage)
{
	return demand_of(usage, sum_pools(usage));
}

static void draw_curves(struct device *device, uint64_t time_ns, struct totals pools)
{
	const struct usage *usage = &device->usage;
	bool is_host = usage->device == DEVICE_HOST;
	int64_t series[MAIN_SERIES_COUNT] = {
		[SERIES_USED] = pools.used,
		[SERIES_RESERVED] = is_host ? usage->sources[SOURCE_PINNED].used : pools.reserved,
		[SERIES_DRIVER] =
			is_host ? device->rss : usage->sources[SOURCE_DRIVER].used - usage->pieces,
	};

	vec_each(named, &device->curves) {
		enum series kind = named->name & 0xff;

		if (named->name < MAIN_SERIES_COUNT)
			named->value = series[named->name];
		if (named->value != named->curve->value &&
		    !(usage->pieces && (kind == SERIES_MODULE || kind == SERIES_MODULE_PAGES)))
			curve_set(named->curve, time_ns, named->value);
	}
}

/* Keeps the process's level, by which its phases and steps are measured. */
static void follow_process(struct model *model, const struct tally *changed, bool may_be_peak)
{
	struct progress *progress = &model->processes.items[changed->key.process].progress;
	enum side side = changed->key.device == DEVICE_HOST ? SIDE_HOST : SIDE_ACCELERATORS;
	struct usage *usage = usage_of(model, changed, 1);
	int64_t demand = demand_of(usage, sum_pools(usage));

	progress->level[side] += demand - usage->demand;
	usage->demand = demand;
	if (!may_be_peak)
		return;
	progress->highest[side] = MAX(progress->highest[side], progress->level[side]);
	note_peaks(usage);
}

void books_move(struct model *model, struct tally *from, struct tally *to, int64_t bytes)
{
	struct device *device = device_of(model, to);
	int weight = tally_weight(&to->key);

	books_add(model, from, (struct tally_value){ -bytes, -weight, 0 });
	books_add(model, to, (struct tally_value){ bytes, weight, 0 });
	books_count(model, from, -weight, 0);
	books_count(model, to, weight, 0);
	if (demand_of(&device->usage, sum_pools(&device->usage)) == device->peak &&
	    !device->usage.fresh) {
		device->peak_ns = model->time_ns;
		tallies_copy(&model->tallies, &device->at_peak);
	}
}

void books_follow_heir(struct model *model, const struct tally *changed)
{
	follow_process(model, changed, true);
}

void books_close(struct model *model, const struct tally *changed)
{
	struct device *device = device_of(model, changed);
	struct totals pools = sum_pools(&device->usage);
	int64_t demand = demand_of(&device->usage, pools);
	/* Polled figures lag. One that arrives while the peak lasts belongs in its picture. */
	bool completes_peak = demand == device->peak && changed->key.kind > TALLY_RESERVED &&
			      changed->value.blocks && device->rss >= device->peak_rss &&
			      !device->usage.fresh;

	note_peaks(&device->usage);
	if (changed->key.process)
		follow_process(model, changed, true);
	draw_curves(device, model->time_ns, pools);
	if (demand > device->peak || completes_peak) {
		device->peak_ns = demand > device->peak ? device->moved_ns : model->time_ns;
		device->peak = demand;
		device->peak_rss = device->rss;
		tallies_copy(&model->tallies, &device->at_peak);
	}
}

void books_close_below_peak(struct model *model, const struct tally *changed)
{
	struct device *device = device_of(model, changed);

	if (changed->key.process)
		follow_process(model, changed, false);
	draw_curves(device, model->time_ns, sum_pools(&device->usage));
}
