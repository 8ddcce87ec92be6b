#include "store/keyframe_defs.h"

#include "store/columns.h"
#include "store/records.h"

static void put(struct record_writer *writer, struct record record)
{
	records_put(writer, &record, 1);
}

static void save_defs(struct record_writer *writer, const struct defs *defs)
{
	for (uint32_t id = 1; id < defs->strings.count; id++) {
		const char *text = defs_string(defs, id);

		put(writer, (struct record){ RECORD_STRING, id, .string = { text, strlen(text) } });
	}
	for (uint32_t id = 1; id < defs->frames.count; id++)
		put(writer, (struct record){ RECORD_FRAME, id, .frame = *defs_frame(defs, id) });
	for (uint32_t id = 1; id < defs->traces.count; id++)
		put(writer, (struct record){ RECORD_TRACE, id, .trace = defs_trace(defs, id) });
	for (uint32_t id = 1; id < defs->stacks.count; id++)
		put(writer, (struct record){ RECORD_STACK, id, .stack = defs_stack(defs, id) });
	for (const struct source_line *line = NULL; (line = table_next(&defs->lines, line));)
		if (!defs->has_stale_lines || *defs_string(defs, line->place >> 32))
			put(writer, (struct record){ RECORD_SOURCE_LINE,
						     .source_line = { line->place >> 32,
								      line->place, line->text } });
}

static void save_job(struct record_writer *writer, const struct model *model)
{
	put(writer, (struct record){ RECORD_JOB, .job = model->job });
	vec_each(argument, &model->arguments)
		put(writer, (struct record){ RECORD_ARGUMENT, *argument });
	vec_each(notice, &model->notices)
		put(writer, (struct record){ RECORD_NOTICE, *notice });
	for (uint32_t id = 1; id < model->processes.count; id++)
		put(writer, (struct record){ RECORD_PROCESS, id,
					     .process = model->processes.items[id].info });
	if (model->exited)
		put(writer, (struct record){ RECORD_JOB_EXIT, .exit = model->exit });
}

static void save(struct buf *out, const struct model *model)
{
	struct record_writer *writer = xcalloc(1, sizeof(*writer));

	save_defs(writer, &model->defs);
	save_job(writer, model);
	records_finish(writer, out);
	record_writer_free(writer);
	free(writer);
}

static void load(struct codec *codec, struct model *model)
{
	struct record_reader *reader = xcalloc(1, sizeof(*reader));
	struct record record;

	records_open(reader, codec->at, codec->end - codec->at);
	while (records_remain(reader) &&
	       codec_require(codec,
			     records_get(reader, &record) && record.type < RECORD_FIRST_EVENT))
		model_apply(model, &record);
	free(reader);
}

bool codec_definitions(struct codec *codec, struct model *model)
{
	struct codec_group group = codec_begin(codec);
	bool has_columns = codec->out || columns_are_in(codec->at, codec->end - codec->at);

	if (codec_is_reading(codec))
		load(codec, model);
	else
		save(codec->out, model);
	codec_end(codec, group);
	return has_columns;
}
