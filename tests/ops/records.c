/* Prints the events of the recording on stdin as lines of JSON. The linker puts it before the
 * model. */
#include <jansson.h>
#include <stdio.h>

#include "store/stream.h"

static const char *const names[RECORD_TYPE_LIMIT] = {
	[RECORD_BLOCK_ALLOC] = "alloc",	   [RECORD_BLOCK_FREE] = "free",
	[RECORD_PHASE_BEGIN] = "phase",	   [RECORD_MARK] = "mark",
	[RECORD_OP_BEGIN] = "begin",	   [RECORD_OP_END] = "end",
	[RECORD_ACCESS] = "access",	   [RECORD_WATCH] = "watch",
	[RECORD_KERNEL_LAUNCH] = "launch", [RECORD_KERNEL_RUN] = "run",
};

__typeof__(model_apply) __real_model_apply, __wrap_model_apply;

/* Of the innermost Python frame, or 0. */
static uint32_t line_of(const struct model *model, uint32_t stack)
{
	struct trace trace = defs_trace(&model->defs, defs_stack(&model->defs, stack).python);

	return trace.depth ? defs_frame(&model->defs, trace.frames[0])->line : 0;
}

static void print(const struct model *model, enum record_type type, const struct event *event)
{
	bool is_named = type == RECORD_MARK || type == RECORD_PHASE_BEGIN;
	uint32_t text = is_named ? event->stack : type >= RECORD_OP_BEGIN ? event->aux : 0;
	json_t *line = json_pack(
		"{ss ss sI sI sI sI sI si si si si si}", "type", names[type], "text",
		model_string(model, text), "time", (json_int_t)event->time_ns, "addr",
		(json_int_t)event->addr, "size", (json_int_t)event->size, "pid",
		(json_int_t)(event->process ? model_process(model, event->process)->info.pid : 0),
		"tid", (json_int_t)event->tid, "device", event->device, "source", event->source,
		"kind", event->module, "flags", event->flags, "line",
		is_named ? 0 : line_of(model, event->stack));

	json_dumpf(line, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(line);
}

void __wrap_model_apply(struct model *model, const struct record *record)
{
	if (record->type < RECORD_TYPE_LIMIT && names[record->type])
		print(model, record->type, &record->event);
	__real_model_apply(model, record);
}

int main(void)
{
	struct stream *stream = stream_new();
	enum stream_status status = STREAM_OK;
	char bytes[65536];

	for (size_t len; status == STREAM_OK && (len = fread(bytes, 1, sizeof(bytes), stdin));)
		status = stream_feed(stream, bytes, len);
	stream_free(stream);
	return status != STREAM_OK;
}
