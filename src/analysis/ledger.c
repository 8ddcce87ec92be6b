#include "analysis/ledger.h"

#include "model/names.h"

static void add_file(struct ledger *ledger, uint32_t path, const struct tally_value *value)
{
	struct mapped_file *found = NULL;

	vec_each(file, &ledger->files)
		if (file->path == path)
			found = file;
	if (!found) {
		found = vec_add(&ledger->files);
		*found = (struct mapped_file){ .path = path, .resident = UNKNOWN };
	}
	/* Processes that map one file share its pages. */
	found->mapped = MAX(found->mapped, value->bytes);
	found->resident = MAX(found->resident, value->part);
}

static void add_blocks(struct ledger *ledger, const struct tally_key *key,
		       const struct tally_value *value)
{
	ledger->sources[key->source].used += value->bytes;
	ledger->nested[key->source][key->parent].used += value->bytes;
	if (!source_info(key->source)->caches)
		ledger->sources[key->source].reserved += value->bytes;
	if (key->space == SPACE_REGISTERED)
		ledger->registered_tensors += value->part;
	if (!source_is_physical(key->source))
		return;
	ledger->spaces[key->space < SPACE_COUNT ? key->space : SPACE_UNKNOWN] += value->bytes;
	if (key->space == SPACE_REGISTERED)
		return;
	ledger->modules[key->module].live += value->bytes;
	ledger->modules[key->module].in_pools += value->part;
	ledger->modules[key->module].pages[key->pages < PAGES_COUNT ? key->pages : PAGES_UNKNOWN] +=
		value->bytes;
	ledger->unbacked -= value->part;
	ledger->pages[key->pages < PAGES_COUNT ? key->pages : PAGES_UNKNOWN] += value->bytes;
}

static void add(struct ledger *ledger, const struct tally_key *key, const struct tally_value *value)
{
	switch (key->kind) {
	case TALLY_BLOCKS:
		add_blocks(ledger, key, value);
		break;
	case TALLY_RESERVED:
		ledger->sources[key->source].reserved += value->bytes;
		ledger->nested[key->source][key->parent].reserved += value->bytes;
		break;
	case TALLY_CAPACITY:
		ledger->capacity = value->bytes;
		break;
	case TALLY_UNEXPLAINED:
		ledger->unexplained = value->bytes;
		break;
	case TALLY_AVAILABLE:
		ledger->free = value->bytes;
		break;
	case TALLY_RSS:
		ledger->rss = (ledger->processes++ ? ledger->rss : 0) + value->bytes;
		ledger->anonymous += value->part;
		break;
	case TALLY_RESIDENT:
		ledger->resident[MIN(key->module, RESIDENT_UNEXPLAINED)] += value->bytes;
		ledger->is_surveyed = true;
		break;
	case TALLY_OTHERS:
		ledger->others = value->bytes;
		ledger->other_count = value->part;
		break;
	case TALLY_CONTEXTS:
		ledger->contexts = value->bytes;
		ledger->context_count = value->part;
		break;
	case TALLY_STRANGER:
		*vec_add(&ledger->strangers) =
			(struct stranger){ key->stack, (uint32_t)value->part, value->bytes };
		break;
	default:
		add_file(ledger, key->stack, value);
	}
}

static int compare_files(const void *left, const void *right)
{
	const struct mapped_file *a = left, *b = right;

	return a->mapped != b->mapped ? COMPARE(b->mapped, a->mapped) : COMPARE(a->path, b->path);
}

static int compare_strangers(const void *left, const void *right)
{
	const struct stranger *a = left, *b = right;

	return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->pid, b->pid);
}

static void begin(struct ledger *ledger, const struct moment *moment, struct scope scope)
{
	*ledger = (struct ledger){ moment, scope, scope.device };
	ledger->capacity = ledger->free = ledger->unexplained = ledger->rss = UNKNOWN;
	ledger->others = ledger->contexts = UNKNOWN;
}

