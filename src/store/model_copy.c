/* The bulk is copied as it lies. The rest goes through a keyframe, which knows every field. */
#include "store/model_copy.h"

#include "store/keyframe.h"

static void copy_tallies(struct tallies *to, const struct tallies *from)
{
	*to = (struct tallies){ .epoch = from->epoch,
				.changes = from->changes,
				.newest = from->newest };
	vec_copy(&to->all, &from->all);
	vec_copy(&to->index, &from->index);
	vec_each(tally, &to->all) {
		struct climb shared = tally->climb;

		memset(&tally->climb.stairs, 0, sizeof(shared.stairs));
		vec_copy(&tally->climb.stairs, &shared.stairs);
	}
}

struct model_copying model_copy_begin(const struct model *model, bool with_blocks)
{
	struct model_copying copying = { model, with_blocks };
	struct model light = *model;

	memset(&light.processes, 0, sizeof(light.processes));
	vec_copy(&light.processes, &model->processes);
	vec_each(process, &light.processes)
		for (int source = 0; source < SOURCE_COUNT; source++)
			process->blocks[source] = TABLE_OF(struct block);
	light.defs.frames.count = light.defs.traces.count = light.defs.stacks.count = 0;
	keyframe_save_around_tallies(&light, &copying.rest);
	vec_free(&light.processes);
	return copying;
}

static struct model *copy_totals(const struct model *model, const struct buf *rest)
{
	struct model *copy = model_new();

	copy_tallies(&copy->tallies, &model->tallies);
	if (!keyframe_load_around_tallies(copy, rest)) {
		model_free(copy);
		return NULL;
	}
	for (uint32_t id = 1; id < model->processes.count; id++)
		vec_copy(&copy->processes.items[id].tallies, &model->processes.items[id].tallies);
	vec_copy(&copy->defs.frames, &model->defs.frames);
	vec_copy(&copy->defs.traces, &model->defs.traces);
	vec_copy(&copy->defs.trace_frames, &model->defs.trace_frames);
	vec_copy(&copy->defs.stacks, &model->defs.stacks);
	copy->defs.stale_frames = model->defs.stale_frames;
	copy->defs.renamings = model->defs.renamings;
	copy->defs.lines_defined = model->defs.lines_defined;
	return copy;
}

struct model *model_copy_finish(struct model_copying copying)
{
	const struct model *model = copying.model;
	struct model *copy = copy_totals(model, &copying.rest);

	buf_free(&copying.rest);
	for (uint32_t id = 1; copy && copying.with_blocks && id < model->processes.count; id++)
		for (int source = 0; source < SOURCE_COUNT; source++)
			table_copy(&copy->processes.items[id].blocks[source],
				   &model->processes.items[id].blocks[source]);
	return copy;
}

struct model *copy_of_model(const struct model *model)
{
	return model_copy_finish(model_copy_begin(model, true));
}
