#include "store/column_defs.h"

/* The bits of a stack's form: one of these for each of its traces. */
enum trace_form {
	TRACE_SAME, /* as the last stack's */
	TRACE_NEWEST,
	TRACE_BEFORE_NEWEST,
	TRACE_BY_STEP,
	TRACE_FORMS,
};

#define FORM_NATIVE_SHIFT 2
#define FORM_HAS_REST 0x10

/* A frame in a trace is one of its caller's two callees, or else a step from one of these. */
enum frame_base {
	FROM_NEW_FRAME,
	FROM_CALLER,
	FRAME_BASES,
};

#define CALLEES 2

static uint32_t code_step(struct codec *column, uint32_t from, uint32_t value)
{
	return from + (uint32_t)codec_signed(column, (int32_t)(value - from));
}

static void code_id(struct codec *columns, uint32_t *newest, struct record *record)
{
	*newest = record->id = code_step(&columns[COLUMN_IDS], *newest + 1, record->id);
}

/* 0 for none, which leaves the last as it was. */
static uint32_t code_name(struct codec *column, uint32_t *last, uint32_t id)
{
	uint64_t coded = codec_unsigned(column, id ? varint_fold((int32_t)(id - *last)) + 1 : 0);

	return coded ? *last += (uint32_t)varint_unfold(coded - 1) : 0;
}

void column_frame(struct codec *columns, struct def_history *history, struct record *record)
{
	struct codec *fields = &columns[COLUMN_FRAME_FIELDS];
	struct frame *frame = &record->frame, *last;

	CODEC_UNSIGNED(fields, frame->kind);
	last = &history->frames[frame->kind % FRAME_KIND_COUNT];
	code_id(columns, &history->ids[DEF_FRAME], record);
	frame->file = code_name(fields, &last->file, frame->file);
	frame->function = code_name(fields, &last->function, frame->function);
	frame->qualname = code_name(fields, &last->qualname, frame->qualname);
	frame->module = code_name(fields, &last->module, frame->module);
	frame->inlined_into = code_name(fields, &last->inlined_into, frame->inlined_into);
	CODEC_UNSIGNED(fields, frame->is_entry);
	frame->line = code_name(&columns[COLUMN_FRAME_LINES], &last->line, frame->line);
	frame->offset = last->offset += codec_signed(&columns[COLUMN_FRAME_OFFSETS],
						     (int64_t)(frame->offset - last->offset));
}

static uint64_t frame_code(const uint32_t *callees, const uint32_t bases[FRAME_BASES],
			   uint32_t frame)
{
	uint64_t from_new = varint_fold((int32_t)(frame - bases[FROM_NEW_FRAME]));
	uint64_t from_caller = varint_fold((int32_t)(frame - bases[FROM_CALLER]));

	if (frame == callees[0] || frame == callees[1])
		return frame != callees[0];
	return CALLEES + MIN(from_new * FRAME_BASES + FROM_NEW_FRAME,
			     from_caller * FRAME_BASES + FROM_CALLER);
}

static uint32_t code_callee(struct codec *column, struct def_history *history, uint32_t caller,
			    uint32_t frame)
{
	uint32_t *callees = history->callees[caller % FRAME_HABITS];
	uint32_t bases[FRAME_BASES] = { history->new_frame, caller };
	uint64_t code = codec_unsigned(column, column->out ? frame_code(callees, bases, frame) : 0);

	if (code < CALLEES) {
		frame = callees[code];
	} else {
		code -= CALLEES;
		frame = bases[code % FRAME_BASES] + (uint32_t)varint_unfold(code / FRAME_BASES);
	}
	if (frame != callees[0]) {
		callees[1] = callees[0];
		callees[0] = frame;
	}
	return frame;
}

CODEC_FAST bool column_trace(struct codec *columns, struct def_history *history,
			     struct record_context *context, struct record *record)
{
	struct codec *kin_column = &columns[COLUMN_TRACE_KIN];
	struct codec *callees = &columns[COLUMN_TRACE_FRAMES];
	struct trace *trace = &record->trace;
	size_t shared = 0, kin = kin_column->out ? record_find_kin(context, *trace, &shared) : 0;
	uint64_t code =
		codec_unsigned(kin_column, (context->depths[kin] - shared) * RECENT_TRACES + kin);
	uint64_t dropped = code / RECENT_TRACES;
	uint64_t own = codec_unsigned(&columns[COLUMN_TRACE_LENGTHS], trace->depth - shared);
	uint32_t *frames, caller;

	kin = code % RECENT_TRACES;
	shared = context->depths[kin] - dropped;
	if (dropped > context->depths[kin] || own > MAX_TRACE_FRAMES - shared)
		return false;
	/* Past its end a column gives zeros, and a few bytes would buy much work. */
	if (!callees->out && own > (size_t)(callees->end - callees->at))
		return false;
	history->trace_before = history->ids[DEF_TRACE];
	code_id(columns, &history->ids[DEF_TRACE], record);
	history->new_frame = history->ids[DEF_FRAME];
	context->depths[kin] = own + shared;
	frames = context->frames[kin] + MAX_TRACE_FRAMES - context->depths[kin];
	caller = shared ? frames[own] : 0;
	for (size_t i = own; i-- > 0;)
		caller = frames[i] = code_callee(callees, history, caller,
						 kin_column->out ? trace->frames[i] : 0);
	*trace = (struct trace){ frames, own + shared };
	return true;
}

static enum trace_form trace_form(const struct def_history *history, uint32_t last, uint32_t trace)
{
	if (trace == last)
		return TRACE_SAME;
	if (trace == history->ids[DEF_TRACE])
		return TRACE_NEWEST;
	return trace == history->trace_before ? TRACE_BEFORE_NEWEST : TRACE_BY_STEP;
}

unsigned column_stack_form(const struct def_history *history, const struct stack *stack)
{
	const struct stack *last = &history->stack;

	return FORM_STACK | trace_form(history, last->python, stack->python) |
	       trace_form(history, last->native, stack->native) << FORM_NATIVE_SHIFT |
	       (stack->origin != last->origin || stack->labels != last->labels ? FORM_HAS_REST : 0);
}

/* Brings *last up to date. A step is from *stepped, the last trace that took one. */
static void code_trace_id(struct codec *column, const struct def_history *history,
			  enum trace_form form, uint32_t *last, uint32_t *stepped, uint32_t trace)
{
	if (form == TRACE_NEWEST)
		*last = history->ids[DEF_TRACE];
	else if (form == TRACE_BEFORE_NEWEST)
		*last = history->trace_before;
	else if (form == TRACE_BY_STEP)
		*last = *stepped = code_step(column, *stepped, trace);
}

void column_stack(struct codec *columns, struct def_history *history, unsigned form,
		  struct record *record)
{
	struct stack *last = &history->stack;

	code_id(columns, &history->ids[DEF_STACK], record);
	code_trace_id(&columns[COLUMN_STACK_PYTHON], history, form % TRACE_FORMS, &last->python,
		      &last->python, record->stack.python);
	code_trace_id(&columns[COLUMN_STACK_NATIVE], history,
		      (form >> FORM_NATIVE_SHIFT) % TRACE_FORMS, &last->native,
		      &history->old_native, record->stack.native);
	if (form & FORM_HAS_REST) {
		last->origin = codec_unsigned(&columns[COLUMN_STACK_REST], record->stack.origin);
		last->labels = codec_unsigned(&columns[COLUMN_STACK_REST], record->stack.labels);
	}
	record->stack = *last;
}
