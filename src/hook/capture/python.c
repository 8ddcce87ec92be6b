/* Python stacks as ids. A known stack costs one pass over raw words; names wait for a new one. */
#include "hook/capture/capture.h"

#include <string.h>

#include "hook/capture/cut.h"
#include "hook/capture/definitions.h"
#include "hook/capture/hash.h"
#include "hook/capture/interpreter.h"
#include "hook/capture/python_deaths.h"
#include "hook/capture/python_decode.h"
#include "hook/capture/python_frame.h"
#include "hook/capture/scratch.h"
#include "hook/capture/unload.h"
#include "hook/capture/walk.h"
#include "ipc/wire.h"

#define MAX_FRAMES (1u << 22)

/* Marks a gathered frame's address, which is aligned. */
#define ENTRY_BIT ((uint64_t)1)

/* Wraps, so that a thread looks on its first call and every 256th. */
static __thread uint8_t calls_without_python __attribute__((tls_model("initial-exec")));

/* A thread that runs Python has the interpreter on its native stack, where a walk notices it. */
__attribute__((noinline)) static const struct interpreter *look(uint64_t generation)
{
	const struct interpreter *python;
	struct walk walk;

	interpreter_find_linked(generation);
	python = interpreter_get();
	if (!python || !interpreter_is_loaded(python, generation)) {
		walk.generation = generation;
		walk.may_fall_back = false;
		machine_save(&walk.start);
		walk_stack(&walk, NULL, NULL);
		python = interpreter_get();
	}
	return python && interpreter_is_loaded(python, generation) ? python : NULL;
}

static const struct interpreter *find_interpreter(bool insist)
{
	const struct interpreter *python = interpreter_get();
	uint64_t generation;

	if (python && interpreter_is_permanent(python))
		return python;
	if (!python && !insist && calls_without_python++)
		return NULL;
	generation = unload_generation();
	return python && interpreter_is_loaded(python, generation) ? python : look(generation);
}

/* Finalisation raises its flag and then frees other threads' states under them. */
static bool still_alive(const struct interpreter *python)
{
	/* Keeps what was read before the flag; pairs with the interpreter's lock on its threads. */
	atomic_thread_fence(memory_order_acquire);
	return !python->is_finalizing();
}

static uintptr_t innermost_frame(const struct interpreter *python)
{
	const struct python_layout *layout = python->layout;
	uintptr_t thread, frame;

	if (!layout)
		return 0;
	thread = python->this_thread();
	if (!thread || !still_alive(python))
		return 0;
	frame = python_word(thread, layout->thread_frame);
	if (frame && (layout->minor == 11 || layout->minor == 12) && still_alive(python))
		frame = python_word(frame, layout->cframe_frame);
	return still_alive(python) ? frame : 0;
}

static uint64_t hash_frames(const struct python_layout *layout, uintptr_t frame)
{
	uint64_t hash = HASH_SEED;

	for (unsigned i = 0; frame && i < MAX_FRAMES; i++) {
		if (python_frame_is_shim(layout, frame)) {
			hash = hash_word(hash, 0);
		} else {
			uintptr_t code = python_frame_code(layout, frame);
			uint32_t offset = python_frame_offset(layout, frame, code);

			hash = hash_word(hash, code | python_frame_is_entry(layout, frame));
			hash = hash_word(hash, (uint64_t)python_deaths_at(code) << 32 | offset);
		}
		frame = python_word(frame, layout->frame_previous);
	}
	return hash;
}

/*
 * Of the frames' words as they lie, so it holds only until any code object dies. Unlike the other,
 * it reads nothing but the frames. Not for a free-threaded build, whose bytecode can move.
 */
static uint64_t hash_raw_frames(const struct python_layout *layout, uintptr_t frame)
{
	uint64_t hash = hash_word(HASH_SEED, python_deaths_in_all());
	uint64_t position_mask = layout->minor < 11 ? UINT32_MAX : UINT64_MAX;
	uint64_t kind_mask = layout->minor < 11 ? 0 : UINT8_MAX;
	unsigned kind_at = layout->minor == 11 ? layout->frame_is_entry : layout->frame_owner;

	for (unsigned i = 0; frame && i < MAX_FRAMES; i++) {
		uint64_t position = python_word(frame, layout->frame_position) & position_mask;
		uint64_t kind = python_byte(frame, kind_at) & kind_mask;

		hash = hash_two(hash, position ^ kind << 56,
				python_word(frame, layout->frame_code));
		frame = python_word(frame, layout->frame_previous);
	}
	return hash;
}

/* A frame that is being taken down can outlast its code object, whose count is then 0. */
static bool has_live_code(const struct interpreter *python, uintptr_t frame)
{
	const struct python_layout *layout = python->layout;
	uintptr_t code = python_frame_code(layout, frame);

	return code && python_word(code, layout->object_type) == python->code_type &&
	       (layout->free_threaded || python_word(code, 0));
}

static void gather(const struct interpreter *python, uintptr_t frame, struct cut *cut)
{
	const struct python_layout *layout = python->layout;
	uint64_t *last = NULL;

	for (unsigned i = 0; frame && i < MAX_FRAMES; i++) {
		bool shim = python_frame_is_shim(layout, frame);

		if (!shim && has_live_code(python, frame) && python_frame_is_shown(layout, frame))
			last = cut_add(cut, frame);
		if (last && (shim || python_frame_is_entry(layout, frame)))
			*last |= ENTRY_BIT;
		frame = python_word(frame, layout->frame_previous);
	}
	if (frame)
		cut_add(cut, WIRE_GAP);
}

