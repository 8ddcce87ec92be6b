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
	struct tally_key key = books_block_key(event, parent);

	return model_add_tally(model, &key);
}

static void add_to_curve(struct device *device, uint32_t name, int64_t bytes)
{
	struct named_curve *named = bytes ? device_add_curve(device, name) : NULL;

	if (named)
		named->value += bytes;
}

static void add_to_used_curve(struct device *device, unsigned source, int64_t bytes)
{
	struct named_curve *named = &device->curves.items[device->used_curves[source]];

	if (!device->used_curves[source]) {
		named = bytes ? device_add_curve(device, series_name(SERIES_SOURCE_USED, source, 0))
			      : NULL;
		if (!named)
			return;
		device->used_curves[source] = named - device->curves.items;
	}
	named->value += bytes;
	device->drawn &= ~device_curve_bit(device->used_curves[source]);
}

static void add_to_source(struct usage *usage, unsigned source, int64_t used, int64_t reserved)
{
	usage->sources[source].used += used;
	usage->sources[source].reserved += reserved;
	usage->peaks_noted &= ~(1u << source);
	if (!source_is_pool(source))
		return;
	usage->pools_used += used;
	usage->pools_reserved += reserved;
}

void books_add(struct model *model, struct tally *tally, struct tally_value change)
{
	const struct tally_key *key = &tally->key;
	struct device *device = device_of(model, tally);

	books_add_to_tally(model, tally, &model->processes.items[key->process].progress,
			   change.bytes, change.blocks, change.part);
	if (change.bytes)
		device->moved_ns = model->time_ns;
	if (key->source != SOURCE_DRIVER)
		add_to_used_curve(device, key->source, change.bytes);
	if (source_is_physical(key->source) && key->space != SPACE_REGISTERED) {
		add_to_curve(device, series_name(SERIES_MODULE, key->module, 0), change.bytes);
		add_to_curve(device, series_name(SERIES_MODULE_PAGES, key->module, key->pages),
			     change.bytes);
	}
	for (int i = 0; i < 2; i++) {
		struct usage *usage = usage_of(model, tally, i);

		usage->in_pools += change.part;
		add_to_source(usage, key->source, change.bytes,
			      source_info(key->source)->caches ? 0 : change.bytes);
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
		usage->peaks_noted &= ~(1u << SOURCE_DRIVER);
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

	tallies_set_gauge(&model->tallies, tally, value);
	if (tally->key.kind == TALLY_RSS)
		device_of(model, tally)->rss += change;
	if (tally->key.kind != TALLY_RESERVED)
		return;
	add_to_curve(device_of(model, tally),
		     series_name(SERIES_SOURCE_RESERVED, tally->key.source, 0), change);
	for (int i = 0; i < 2; i++)
		add_to_source(usage_of(model, tally, i), tally->key.source, 0, change);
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
	uint32_t left = ~usage->peaks_noted & ((1u << SOURCE_COUNT) - 1);

	for (usage->peaks_noted = UINT32_MAX; left; left &= left - 1) {
		int source = __builtin_ctz(left);
		struct totals *totals = &usage->sources[source];
		int64_t doubtful = source == SOURCE_DRIVER ? usage->pieces : 0;

		totals->peak_used = MAX(totals->peak_used, totals->used - doubtful);
		totals->peak_reserved = MAX(totals->peak_reserved, totals->reserved - doubtful);
		totals->peak_reserved = MAX(totals->peak_reserved, totals->peak_used);
	}
}

int64_t books_demand(const struct usage *usage)
{
	return usage->pools_used + usage->sources[SOURCE_DRIVER].used +
	       usage->sources[SOURCE_PINNED].used - usage->in_pools - usage->fresh - usage->asleep;
}

/* False if it has to wait: a module's bytes may yet be rolled back. */
static bool draw_curve(const struct device *device, struct named_curve *named, uint64_t time_ns)
{
	enum series kind = named->name & 0xff;

	if (device->usage.pieces && (kind == SERIES_MODULE || kind == SERIES_MODULE_PAGES))
		return false;
	curve_set(named->curve, time_ns, named->value);
	return true;
}

static void draw_curves(struct device *device, uint64_t time_ns)
{
	const struct usage *usage = &device->usage;
	struct named_curve *curves = device->curves.items;
	bool is_host = usage->device == DEVICE_HOST;
	uint64_t left = ~device->drawn & -device_curve_bit(MAIN_SERIES_COUNT);

	curves[SERIES_USED].value = usage->pools_used;
	curves[SERIES_RESERVED].value =
		is_host ? usage->sources[SOURCE_PINNED].used : usage->pools_reserved;
	curves[SERIES_DRIVER].value =
		is_host ? device->rss : usage->sources[SOURCE_DRIVER].used - usage->pieces;
	for (int series = 0; series < MAIN_SERIES_COUNT; series++)
		curve_set(curves[series].curve, time_ns, curves[series].value);
	for (device->drawn = UINT64_MAX; left; left &= left - 1) {
		uint64_t bit = left & -left;

		for (size_t i = __builtin_ctzll(left);
		     i < device->curves.count && device_curve_bit(i) == bit; i++)
			if (!draw_curve(device, &curves[i], time_ns))
				device->drawn &= ~bit;
	}
}

/* Keeps the process's level, by which its phases and steps are measured. */
static void follow_process(struct model *model, const struct tally *changed, bool may_be_peak)
{
	struct progress *progress = &model->processes.items[changed->key.process].progress;
	enum side side = changed->key.device == DEVICE_HOST ? SIDE_HOST : SIDE_ACCELERATORS;
	struct usage *usage = usage_of(model, changed, 1);
	int64_t demand = books_demand(usage);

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
	if (books_demand(&device->usage) == device->peak && !device->usage.fresh) {
		device->peak_ns = model->time_ns;
		tallies_copy(&model->tallies, &device->at_peak);
	}
}

void books_follow_heir(struct model *model, const struct tally *changed)
{
	follow_process(model, changed, true);
}

void books_take_peak(struct model *model, struct device *device, int64_t demand)
{
	device->peak_ns = demand > device->peak ? device->moved_ns : model->time_ns;
	device->peak = demand;
	device->peak_rss = device->rss;
	tallies_copy(&model->tallies, &device->at_peak);
}

__attribute__((flatten)) void books_close(struct model *model, const struct tally *changed)
{
	struct device *device = device_of(model, changed);
	int64_t demand = books_demand(&device->usage);
	/* Polled figures lag. One that arrives while the peak lasts belongs in its picture. */
	bool completes_peak = demand == device->peak && changed->key.kind > TALLY_RESERVED &&
			      changed->value.blocks && device->rss >= device->peak_rss &&
			      !device->usage.fresh;

	note_peaks(&device->usage);
	if (changed->key.process)
		follow_process(model, changed, true);
	draw_curves(device, model->time_ns);
	if (demand > device->peak || completes_peak)
		books_take_peak(model, device, demand);
}

void books_close_below_peak(struct model *model, const struct tally *changed)
{
	struct device *device = device_of(model, changed);

	if (changed->key.process)
		follow_process(model, changed, false);
	draw_curves(device, model->time_ns);
}
