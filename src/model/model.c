/* The model's parts, and finding or making them. apply.c changes them. */
#include "model/model.h"

#include "model/names.h"
#include "model/operators.h"
#include "util/text.h"

#define MAX_SKIPPED_PROCESSES 4096 /* ids come in order, but a damaged recording can lose some */

struct model *model_new(void)
{
	struct model *model = xcalloc(1, sizeof(*model));

	defs_init(&model->defs);
	model->exit.code = -1;
	return model;
}

void process_free_memory(struct process *process)
{
	for (int source = 0; source < SOURCE_COUNT; source++)
		table_clear(&process->blocks[source]);
	table_clear(&process->arenas);
	table_clear(&process->segments);
	table_clear(&process->handles);
	table_clear(&process->registered);
	table_clear(&process->shares);
	vec_free(&process->ranges);
	vec_each(request, &process->requests)
		vec_free(&request->fresh);
	vec_free(&process->requests);
	vec_free(&process->progress.open);
}

void process_vacate(struct process *process)
{
	process->info = (struct process_info){ .rank = -1 };
	process->started_ns = process->ended_ns = 0;
	process->lost_events = 0;
	vec_free(&process->progress.open);
	process->progress = (struct progress){ 0 };
	memset(process->verdicts, 0, sizeof(process->verdicts));
}

void model_free(struct model *model)
{
	if (!model)
		return;
	vec_each(process, &model->processes) {
		process_free_memory(process);
		vec_free(&process->usages);
		vec_free(&process->tallies);
	}
	vec_each(device, &model->devices) {
		vec_free(&device->at_peak.values);
		vec_each(named, &device->curves)
			free(named->curve);
		vec_free(&device->curves);
	}
	vec_each(incident, &model->incidents)
		incident_free(incident);
	vec_free(&model->processes);
	vec_free(&model->devices);
	vec_free(&model->usages);
	vec_free(&model->incidents);
	vec_free(&model->arguments);
	vec_free(&model->notices);
	timeline_free(&model->timeline);
	operators_free(model->operators);
	tallies_free(&model->tallies);
	defs_free(&model->defs);
	free(model);
}

struct device *model_device(const struct model *model, unsigned id)
{
	vec_each(device, &model->devices)
		if (device->usage.device == id)
			return device;
	return NULL;
}

unsigned model_device_numbered(const struct model *model, unsigned id)
{
	vec_each(device, &model->devices)
		if (device->usage.device != DEVICE_HOST &&
		    device_index(device->usage.device) == device_index(id))
			return device->usage.device;
	return id;
}

struct incident *model_incident(const struct model *model, uint32_t number)
{
	for (size_t i = model->incidents.count; number && i-- > 0;)
		if (model->incidents.items[i].number == number)
			return &model->incidents.items[i];
	return NULL;
}

struct usage *model_usage(const struct model *model, uint32_t process_id, unsigned device)
{
	const struct process *process = model_process(model, process_id);

	if (!process)
		return NULL;
	vec_each(index, &process->usages)
		if (model->usages.items[*index].device == device)
			return &model->usages.items[*index];
	return NULL;
}

static struct named_curve *find_curve(const struct device *device, uint32_t name)
{
	vec_each(named, &device->curves)
		if (named->name == name)
			return named;
	return NULL;
}

const struct curve *device_curve(const struct device *device, uint32_t name)
{
	const struct named_curve *named = find_curve(device, name);

	return named ? named->curve : NULL;
}

bool device_curve_has_gap(const struct device *device, uint32_t name, uint64_t from_ns,
			  uint64_t to_ns)
{
	const struct curve *known =
		name > UINT8_MAX ? NULL : device_curve(device, series_name(SERIES_KNOWN, name, 0));

	return known && !curve_between(known, from_ns, to_ns).low;
}

struct named_curve *device_add_curve(struct device *device, uint32_t name)
{
	struct named_curve *named = find_curve(device, name);

	if (!named && device->curves.count < MAX_CURVES) {
		named = vec_add(&device->curves);
		named->name = name;
		named->curve = xcalloc(1, sizeof(*named->curve));
	}
	if (named)
		device->drawn &= ~device_curve_bit(named - device->curves.items);
	return named;
}

void process_each_block(const struct process *process,
			void (*visit)(const struct block *block, void *context), void *context)
{
	const struct table *tables[SOURCE_COUNT + 3] = { &process->segments, &process->handles,
							 &process->registered };

	for (int source = 0; source < SOURCE_COUNT; source++)
		tables[3 + source] = &process->blocks[source];
	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct block *block = NULL; (block = table_next(tables[i], block));)
			visit(block, context);
}

