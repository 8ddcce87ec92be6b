#include "export/perfetto_curves.h"

#include "export/series_title.h"
#include "model/names.h"

#define RECALLED_POINTS 1000

struct point {
	uint64_t time_ns;
	int64_t bytes;
};

struct counter {
	uint64_t key; /* of a device and a series */
	uint64_t track;
	struct point low, high, last; /* in the part that is held back */
	int64_t written;
	bool is_held;
	uint64_t unknown_track; /* for a polled series */
	bool is_unknown;
};

static void write_point(struct perfetto_curves *curves, struct counter *counter, struct point point)
{
	if (point.bytes != counter->written)
		perfetto_value(curves->wire, counter->track, point.time_ns, point.bytes);
	counter->written = point.bytes;
}

static void release(struct perfetto_curves *curves, struct counter *counter)
{
	bool falls = counter->high.time_ns < counter->low.time_ns;

	if (!counter->is_held)
		return;
	write_point(curves, counter, falls ? counter->high : counter->low);
	write_point(curves, counter, falls ? counter->low : counter->high);
	write_point(curves, counter, counter->last);
	counter->is_held = false;
}

static void set(struct perfetto_curves *curves, struct counter *counter, struct point point,
		bool is_exact)
{
	if (point.bytes == counter->last.bytes)
		return;
	if (is_exact || point.time_ns / curves->part_ns != counter->last.time_ns / curves->part_ns)
		release(curves, counter);
	if (!counter->is_held || point.bytes < counter->low.bytes)
		counter->low = point;
	if (!counter->is_held || point.bytes > counter->high.bytes)
		counter->high = point;
	counter->last = point;
	counter->is_held = true;
}

static int rank_of_device(unsigned id)
{
	return (int)(id == DEVICE_HOST ? DEVICE_ID_LIMIT : id);
}

static uint64_t device_track(struct perfetto_curves *curves, const struct replay *replay,
			     unsigned id)
{
	const struct model *model = replay->machine->report.model;
	const struct device *device = model_device(model, id);
	uint64_t *track;

	if (!device)
		return curves->root;
	track = &curves->devices[device - model->devices.items];
	if (!*track)
		*track = perfetto_track(curves->wire, curves->root, rank_of_device(id), "%s",
					device_name(id).text);
	return *track;
}

static int rank_of(uint32_t series)
{
	return series & 0xff00 ? 0x100 + (int)((series >> 8 & 0xff) << 4 | (series & 0xf))
			       : (int)series;
}

/* A counter gets a track when it first is not 0. NULL until then. */
static struct counter *counter_of(struct perfetto_curves *curves, struct replay *replay,
				  uint32_t process, unsigned device, uint32_t series, int64_t bytes)
{
	uint64_t key = (uint64_t)(device + 1) << 32 | series;
	bool shares_scale = device != DEVICE_HOST && (process || series < MAIN_SERIES_COUNT);
	struct buf name = { 0 };
	struct counter *counter;

	while (curves->by_process.count <= process)
		*vec_add(&curves->by_process) = TABLE_OF(struct counter);
	counter = table_find(&curves->by_process.items[process], key);
	if (counter || !bytes)
		return counter;
	counter = table_add(&curves->by_process.items[process], key, NULL);
	buf_printf(&name, "%s ", device_name(device).text);
	series_put_title(&name, replay->machine->report.model, device, series);
	counter->track =
		perfetto_counter(curves->wire,
				 process ? curves->process_track(replay, process)
					 : device_track(curves, replay, device),
				 (process ? rank_of_device(device) << 13 : 0) + rank_of(series),
				 buf_text(&name), shares_scale ? device_name(device).text : NULL);
	buf_free(&name);
	return counter;
}

static void take(struct perfetto_curves *curves, struct replay *replay, uint32_t process,
		 unsigned device, uint32_t series, int64_t bytes)
{
	struct counter *counter = counter_of(curves, replay, process, device, series, bytes);
	const struct event *event = replay->event;

	/* An operator is worth little without what it did to memory. */
	if (counter)
		set(curves, counter, (struct point){ replay->now_ns, bytes },
		    event && replay_op(replay, event->process, event->tid));
}

/* A counter cannot be without a value, so a slice beside it says when it is stale. */
static void take_doubt(struct perfetto_curves *curves, struct replay *replay, unsigned device,
		       uint32_t series, bool is_unknown)
{
	struct counter *counter = counter_of(curves, replay, 0, device, series, 0);

	if (!counter || counter->is_unknown == is_unknown)
		return;
	if (!counter->unknown_track)
		counter->unknown_track = perfetto_track(
			curves->wire, device_track(curves, replay, device), rank_of(series),
			"%s: not known", series == SERIES_OTHERS ? "others" : "unexplained");
	counter->is_unknown = is_unknown;
	if (is_unknown)
		perfetto_begin(curves->wire, counter->unknown_track, replay->now_ns, "not known");
	else
		perfetto_end(curves->wire, counter->unknown_track, replay->now_ns);
}

