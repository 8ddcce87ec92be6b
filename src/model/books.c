#include "model/books.h"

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
	struct tally_value value = {
		.bytes = tally->value.bytes + change.bytes,
		.blocks = tally->value.blocks + change.blocks,
		.part = tally->value.part + change.part,
	};

	tallies_set(&model->tallies, books_tally_id(model, tally), value, model->time_ns);
	device->in_pools += change.part;
	if (key->source != SOURCE_DRIVER)
		add_to_curve(device, series_name(SERIES_SOURCE_USED, key->source, 0), change.bytes);
	if (source_info(key->source)->from_driver) {
		add_to_curve(device, series_name(SERIES_MODULE, key->module, 0), change.bytes);
		add_to_curve(device, series_name(SERIES_MODULE_PAGES, key->module, key->pages),
			     change.bytes);
	}
	for (int i = 0; i < 2; i++) {
		struct totals *totals = &usage_of(model, tally, i)->sources[tally->key.source];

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
	device_of(model, tally)->fresh +=
		bytes * ((to != SEGMENT_SETTLED) - (from != SEGMENT_SETTLED));
	for (int i = 0; i < 2; i++)
		usage_of(model, tally, i)->pieces +=
			bytes * ((to == SEGMENT_PIECE) - (from == SEGMENT_PIECE));
}

void books_set_gauge(struct model *model, struct tally *tally, struct tally_value value)
{
	int64_t change = value.bytes - tally->value.bytes;

	tallies_set(&model->tallies, books_tally_id(model, tally), value, model->time_ns);
	if (tally->key.kind == TALLY_RSS)
		device_of(model, tally)->rss += change;
	if (tally->key.kind == TALLY_UNEXPLAINED)
		add_to_curve(device_of(model, tally), SERIES_UNEXPLAINED, change);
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
	}
}

/* Fills in the main series, and returns the figure whose maximum is "the peak". */
static int64_t measure(const struct device *device, int64_t series[MAIN_SERIES_COUNT])
{
	const struct totals *sources = device->usage.sources;

	series[SERIES_USED] = series[SERIES_RESERVED] = 0;
	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (source_info(source)->from_driver || source_info(source)->nested)
			continue;
		series[SERIES_USED] += sources[source].used;
		series[SERIES_RESERVED] += sources[source].reserved;
	}
	if (device->usage.device == DEVICE_HOST) {
		series[SERIES_RESERVED] = sources[SOURCE_PINNED].used;
		series[SERIES_DRIVER] = device->rss;
		return series[SERIES_USED] + sources[SOURCE_PINNED].used;
	}
	series[SERIES_DRIVER] = sources[SOURCE_DRIVER].used - device->usage.pieces;
	return series[SERIES_USED] + sources[SOURCE_DRIVER].used - device->in_pools - device->fresh;
}

static void draw_curves(struct device *device, uint64_t time_ns,
			const int64_t series[MAIN_SERIES_COUNT])
{
	vec_each(named, &device->curves) {
		enum series kind = named->name & 0xff;

		if (named->name < MAIN_SERIES_COUNT)
			named->value = series[named->name];
		if (named->value != named->curve->value &&
		    !(device->usage.pieces &&
		      (kind == SERIES_MODULE || kind == SERIES_MODULE_PAGES)))
			curve_set(named->curve, time_ns, named->value);
	}
}

void books_close(struct model *model, const struct tally *changed)
{
	struct device *device = device_of(model, changed);
	int64_t series[MAIN_SERIES_COUNT], demand = measure(device, series);
	/* Polled figures lag. One that arrives while the peak lasts belongs in its picture. */
	bool completes_peak = demand == device->peak && changed->key.kind > TALLY_RESERVED &&
			      changed->value.blocks && device->rss >= device->peak_rss &&
			      !device->fresh;

	note_peaks(&device->usage);
	if (changed->key.process)
		note_peaks(usage_of(model, changed, 1));
	draw_curves(device, model->time_ns, series);
	if (demand > device->peak || completes_peak) {
		device->peak = demand;
		device->peak_rss = device->rss;
		device->peak_ns = model->time_ns;
		tallies_copy(&model->tallies, &device->at_peak);
	}
}

void books_close_below_peak(struct model *model, const struct tally *changed)
{
	struct device *device = device_of(model, changed);
	int64_t series[MAIN_SERIES_COUNT];

	measure(device, series);
	draw_curves(device, model->time_ns, series);
}
