#include "collector/translator.h"

#include <stdio.h>

#include "model/names.h"

/* The hook counts up, and skips only ids whose definitions it had to drop. */
#define MAX_ID_JUMP (1u << 20)

void translator_free(struct translator *translator)
{
	free(translator->directory);
	vec_free(&translator->modules);
	vec_free(&translator->codes);
	vec_free(&translator->native_traces.ids);
	vec_free(&translator->python_traces.ids);
	vec_free(&translator->origins.ids);
}

static bool is_plausible(uint32_t id, size_t count)
{
	return id && id <= WIRE_MAX_ID && id <= count + MAX_ID_JUMP;
}

static bool map_set(struct id_map *map, uint32_t from, uint32_t to)
{
	if (!is_plausible(from, map->ids.count))
		return false;
	vec_resize(&map->ids, MAX(map->ids.count, from + 1));
	map->ids.items[from] = to;
	return true;
}

static uint32_t map_get(const struct id_map *map, uint32_t from)
{
	return from < map->ids.count ? map->ids.items[from] : 0;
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

	if (bytes < sizeof(*stack) || stack->depth > WIRE_MAX_DEPTH ||
	    bytes - sizeof(*stack) < stack->depth * sizeof(stack->addrs[0]))
		return false;
	for (size_t i = 0; i < stack->depth; i++)
		frames[i] = native_frame(translator, stack->addrs[i]);
	return map_set(&translator->native_traces, stack->id,
		       journal_trace(translator->journal, frames, stack->depth));
}

static bool define_code(struct translator *translator, const struct wire_python_code *code,
			size_t bytes)
{
	struct journal *journal = translator->journal;
	struct python_code *known;

	if (bytes < sizeof(*code) || !is_plausible(code->id, translator->codes.count) ||
	    bytes - sizeof(*code) <
		    (size_t)code->file_bytes + code->name_bytes + code->qualname_bytes)
		return false;
	vec_resize(&translator->codes, MAX(translator->codes.count, code->id + 1));
	known = &translator->codes.items[code->id];
	known->file = journal_bytes(journal, code->text, code->file_bytes);
	known->function = journal_bytes(journal, code->text + code->file_bytes, code->name_bytes);
	known->qualname = journal_bytes(journal, code->text + code->file_bytes + code->name_bytes,
					code->qualname_bytes);
	return true;
}

static uint32_t python_frame(struct translator *translator, struct wire_python_frame wire)
{
	struct frame frame = { FRAME_PYTHON, .line = wire.line & ~WIRE_PYTHON_ENTRY };

	if (wire.code == WIRE_GAP || wire.code >= translator->codes.count)
		return 0;
	frame.file = translator->codes.items[wire.code].file;
	frame.function = translator->codes.items[wire.code].function;
	frame.qualname = translator->codes.items[wire.code].qualname;
	frame.is_entry = !!(wire.line & WIRE_PYTHON_ENTRY);
	return namer_python_frame(translator->namer, &frame, translator->directory);
}

static bool define_python_stack(struct translator *translator,
				const struct wire_python_stack *stack, size_t bytes)
{
	uint32_t frames[WIRE_MAX_DEPTH];

	if (bytes < sizeof(*stack) || stack->depth > WIRE_MAX_DEPTH ||
	    bytes - sizeof(*stack) < stack->depth * sizeof(stack->frames[0]))
		return false;
	for (size_t i = 0; i < stack->depth; i++)
		frames[i] = python_frame(translator, stack->frames[i]);
	return map_set(&translator->python_traces, stack->id,
		       journal_trace(translator->journal, frames, stack->depth));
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
	stack.python = map_get(&translator->python_traces, origin->python_stack);
	stack.origin = map_get(&translator->origins, origin->parent);
	return map_set(&translator->origins, origin->id, journal_stack(translator->journal, stack));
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
	const struct vendor_info *vendor = vendor_info(failure->device);
	struct trace callers = defs_trace(&journal->model->defs, native);
	struct frame call = { FRAME_NATIVE };
	uint32_t frames[1 + WIRE_MAX_DEPTH];

	if (!callers.depth || callers.depth > WIRE_MAX_DEPTH)
		return native;
	memcpy(frames + 1, callers.frames, callers.depth * sizeof(frames[0]));
	call.module = journal_string(journal, vendor->driver_library);
	call.function = journal_string(journal, failure->flags & ALLOC_HANDLE ? vendor->handle_call
									      : vendor->alloc_call);
	frames[0] = journal_frame(journal, &call, 0, NULL);
	return journal_trace(journal, frames, 1 + callers.depth);
}

uint32_t translator_stack(struct translator *translator, const struct wire_event *event)
{
	struct stack stack = {
		.python = map_get(&translator->python_traces, event->python_stack),
		.native = map_get(&translator->native_traces, event->native_stack),
		.origin = map_get(&translator->origins, event->origin),
	};

	if (event->type == WIRE_DRIVER_FAILURE && device_is_valid(event->device))
		stack.native = add_driver_call(translator->journal, stack.native, event);
	return journal_stack(translator->journal, stack);
}
