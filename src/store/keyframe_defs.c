#include "store/keyframe_defs.h"

#include "store/record_codec.h"

struct saver {
	struct codec *codec;
	struct record_context context;
};

static void put(struct saver *saver, struct record record)
{
	codec_record(saver->codec, &saver->context, &record);
}

static void save_defs(struct saver *saver, const struct defs *defs)
{
	for (uint32_t id = 1; id < defs->strings.count; id++) {
		const char *text = defs_string(defs, id);

		put(saver, (struct record){ RECORD_STRING, id, .string = { text, strlen(text) } });
	}
	for (uint32_t id = 1; id < defs->frames.count; id++)
		put(saver, (struct record){ RECORD_FRAME, id, .frame = *defs_frame(defs, id) });
	for (uint32_t id = 1; id < defs->traces.count; id++)
		put(saver, (struct record){ RECORD_TRACE, id, .trace = defs_trace(defs, id) });
	for (uint32_t id = 1; id < defs->stacks.count; id++)
		put(saver, (struct record){ RECORD_STACK, id, .stack = defs_stack(defs, id) });
	for (const struct source_line *line = NULL; (line = table_next(&defs->lines, line));)
		if (!defs->has_stale_lines || *defs_string(defs, line->place >> 32))
			put(saver, (struct record){ RECORD_SOURCE_LINE,
						    .source_line = { line->place >> 32, line->place,
								     line->text } });
}

static void save_job(struct saver *saver, const struct model *model)
{
	put(saver, (struct record){ RECORD_JOB, .job = model->job });
	vec_each(argument, &model->arguments)
		put(saver, (struct record){ RECORD_ARGUMENT, *argument });
	vec_each(notice, &model->notices)
		put(saver, (struct record){ RECORD_NOTICE, *notice });
	for (uint32_t id = 1; id < model->processes.count; id++)
		put(saver, (struct record){ RECORD_PROCESS, id,
					    .process = model->processes.items[id].info });
	if (model->exited)
		put(saver, (struct record){ RECORD_JOB_EXIT, .exit = model->exit });
}

void codec_definitions(struct codec *codec, struct model *model)
{
	struct codec_group group = codec_begin(codec);
	struct saver saver = { .codec = codec };
	struct record record;

	if (!codec_is_reading(codec)) {
		save_defs(&saver, &model->defs);
		save_job(&saver, model);
	}
	while (codec_is_reading(codec) && codec->at < codec->end && !codec->failed) {
		codec_record(codec, &saver.context, &record);
		if (codec_require(codec, record.type < RECORD_FIRST_EVENT))
			model_apply(model, &record);
	}
	codec_end(codec, group);
}
