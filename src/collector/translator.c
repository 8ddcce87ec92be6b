#include "collector/translator.h"

#include <stdio.h>

#include "model/names.h"

void translator_free(struct translator *translator)
{
	free(translator->directory);
	vec_free(&translator->modules);
	vec_free(&translator->codes);
	vec_free(&translator->last_native.words);
	vec_free(&translator->last_python.words);
	vec_free(&translator->native_traces.all);
	vec_free(&translator->python_traces.all);
	vec_free(&translator->origins.all);
	vec_free(&translator->labels.threads);
	vec_free(&translator->operators.threads);
}

/* A thread can be held up between taking an id and defining it, while others go a whole lap. */
static bool is_overtaken(uint32_t id, uint32_t known)
{
	return known && (int32_t)(id - known) < 0;
}

static bool slots_set(struct slots *slots, size_t limit, uint32_t id, uint32_t meaning)
{
	if (!id)
		return false;
	vec_resize(&slots->all, MAX(slots->all.count, id % limit + 1));
	if (!is_overtaken(id, slots->all.items[id % limit].id))
		slots->all.items[id % limit] = (struct slot){ id, meaning };
	return true;
}

static uint32_t slots_get(const struct slots *slots, size_t limit, uint32_t id)
{
	return id % limit < slots->all.count && slots->all.items[id % limit].id == id
		       ? slots->all.items[id % limit].meaning
		       : 0;
}

/*
 * A new stack mostly ends as the one before did. Fills in those frames, and returns how many are
 * left. words are the hook's frames, which of either kind have eight bytes.
 */
static size_t take_outer_frames(const struct translator *translator, struct last_stack *last,
				const void *words, size_t depth, uint32_t *frames)
{
	struct trace before = defs_trace(&translator->journal->model->defs, last->trace);
	size_t own = depth, theirs = MIN(before.depth, last->words.count);

	while (own && theirs &&
	       !memcmp((const char *)words + (own - 1) * sizeof(uint64_t),
		       &last->words.items[theirs - 1], sizeof(uint64_t)))
		frames[--own] = before.frames[--theirs];
	vec_resize(&last->words, depth);
	memcpy(last->words.items, words, depth * sizeof(uint64_t));
	return own;
}

static bool define_module(struct translator *translator, const struct wire_module *module,
			  size_t bytes)
{
	if (bytes < sizeof(*module) || bytes - sizeof(*module) < module->path_bytes)
		return false;
	for (size_t i = translator->modules.count; i-- > 0;)
		if (translator->modules.items[i].start < module->end &&
		    module->start < translator->modules.items[i].end)
			vec_remove(&translator->modules, i);
	translator->last_native.trace = 0;
	*vec_add(&translator->modules) =
		(struct loaded_module){ module->start, module->end, module->bias,
					namer_module(translator->namer, module) };
	return true;
}

static uint32_t native_frame(struct translator *translator, uint64_t address)
{
	if (address == WIRE_GAP)
		return 0;
	vec_each(module, &translator->modules)
		if (address >= module->start && address < module->end)
			return namer_native_frame(translator->namer, module->number,
						  address - module->bias);
	/* Code that was made at run time. */
	return journal_frame(translator->journal,
			     &(struct frame){ FRAME_NATIVE, .offset = address }, 0, NULL);
}

static bool define_native_stack(struct translator *translator,
				const struct wire_native_stack *stack, size_t bytes)
{
	uint32_t frames[WIRE_MAX_DEPTH];
	size_t own;

	if (bytes < sizeof(*stack) || stack->depth > WIRE_MAX_DEPTH ||
	    bytes - sizeof(*stack) < stack->depth * sizeof(stack->addrs[0]))
		return false;
	own = take_outer_frames(translator, &translator->last_native, stack->addrs, stack->depth,
				frames);
	for (size_t i = 0; i < own; i++)
		frames[i] = native_frame(translator, stack->addrs[i]);
	translator->last_native.trace = journal_trace(translator->journal, frames, stack->depth);
	return slots_set(&translator->native_traces, WIRE_STACK_SLOTS, stack->id,
			 translator->last_native.trace);
}

