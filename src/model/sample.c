#include "model/sample.h"

#include "model/books.h"
#include "model/heap.h"

static struct tally *find_gauge(const struct model *model, unsigned device, enum tally_kind kind)
{
	struct tally *tally = tallies_find(&model->tallies,
					   &(struct tally_key){ .device = device, .kind = kind });

	return tally && tally->value.blocks ? tally : NULL;
}

static void draw(struct device *device, enum series series, int64_t bytes, bool is_known)
{
	struct named_curve *named;

	if (!is_known && !device_curve(device, series))
		return;
	named = device_add_curve(device, series_name(SERIES_KNOWN, series, 0));
	if (named)
		named->value = is_known;
	named = is_known ? device_add_curve(device, series) : NULL;
	if (named)
		named->value = bytes;
}

/* The remainder includes other processes and contexts, so that free memory follows from it. */
static void draw_remainder(struct model *model, unsigned device_id)
{
	const struct tally *remainder = find_gauge(model, device_id, TALLY_UNEXPLAINED);
	const struct tally *others = find_gauge(model, device_id, TALLY_OTHERS);
	const struct tally *contexts = find_gauge(model, device_id, TALLY_CONTEXTS);
	struct device *device = model_device(model, device_id);
	int64_t others_bytes = others ? others->value.bytes : 0;
	int64_t contexts_bytes = contexts ? contexts->value.bytes : 0;

	draw(device, SERIES_OTHERS, others_bytes, others);
	draw(device, SERIES_CONTEXTS, contexts_bytes, contexts);
	draw(device, SERIES_UNEXPLAINED,
	     remainder ? remainder->value.bytes - others_bytes - contexts_bytes : 0, remainder);
}

static void set_gauge(struct model *model, struct tally_key key, struct tally_value value)
{
	struct tally *tally =
		value.blocks ? model_add_tally(model, &key) : tallies_find(&model->tallies, &key);

	if (!tally)
		return;
	books_set_gauge(model, tally, value);
	if (key.kind == TALLY_UNEXPLAINED || key.kind == TALLY_OTHERS || key.kind == TALLY_CONTEXTS)
		draw_remainder(model, key.device);
	books_close(model, tally);
}

void sample_expire(struct model *model, unsigned device)
{
	set_gauge(model, (struct tally_key){ .device = device, .kind = TALLY_UNEXPLAINED },
		  (struct tally_value){ 0 });
}

void sample_device(struct model *model, struct process *process, const struct event *event)
{
	struct tally_key key = { .device = event->device, .kind = TALLY_CAPACITY };
	const struct device *device = model_add_device(model, event->device);
	int64_t bytes = event->aux;

	(void)process;
	if (!device)
		return;
	if (event->flags & SAMPLE_MISSING) {
		sample_expire(model, event->device);
		return;
	}
	set_gauge(model, key, (struct tally_value){ event->size, 1, 0 });
	if (event->aux < 0 || event->aux > MAX_BLOCK_BYTES)
		return;
	/* The remainder stays put between samples, so it is kept, and free follows from it. */
	key.kind = event->device == DEVICE_HOST ? TALLY_AVAILABLE : TALLY_UNEXPLAINED;
	if (key.kind == TALLY_UNEXPLAINED)
		bytes = event->size - event->aux - device->usage.sources[SOURCE_DRIVER].used;
	set_gauge(model, key, (struct tally_value){ bytes, 1, 0 });
}

static void sample_group(struct model *model, enum tally_kind kind, const struct event *event)
{
	struct tally_value value = { event->size, 1, event->aux };

	set_gauge(model, (struct tally_key){ .device = event->device, .kind = kind },
		  event->flags & SAMPLE_MISSING ? (struct tally_value){ 0 } : value);
}

void sample_others(struct model *model, struct process *process, const struct event *event)
{
	(void)process;
	sample_group(model, TALLY_OTHERS, event);
}

void sample_contexts(struct model *model, struct process *process, const struct event *event)
{
	(void)process;
	sample_group(model, TALLY_CONTEXTS, event);
}

void sample_stranger(struct model *model, struct process *process, const struct event *event)
{
	struct tally_key key = { 0, (uint32_t)event->addr, event->device, TALLY_STRANGER };

	(void)process;
	set_gauge(model, key,
		  (struct tally_value){ event->size, event->size > 0,
					event->size ? event->stack : 0 });
}

void sample_rss(struct model *model, struct process *process, const struct event *event)
{
	(void)process;
	set_gauge(model, (struct tally_key){ .process = event->process, .kind = TALLY_RSS },
		  (struct tally_value){ event->size, 1, event->aux });
}

void sample_resident(struct model *model, struct process *process, const struct event *event)
{
	struct tally_key key = { event->process, .kind = TALLY_RESIDENT, .module = event->module };

	(void)process;
	if (event->module < RESIDENT_PART_COUNT)
		set_gauge(model, key, (struct tally_value){ event->size, event->size > 0, 0 });
}

void sample_mapped_file(struct model *model, struct process *process, const struct event *event)
{
	struct tally_key key = { event->process, event->stack, .kind = TALLY_MAPPED_FILE };

	(void)process;
	set_gauge(model, key, (struct tally_value){ event->size, event->size > 0, event->aux });
}