/* A pool's own curves say nothing more while it is the only one. */
static bool is_drawn(const struct replay *replay, unsigned device, uint32_t series)
{
	const struct device *whole = model_device(replay->machine->report.model, device);
	unsigned kind = series & 0xff, source = series >> 8 & 0xff, pools = 0;

	if (kind != SERIES_SOURCE_USED && kind != SERIES_SOURCE_RESERVED)
		return kind != SERIES_MODULE_PAGES && kind != SERIES_KNOWN &&
		       (kind != SERIES_MODULE || device != DEVICE_HOST);
	if (source >= SOURCE_COUNT || source == SOURCE_PINNED)
		return false;
	for (int each = 0; whole && each < SOURCE_COUNT; each++)
		pools += source_is_pool(each) && whole->usage.sources[each].allocs;
	return pools > 1 || !source_is_pool(source);
}

static void follow_device(struct perfetto_curves *curves, struct replay *replay,
			  const struct device *device)
{
	unsigned id = device ? device->usage.device : 0;

	if (!device || !export_wants_device(replay->job, id))
		return;
	vec_each(named, &device->curves) {
		if ((named->name & 0xff) == SERIES_KNOWN)
			take_doubt(curves, replay, id, named->name >> 8, !named->curve->value);
		else if (is_drawn(replay, id, named->name))
			take(curves, replay, 0, id, named->name, named->curve->value);
	}
}

static void follow_usage(struct perfetto_curves *curves, struct replay *replay,
			 const struct usage *usage)
{
	if (!export_wants_device(replay->job, usage->device))
		return;
	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct totals *totals = &usage->sources[source];

		if (!totals->allocs)
			continue;
		take(curves, replay, usage->process, usage->device,
		     series_name(SERIES_SOURCE_USED, source, 0),
		     totals->used - (source == SOURCE_DRIVER ? usage->pieces : 0));
		if (source_info(source)->caches)
			take(curves, replay, usage->process, usage->device,
			     series_name(SERIES_SOURCE_RESERVED, source, 0), totals->reserved);
	}
}

static void follow_process(struct perfetto_curves *curves, struct replay *replay, uint32_t id,
			   bool with_rss)
{
	const struct process *process = model_process(replay->model, id);
	const struct tally *rss;

	if (!process || process->ended || !replay_wants_process(replay, id))
		return;
	vec_each(index, &process->usages)
		follow_usage(curves, replay, &replay->model->usages.items[*index]);
	if (with_rss && export_wants_device(replay->job, DEVICE_HOST) &&
	    (rss = tallies_find(&replay->model->tallies,
				&(struct tally_key){ id, .kind = TALLY_RSS })))
		take(curves, replay, id, DEVICE_HOST, SERIES_DRIVER, rss->value.bytes);
}

void perfetto_curves_follow(struct perfetto_curves *curves, struct replay *replay,
			    const struct event *event)
{
	const struct model *model = replay->model;
	const struct process *process = event ? model_process(model, event->process) : NULL;

	if (process && event->process) {
		vec_each(index, &process->usages)
			follow_device(curves, replay,
				      model_device(model, model->usages.items[*index].device));
		follow_process(curves, replay, event->process, !event->addr);
		return;
	}
	vec_each(device, &model->devices)
		follow_device(curves, replay, device);
	for (uint32_t id = 1; id < model->processes.count; id++)
		follow_process(curves, replay, id, true);
}

void perfetto_curves_recall(struct perfetto_curves *curves, struct replay *replay, uint64_t from_ns)
{
	uint64_t step_ns = MAX((replay->now_ns - from_ns) / RECALLED_POINTS, CURVE_STEP_NS);

	vec_each(device, &replay->model->devices) {
		unsigned id = device->usage.device;

		vec_each(named, &device->curves) {
			if (!export_wants_device(replay->job, id) ||
			    !is_drawn(replay, id, named->name))
				continue;
			for (uint64_t at = from_ns; at < replay->now_ns; at += step_ns) {
				struct point point = { at, curve_between(named->curve, at,
									 MIN(at + step_ns,
									     replay->now_ns))
								   .high };
				struct counter *counter =
					counter_of(curves, replay, 0, id, named->name, point.bytes);

				if (counter)
					set(curves, counter, point, true);
			}
		}
	}
}

void perfetto_curves_close(struct perfetto_curves *curves, struct replay *replay, uint32_t process,
			   bool has_ended)
{
	struct table *counters =
		process < curves->by_process.count ? &curves->by_process.items[process] : NULL;

	for (struct counter *counter = NULL;
	     counters && (counter = table_next(counters, counter));) {
		if (has_ended)
			set(curves, counter, (struct point){ replay->now_ns, 0 }, true);
		release(curves, counter);
		if (counter->is_unknown)
			perfetto_end(curves->wire, counter->unknown_track, replay->now_ns);
		counter->is_unknown = false;
	}
	if (counters && process)
		table_clear(counters);
}

void perfetto_curves_free(struct perfetto_curves *curves)
{
	vec_each(counters, &curves->by_process)
		table_clear(counters);
	vec_free(&curves->by_process);
}
