#include "store/record_codec.h"

#include "store/varint.h"
#include "util/number.h"

/* Its type and its length then take a byte each. */
#define MAX_EVENT_BYTES 127
_Static_assert(RECORD_TYPE_LIMIT < 0x80, "a type takes one byte");

/* In the order of their bits in the mask: those that change most come first. */
#define EVENT_FIELDS(X) \
	X(size)         \
	X(stack) X(tid) X(process) X(device) X(source) X(aux) X(module) X(space) X(pages) X(flags)

void codec_event(struct codec *codec, struct event *last, struct event *event)
{
	uint64_t last_time = last->time_ns / RECORD_TIME_UNIT_NS, changed = 0, bit = 1;
	int64_t step;

#define NOTE_CHANGE(field)                                \
	changed |= event->field != last->field ? bit : 0; \
	bit <<= 1;
	EVENT_FIELDS(NOTE_CHANGE)
	CODEC_UNSIGNED(codec, changed);

	step = codec_signed(codec, (int64_t)(event->time_ns / RECORD_TIME_UNIT_NS - last_time));
	event->time_ns = (last_time + step) * RECORD_TIME_UNIT_NS;
	event->addr = last->addr + codec_signed(codec, (int64_t)(event->addr - last->addr));

#define CODE_CHANGE(field)                                                                         \
	event->field = changed & 1 ? (__typeof__(event->field))codec_unsigned(codec, event->field) \
				   : last->field;                                                  \
	changed >>= 1;
	EVENT_FIELDS(CODE_CHANGE)
	*last = *event;
}

/* What codec_record() writes for an event, several times as fast. */
void record_put_event(struct buf *out, struct event *last, const struct record *record)
{
	const struct event *event = &record->event;
	char *start = buf_reserve(out, MAX_EVENT_BYTES), *at = start + 2;
	uint64_t time = event->time_ns / RECORD_TIME_UNIT_NS, changed = 0, bit = 1;

	EVENT_FIELDS(NOTE_CHANGE)
	at += varint_put(at, changed);
	at += varint_put(at, varint_fold((int64_t)(time - last->time_ns / RECORD_TIME_UNIT_NS)));
	at += varint_put(at, varint_fold((int64_t)(event->addr - last->addr)));
#define PUT_CHANGE(field)                           \
	if (changed & 1)                            \
		at += varint_put(at, event->field); \
	changed >>= 1;
	EVENT_FIELDS(PUT_CHANGE)
	start[0] = (char)record->type;
	start[1] = (char)(at - start - 2);
	out->len += at - start;
	*last = *event;
}

static void codec_frame(struct codec *codec, struct frame *frame)
{
	CODEC_UNSIGNED(codec, frame->kind);
	CODEC_UNSIGNED(codec, frame->file);
	CODEC_UNSIGNED(codec, frame->function);
	CODEC_UNSIGNED(codec, frame->line);
	CODEC_UNSIGNED(codec, frame->qualname);
	CODEC_UNSIGNED(codec, frame->is_entry);
	CODEC_UNSIGNED(codec, frame->module);
	CODEC_UNSIGNED(codec, frame->inlined_into);
	CODEC_UNSIGNED(codec, frame->offset);
}

static uint32_t *recent_end(struct record_context *context, size_t row)
{
	return context->frames[row] + MAX_TRACE_FRAMES;
}

size_t record_find_kin(struct record_context *context, struct trace trace, size_t *most)
{
	size_t kin = 0;

	*most = 0;
	for (size_t row = 0; row < RECENT_TRACES; row++) {
		const uint32_t *theirs = recent_end(context, row) - 1;
		size_t shared = 0, limit = MIN(trace.depth, context->depths[row]);

		while (shared < limit &&
		       *(theirs - shared) == trace.frames[trace.depth - 1 - shared])
			shared++;
		kin = shared > *most ? row : kin;
		*most = MAX(*most, shared);
	}
	return *most ? kin : context->oldest++ % RECENT_TRACES;
}