static bool define_code(struct translator *translator, const struct wire_python_code *code,
			size_t bytes)
{
	struct journal *journal = translator->journal;
	struct python_code *known;

	if (bytes < sizeof(*code) || !code->id ||
	    bytes - sizeof(*code) <
		    (size_t)code->file_bytes + code->name_bytes + code->qualname_bytes)
		return false;
	vec_resize(&translator->codes,
		   MAX(translator->codes.count, code->id % WIRE_CODE_SLOTS + 1));
	known = &translator->codes.items[code->id % WIRE_CODE_SLOTS];
	if (is_overtaken(code->id, known->id))
		return true;
	known->id = code->id;
	known->file = journal_bytes(journal, code->text, code->file_bytes);
	known->function = journal_bytes(journal, code->text + code->file_bytes, code->name_bytes);
	known->qualname = journal_bytes(journal, code->text + code->file_bytes + code->name_bytes,
					code->qualname_bytes);
	return true;
}

static uint32_t python_frame(struct translator *translator, struct wire_python_frame wire)
{
	struct frame frame = { FRAME_PYTHON, .line = wire.line & ~WIRE_PYTHON_ENTRY };
	const struct python_code *code;

	if (wire.code == WIRE_GAP || wire.code % WIRE_CODE_SLOTS >= translator->codes.count)
		return 0;
	code = &translator->codes.items[wire.code % WIRE_CODE_SLOTS];
	if (code->id != wire.code)
		return 0;
	frame.file = code->file;
	frame.function = code->function;
	frame.qualname = code->qualname;
	frame.is_entry = !!(wire.line & WIRE_PYTHON_ENTRY);
	return namer_python_frame(translator->namer, &frame, translator->directory);
}

static bool define_python_stack(struct translator *translator,
				const struct wire_python_stack *stack, size_t bytes)
{
	uint32_t frames[WIRE_MAX_DEPTH];
	size_t own;

	if (bytes < sizeof(*stack) || stack->depth > WIRE_MAX_DEPTH ||
	    bytes - sizeof(*stack) < stack->depth * sizeof(stack->frames[0]))
		return false;
	own = take_outer_frames(translator, &translator->last_python, stack->frames, stack->depth,
				frames);
	for (size_t i = 0; i < own; i++)
		frames[i] = python_frame(translator, stack->frames[i]);
	translator->last_python.trace = journal_trace(translator->journal, frames, stack->depth);
	return slots_set(&translator->python_traces, WIRE_STACK_SLOTS, stack->id,
			 translator->last_python.trace);
}

static bool define_python(struct translator *translator, const struct wire_python_status *status,
			  size_t bytes)
{
	struct journal *journal = translator->journal;
	struct record record = { RECORD_PROCESS, translator->process };
	char version[32] = "of an unknown kind";

	if (bytes < sizeof(*status))
		return false;
	if (status->major)
		snprintf(version, sizeof(version), "%u.%u.%u%s", status->major, status->minor,
			 status->micro, status->free_threaded ? "t" : "");
	record.process = model_process(journal->model, translator->process)->info;
	record.process.python_support = status->supported ? PYTHON_SUPPORTED : PYTHON_UNSUPPORTED;
	record.process.python_version = journal_string(journal, version);
	journal_put(journal, &record);
	return true;
}

static bool define_origin(struct translator *translator, const struct wire_origin *origin,
			  size_t bytes)
{
	struct stack stack = { 0 };

	if (bytes < sizeof(*origin))
		return false;
	stack.python =
		slots_get(&translator->python_traces, WIRE_STACK_SLOTS, origin->python_stack);
	stack.origin = slots_get(&translator->origins, WIRE_ORIGIN_SLOTS, origin->parent);
	return slots_set(&translator->origins, WIRE_ORIGIN_SLOTS, origin->id,
			 journal_stack(translator->journal, stack));
}