uint32_t model_next_process_id(const struct model *model)
{
	uint32_t id = 1;

	while (id < model->processes.count && !process_is_vacant(&model->processes.items[id]))
		id++;
	return id;
}

struct process *model_add_process(struct model *model, uint32_t id)
{
	size_t skipped = id - MIN(id, MAX(model->processes.count, 1));

	if (!id || model->skipped_processes + skipped > MAX_SKIPPED_PROCESSES)
		return NULL;
	model->skipped_processes += skipped;
	while (model->processes.count <= id) {
		struct process *process = vec_add(&model->processes);

		process->info.rank = -1;
		process->started_ns = model->time_ns;
		for (int source = 0; source < SOURCE_COUNT; source++)
			process->blocks[source] = TABLE_OF(struct block);
		process->arenas = TABLE_OF(struct block);
		process->segments = process->handles = TABLE_OF(struct segment);
		process->registered = TABLE_OF(struct segment);
		process->shares = TABLE_OF(struct shared);
	}
	return &model->processes.items[id];
}

struct device *model_add_device(struct model *model, unsigned id)
{
	struct device *device = model_device(model, id);

	if (device || !device_is_valid(id) || model->devices.count >= MAX_DEVICES)
		return device;
	device = vec_add(&model->devices);
	device->usage.device = id;
	for (unsigned series = 0; series < MAIN_SERIES_COUNT; series++)
		device_add_curve(device, series);
	return device;
}

struct usage *model_add_usage(struct model *model, uint32_t process_id, unsigned device)
{
	struct process *process = model_process(model, process_id);
	struct usage *usage = model_usage(model, process_id, device);

	if (usage || !process || !model_add_device(model, device))
		return usage;
	*vec_add(&process->usages) = model->usages.count;
	usage = vec_add(&model->usages);
	usage->process = process_id;
	usage->device = device;
	return usage;
}

static bool is_of_whole_device(unsigned kind)
{
	return kind == TALLY_CAPACITY || kind == TALLY_UNEXPLAINED || kind == TALLY_AVAILABLE ||
	       kind == TALLY_OTHERS || kind == TALLY_STRANGER || kind == TALLY_CONTEXTS;
}

struct tally *model_add_tally(struct model *model, const struct tally_key *key)
{
	struct tally *tally = tallies_find(&model->tallies, key);
	const struct usage *usage;
	const struct device *device;

	if (tally)
		return tally;
	if (key->kind >= TALLY_KIND_COUNT || key->source >= SOURCE_COUNT ||
	    key->parent >= SOURCE_COUNT || is_of_whole_device(key->kind) != !key->process)
		return NULL;
	device = model_add_device(model, key->device);
	usage = model_add_usage(model, key->process, key->device);
	if (!device || (key->process && !usage))
		return NULL;
	if (usage)
		*vec_add(&model->processes.items[key->process].tallies) = model->tallies.all.count;
	tally = tallies_add(&model->tallies, key);
	tally->device = device - model->devices.items;
	tally->usage = usage ? usage - model->usages.items : 0;
	return tally;
}

uint64_t model_duration_ns(const struct model *model)
{
	uint64_t last_ns = 0;

	for (uint32_t id = 1; id < model->processes.count; id++) {
		if (!model->processes.items[id].ended)
			return model->time_ns;
		last_ns = MAX(last_ns, model->processes.items[id].ended_ns);
	}
	return last_ns ? last_ns : model->time_ns;
}

bool model_has_pid(const struct model *model, uint32_t pid)
{
	vec_each(process, &model->processes)
		if (process->info.pid == pid)
			return true;
	return false;
}

bool model_has_mstx_rival(const struct model *model)
{
	vec_each(notice, &model->notices)
		if (text_starts_with(model_string(model, *notice), NOTICE_OF_MSTX_RIVAL))
			return true;
	return false;
}

enum side model_main_side(const struct model *model)
{
	vec_each(device, &model->devices)
		if (device->usage.device != DEVICE_HOST && device->peak)
			return SIDE_ACCELERATORS;
	return SIDE_HOST;
}

uint32_t model_folded_processes(const struct model *model)
{
	uint32_t count = 0;

	vec_each(process, &model->processes)
		count += process->folded;
	return count;
}

uint32_t model_incident_count(const struct model *model)
{
	uint32_t count = 0;

	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		count += model->verdicts[verdict];
	return count;
}
