#include "store/footprint.h"

#include <sys/resource.h>
#include <unistd.h>

#include "model/operators.h"

#define BASE_LIMIT_BYTES (256 * MIB) /* the curves of a hundred devices */
#define MEMORY_SHARE 4
#define LIMIT_RATIO 512
#define TALLY_INDEX_BYTES 40 /* its place in the index and in its process's list */

#define vec_bytes(vec) ((vec)->count * vec_item_size(vec))

static size_t table_bytes(const struct table *table)
{
	return table->slot_count * table->item_bytes;
}

static size_t moment_bytes(const struct moment *moment)
{
	return vec_bytes(&moment->holdings) + vec_bytes(&moment->blocks) +
	       vec_bytes(&moment->climbs.all) + vec_bytes(&moment->climbs.stairs);
}

static size_t defs_bytes(const struct defs *defs)
{
	return vec_bytes(&defs->strings) + vec_bytes(&defs->frames) + vec_bytes(&defs->traces) +
	       vec_bytes(&defs->trace_frames) + vec_bytes(&defs->stacks) +
	       table_bytes(&defs->lines);
}

static size_t process_bytes(const struct process *process)
{
	size_t bytes = table_bytes(&process->arenas) + table_bytes(&process->segments) +
		       table_bytes(&process->handles) + table_bytes(&process->registered) +
		       table_bytes(&process->shares) + vec_bytes(&process->ranges) +
		       vec_bytes(&process->requests) + vec_bytes(&process->progress.open);

	for (int source = 0; source < SOURCE_COUNT; source++)
		bytes += table_bytes(&process->blocks[source]);
	vec_each(request, &process->requests)
		bytes += vec_bytes(&request->fresh);
	return bytes;
}

size_t footprint_bytes(const struct model *model)
{
	const struct timeline *timeline = &model->timeline;
	size_t bytes = defs_bytes(&model->defs) + vec_bytes(&model->processes) +
		       vec_bytes(&model->usages) + vec_bytes(&model->incidents) +
		       vec_bytes(&model->tallies.all) +
		       model->tallies.all.count * TALLY_INDEX_BYTES + vec_bytes(&timeline->marks) +
		       vec_bytes(&timeline->phases) + vec_bytes(&timeline->sums) +
		       vec_bytes(&timeline->steps);

	vec_each(process, &model->processes)
		bytes += process_bytes(process);
	vec_each(device, &model->devices)
		bytes += device->curves.count * sizeof(struct curve) +
			 vec_bytes(&device->at_peak.values);
	vec_each(incident, &model->incidents)
		bytes += moment_bytes(&incident->moment) + vec_bytes(&incident->evidence.pins.all) +
			 vec_bytes(&incident->evidence.departed);
	vec_each(mark, &timeline->marks)
		bytes += moment_bytes(&mark->moment);
	return bytes + operators_bytes(model->operators);
}

/* The file's size alone is no measure: a regular leak of any size packs into almost nothing. */
static size_t base_limit_bytes(void)
{
	size_t bytes = (size_t)MAX(sysconf(_SC_PHYS_PAGES), 0) / MEMORY_SHARE * getpagesize();
	struct rlimit resident;

	if (getrlimit(RLIMIT_RSS, &resident) == 0)
		bytes = MIN(bytes, resident.rlim_cur);
	return MAX(bytes, (size_t)BASE_LIMIT_BYTES);
}

size_t footprint_limit_bytes(int64_t file_bytes)
{
	return base_limit_bytes() + MIN(file_bytes, INT64_MAX / 2 / LIMIT_RATIO) * LIMIT_RATIO;
}