bool translator_define(struct translator *translator, const void *record, size_t bytes)
{
	switch (*(const uint8_t *)record) {
	case WIRE_MODULE:
		return define_module(translator, record, bytes);
	case WIRE_NATIVE_STACK:
		return define_native_stack(translator, record, bytes);
	case WIRE_PYTHON_CODE:
		return define_code(translator, record, bytes);
	case WIRE_PYTHON_STACK:
		return define_python_stack(translator, record, bytes);
	case WIRE_PYTHON_STATUS:
		return define_python(translator, record, bytes);
	case WIRE_ORIGIN:
		return define_origin(translator, record, bytes);
	default:
		return false;
	}
}

/* The hook stood in for the function that failed, and leaves its own frames out. */
static uint32_t add_driver_call(struct journal *journal, uint32_t native,
				const struct wire_event *failure)
{
	const struct vendor_info *vendor = vendor_of_memory(failure->device, failure->module);
	struct trace callers = defs_trace(&journal->model->defs, native);
	struct frame call = { FRAME_NATIVE };
	uint32_t frames[1 + WIRE_MAX_DEPTH];

	if (!callers.depth || callers.depth > WIRE_MAX_DEPTH)
		return native;
	memcpy(frames + 1, callers.frames, callers.depth * sizeof(frames[0]));
	call.module = journal_string(journal, vendor->driver_library);
	call.function =
		journal_string(journal, vendor_call(vendor, failure->space, failure->flags));
	frames[0] = journal_frame(journal, &call, 0, NULL);
	return journal_trace(journal, frames, 1 + callers.depth);
}

static bool allocates(const struct wire_event *event)
{
	return event->type == WIRE_BLOCK_ALLOC || event->type == WIRE_DRIVER_ALLOC ||
	       event->type == WIRE_CUSTOM_ALLOC || event->type == WIRE_HOST_REGISTER ||
	       event->type == WIRE_DRIVER_FAILURE || event->type == WIRE_REFUSAL ||
	       event->type == WIRE_HEAP_CALL;
}

static inline struct stack stack_of(const struct translator *translator,
				    const struct wire_event *event)
{
	bool has_labels = translator->labels.threads.count && allocates(event);

	return (struct stack){
		.python = slots_get(&translator->python_traces, WIRE_STACK_SLOTS,
				    event->python_stack),
		.native = slots_get(&translator->native_traces, WIRE_STACK_SLOTS,
				    event->native_stack),
		.origin = slots_get(&translator->origins, WIRE_ORIGIN_SLOTS, event->origin),
		.labels = has_labels ? labels_of(&translator->labels, event->tid) : 0,
	};
}

__attribute__((noinline)) static uint32_t other_stack(struct translator *translator,
						      const struct wire_event *event)
{
	struct stack stack = stack_of(translator, event);

	if (event->type >= WIRE_FIRST_WITH_TEXT && !operators_handle(event->type)) {
		uint32_t text = journal_bytes(translator->journal, translator->caption,
					      translator->caption_len);

		if (event->type != WIRE_CUSTOM_ALLOC)
			return text;
		stack.labels = labels_join(translator->journal, text, stack.labels);
	}
	if (event->type == WIRE_DRIVER_FAILURE && device_is_valid(event->device))
		stack.native = add_driver_call(translator->journal, stack.native, event);
	return journal_stack(translator->journal, stack);
}

uint32_t translator_stack(struct translator *translator, const struct wire_event *event)
{
	return event->type == WIRE_BLOCK_ALLOC
		       ? journal_stack(translator->journal, stack_of(translator, event))
		       : other_stack(translator, event);
}

void translator_keep(const struct translator *translator, struct reach *reach)
{
	labels_keep(&translator->labels, reach);
	reach_add(reach, DEF_TRACE, translator->last_native.trace);
	reach_add(reach, DEF_TRACE, translator->last_python.trace);
	vec_each(code, &translator->codes) {
		reach_add(reach, DEF_STRING, code->file);
		reach_add(reach, DEF_STRING, code->function);
		reach_add(reach, DEF_STRING, code->qualname);
	}
	vec_each(slot, &translator->native_traces.all)
		reach_add(reach, DEF_TRACE, slot->meaning);
	vec_each(slot, &translator->python_traces.all)
		reach_add(reach, DEF_TRACE, slot->meaning);
	vec_each(slot, &translator->origins.all)
		reach_add(reach, DEF_STACK, slot->meaning);
}