/* job_driver is the driver's bytes for every process, even if the ledger is of one. */
static void conclude(struct ledger *ledger, int64_t job_driver)
{
	for (int source = 0; source < SOURCE_COUNT; source++) {
		/* A custom pool need not say what it has reserved. */
		if (source == SOURCE_CUSTOM_NESTED ||
		    (source == SOURCE_CUSTOM && ledger->device == DEVICE_HOST))
			ledger->sources[source].reserved =
				MAX(ledger->sources[source].reserved, ledger->sources[source].used);
		if (!source_is_pool(source))
			continue;
		ledger->pools.used += ledger->sources[source].used;
		ledger->pools.reserved += ledger->sources[source].reserved;
	}
	ledger->unbacked =
		ledger->device == DEVICE_HOST ? 0 : ledger->unbacked + ledger->pools.reserved;
	ledger->rest_of_job = job_driver - ledger->sources[SOURCE_DRIVER].used;
	if (ledger->capacity != UNKNOWN && ledger->unexplained != UNKNOWN)
		ledger->free = ledger->capacity - job_driver - ledger->unexplained;
	/* The remainder has shrunk since the driver was last asked, and by how much is not known.
	 */
	if (ledger->free != UNKNOWN && ledger->free < 0)
		ledger->free = ledger->unexplained = UNKNOWN;
	if (ledger->unexplained != UNKNOWN && ledger->others != UNKNOWN)
		ledger->unexplained -= ledger->others;
	if (ledger->unexplained != UNKNOWN && ledger->contexts != UNKNOWN)
		ledger->unexplained -= ledger->contexts;
	vec_sort(&ledger->files, compare_files);
	vec_sort(&ledger->strangers, compare_strangers);
}

void ledger_compute(struct ledger *ledger, const struct model *model, const struct moment *moment,
		    struct scope scope)
{
	int64_t job_driver = 0;

	begin(ledger, moment, scope);
	vec_each(holding, &moment->holdings) {
		const struct tally_key *key = &model->tallies.all.items[holding->tally].key;

		if (key->device != scope.device)
			continue;
		if (key->kind == TALLY_BLOCKS && key->source == SOURCE_DRIVER)
			job_driver += holding->value.bytes;
		if (scope_holds(model, scope, key))
			add(ledger, key, &holding->value);
	}
	conclude(ledger, job_driver);
}

void ledgers_compute(struct ledger *ledgers, const uint16_t *devices, size_t count,
		     const struct model *model, const struct moment *moment)
{
	struct ledger *by_index[MAX_DEVICES] = { 0 };

	for (size_t i = 0; i < count; i++) {
		begin(&ledgers[i], moment, (struct scope){ devices[i] });
		by_index[model_device(model, devices[i]) - model->devices.items] = &ledgers[i];
	}
	vec_each(holding, &moment->holdings) {
		const struct tally *tally = &model->tallies.all.items[holding->tally];

		if (by_index[tally->device])
			add(by_index[tally->device], &tally->key, &holding->value);
	}
	for (size_t i = 0; i < count; i++)
		conclude(&ledgers[i], ledgers[i].sources[SOURCE_DRIVER].used);
}

void ledger_free(struct ledger *ledger)
{
	vec_free(&ledger->files);
	vec_free(&ledger->strangers);
}

static int compare_devices(const void *left, const void *right)
{
	/* The host is 0, and wraps round to come last. */
	uint16_t a = *(const uint16_t *)left - 1, b = *(const uint16_t *)right - 1;

	return COMPARE(a, b);
}

size_t devices_in_order(const struct model *model, uint16_t ids[MAX_DEVICES])
{
	for (size_t i = 0; i < model->devices.count; i++)
		ids[i] = model->devices.items[i].usage.device;
	qsort(ids, model->devices.count, sizeof(ids[0]), compare_devices);
	return model->devices.count;
}