static uint32_t define_code(struct capture *capture, const struct interpreter *python,
			    uintptr_t code)
{
	const struct python_layout *layout = python->layout;
	uint64_t key = hash_word(hash_word(HASH_SEED, code), python_deaths_at(code));
	uint32_t id = definitions_find(&capture->python_codes, key);
	struct wire_python_code *record;
	char *end;

	if (id)
		return id;
	record = scratch_take();
	if (!record)
		return 0;
	*record = (struct wire_python_code){ .type = WIRE_PYTHON_CODE };
	end = record->text;
	record->file_bytes = python_decode_text(layout, python_word(code, layout->code_file), end);
	end += record->file_bytes;
	record->name_bytes = python_decode_text(layout, python_word(code, layout->code_name), end);
	end += record->name_bytes;
	if (layout->code_qualname)
		record->qualname_bytes =
			python_decode_text(layout, python_word(code, layout->code_qualname), end);
	end += record->qualname_bytes;
	if (still_alive(python))
		id = definitions_send(capture, &capture->python_codes, key, record,
				      end - (char *)record, &record->id);
	scratch_return(record);
	return id;
}

/* Finding a line means reading the code's table from its start, and a module's is long. */
static uint32_t find_line(struct capture *capture, const struct python_layout *layout,
			  uintptr_t code, int64_t offset)
{
	uint64_t key = hash_word(hash_word(HASH_SEED, code),
				 (uint64_t)python_deaths_at(code) << 32 | (uint32_t)offset);
	uint64_t known = table_get(capture->python_lines, LINE_BITS, key);

	if (!known) {
		known = (uint64_t)python_decode_line(layout, code, offset) + 1;
		table_put(capture->python_lines, LINE_BITS, key, known);
	}
	return known - 1;
}

/* Turns a gathered frame into a struct wire_python_frame, in place. A gap is the same in both. */
static bool decode(struct capture *capture, const struct interpreter *python, uint64_t *slot)
{
	const struct python_layout *layout = python->layout;
	uintptr_t frame = *slot & ~ENTRY_BIT;
	struct wire_python_frame decoded;
	uintptr_t code;

	if (*slot == WIRE_GAP)
		return true;
	/* Asked for each frame, because sending the last one may have taken a while. */
	if (!still_alive(python))
		return false;
	code = python_frame_code(layout, frame);
	decoded.line = find_line(capture, layout, code, python_frame_offset(layout, frame, code));
	if (*slot & ENTRY_BIT)
		decoded.line |= WIRE_PYTHON_ENTRY;
	decoded.code = define_code(capture, python, code);
	memcpy(slot, &decoded, sizeof(decoded));
	return decoded.code != 0;
}

__attribute__((noinline)) static uint32_t define_stack(struct capture *capture,
						       const struct interpreter *python,
						       uintptr_t frame, uint64_t key)
{
	struct wire_python_stack *stack = scratch_take();
	struct cut cut = { .depth = capture->depth };
	size_t decoded = 0;
	uint32_t id = 0;

	if (!stack)
		return 0;
	cut.frames = (uint64_t *)(void *)stack->frames;
	if (still_alive(python))
		gather(python, frame, &cut);
	*stack = (struct wire_python_stack){ .type = WIRE_PYTHON_STACK, .depth = cut_finish(&cut) };
	while (decoded < stack->depth && decode(capture, python, &cut.frames[decoded]))
		decoded++;
	if (decoded && decoded == stack->depth)
		id = definitions_send(capture, &capture->python_stacks, key, stack,
				      sizeof(*stack) + decoded * sizeof(stack->frames[0]),
				      &stack->id);
	scratch_return(stack);
	return id;
}

/* Relaxed: nothing depends on the status having arrived. */
static void send_status(struct capture *capture, const struct interpreter *python)
{
	atomic_bool *sent = &capture->python_status_sent;

	if (atomic_load_explicit(sent, memory_order_relaxed) ||
	    atomic_exchange_explicit(sent, true, memory_order_relaxed))
		return;
	if (!capture->send(&python->status, sizeof(python->status)))
		atomic_store_explicit(sent, false, memory_order_relaxed);
}

__attribute__((noinline)) static uint32_t
find_stack(struct capture *capture, const struct interpreter *python, uintptr_t frame)
{
	uint64_t key = hash_frames(python->layout, frame);
	uint32_t id = definitions_find(&capture->python_stacks, key);

	return id ? id : define_stack(capture, python, frame, key);
}

__attribute__((flatten)) uint32_t capture_python(struct capture *capture)
{
	const struct interpreter *python = find_interpreter(false);
	struct table_set *recent = capture->recent_python_stacks;
	struct definitions *known = &capture->python_stacks;
	uintptr_t frame;
	uint64_t key;
	uint32_t id;

	if (!python)
		return 0;
	send_status(capture, python);
	frame = innermost_frame(python);
	if (!frame)
		return 0;
	python_deaths_watch(python);
	if (python->layout->free_threaded)
		return find_stack(capture, python, frame);
	key = hash_raw_frames(python->layout, frame);
	id = definitions_id(known, table_get(recent, RECENT_BITS, key));
	if (!id && (id = find_stack(capture, python, frame)))
		table_put(recent, RECENT_BITS, key, definitions_serial(known, id));
	return id;
}

bool capture_thread_runs_python(void)
{
	const struct interpreter *python = find_interpreter(true);

	return python && innermost_frame(python);
}