/* Without has_kin, the form of formats 1 and 2. The trace takes the place of its kin. */
static void codec_trace(struct codec *codec, struct record_context *context, struct trace *trace,
			bool has_kin)
{
	size_t shared = 0, kin = 0, own;
	uint32_t *frames;

	if (has_kin && codec->out)
		kin = record_find_kin(context, *trace, &shared);
	if (has_kin) {
		CODEC_UNSIGNED(codec, kin);
		CODEC_UNSIGNED(codec, shared);
	}
	own = codec_count(codec, trace->depth - shared);
	if (!codec_require(codec, kin < RECENT_TRACES && shared <= context->depths[kin] &&
					  own <= MAX_TRACE_FRAMES - shared))
		return;
	context->depths[kin] = own + shared;
	frames = recent_end(context, kin) - context->depths[kin];
	for (size_t i = 0; i < own; i++)
		frames[i] = codec_unsigned(codec, codec->out ? trace->frames[i] : 0);
	*trace = (struct trace){ frames, own + shared };
}

static void codec_job(struct codec *codec, struct job_info *job)
{
	CODEC_UNSIGNED(codec, job->name);
	CODEC_UNSIGNED(codec, job->node);
	CODEC_UNSIGNED(codec, job->label);
	CODEC_UNSIGNED(codec, job->log_path);
	CODEC_UNSIGNED(codec, job->recording_path);
	CODEC_UNSIGNED(codec, job->pid);
	CODEC_UNSIGNED(codec, job->started_unix_ns);
	CODEC_UNSIGNED(codec, job->features);
}

static void codec_process(struct codec *codec, struct process_info *process)
{
	CODEC_UNSIGNED(codec, process->pid);
	CODEC_SIGNED(codec, process->rank);
	CODEC_UNSIGNED(codec, process->command);
	CODEC_UNSIGNED(codec, process->python_support);
	CODEC_UNSIGNED(codec, process->python_version);
}

static void codec_definition(struct codec *codec, struct record_context *context,
			     struct record *record, bool has_kin)
{
	CODEC_UNSIGNED(codec, record->id);
	switch (record->type) {
	case RECORD_STRING:
		record->string.bytes =
			codec_bytes(codec, record->string.bytes, &record->string.len);
		break;
	case RECORD_FRAME:
		codec_frame(codec, &record->frame);
		break;
	case RECORD_TRACE:
		codec_trace(codec, context, &record->trace, has_kin);
		break;
	case RECORD_STACK:
		CODEC_UNSIGNED(codec, record->stack.python);
		CODEC_UNSIGNED(codec, record->stack.native);
		CODEC_UNSIGNED(codec, record->stack.origin);
		CODEC_UNSIGNED(codec, record->stack.labels);
		break;
	case RECORD_SOURCE_LINE:
		CODEC_UNSIGNED(codec, record->source_line.file);
		CODEC_UNSIGNED(codec, record->source_line.line);
		CODEC_UNSIGNED(codec, record->source_line.text);
		break;
	case RECORD_JOB:
		codec_job(codec, &record->job);
		break;
	case RECORD_PROCESS:
		codec_process(codec, &record->process);
		break;
	case RECORD_JOB_EXIT:
		CODEC_SIGNED(codec, record->exit.code);
		CODEC_SIGNED(codec, record->exit.signal);
		break;
	default:
		break;
	}
}

void codec_record(struct codec *codec, struct record_context *context, struct record *record)
{
	struct codec_group group;
	uint64_t type;

	if (codec_is_reading(codec))
		memset(record, 0, sizeof(*record));
	type = codec_unsigned(codec,
			      record->type == RECORD_TRACE ? RECORD_TRACE_WITH_KIN : record->type);
	record->type = type == RECORD_TRACE_WITH_KIN ? RECORD_TRACE : MIN(type, RECORD_TYPE_LIMIT);
	group = codec_begin(codec);
	if (record->type >= RECORD_FIRST_EVENT)
		codec_event(codec, &context->last, &record->event);
	else
		codec_definition(codec, context, record, type == RECORD_TRACE_WITH_KIN);
	codec_end(codec, group);
}
