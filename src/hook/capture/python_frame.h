/* One of the calling thread's own Python frames. They cannot change while that thread is here. */
#ifndef MEMTOP_HOOK_CAPTURE_PYTHON_FRAME_H
#define MEMTOP_HOOK_CAPTURE_PYTHON_FRAME_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "hook/capture/python_layout.h"

#define PYTHON_OWNED_BY_GENERATOR 1
#define PYTHON_OWNED_BY_C 3 /* and above */
#define PYTHON_REFERENCE_TAGS ((uintptr_t)3)
#define PYTHON_TLBC_ENTRIES 8

/* From 3.12 each native interpreter frame puts one of these under the frames that it runs. */
static inline bool python_frame_is_shim(const struct python_layout *layout, uintptr_t frame)
{
	return layout->minor >= 12 && python_byte(frame, layout->frame_owner) >= PYTHON_OWNED_BY_C;
}

/* Before 3.12, whether a native interpreter frame began with this one. */
static inline bool python_frame_is_entry(const struct python_layout *layout, uintptr_t frame)
{
	return layout->minor < 11 ||
	       (layout->minor == 11 && python_byte(frame, layout->frame_is_entry));
}

static inline uintptr_t python_frame_code(const struct python_layout *layout, uintptr_t frame)
{
	return python_word(frame, layout->frame_code) & ~PYTHON_REFERENCE_TAGS;
}

/* Free-threaded builds give threads their own copies, listed in an array that others replace. */
static inline uintptr_t python_frame_bytecode(const struct python_layout *layout, uintptr_t frame,
					      uintptr_t code)
{
	int32_t index = layout->free_threaded ? python_int(frame, layout->frame_tlbc_index) : 0;
	_Atomic uintptr_t *list = (_Atomic uintptr_t *)(code + layout->code_tlbc);
	uintptr_t array, copy;

	if (!index)
		return code + layout->code_size;
	/*
	 * Acquires pair with CPython's release of a larger array, after which it may free the old.
	 * The size doubles each time, so this ends.
	 */
	do {
		array = atomic_load_explicit(list, memory_order_acquire);
		copy = atomic_load_explicit((_Atomic uintptr_t *)(array + PYTHON_TLBC_ENTRIES) +
						    index,
					    memory_order_acquire);
	} while (array != atomic_load_explicit(list, memory_order_relaxed));
	return copy;
}

/* Of the running instruction, in bytes; negative before the first. */
static inline int64_t python_frame_offset(const struct python_layout *layout, uintptr_t frame,
					  uintptr_t code)
{
	if (layout->minor < 11)
		return (int64_t)python_int(frame, layout->frame_position) *
		       (layout->minor == 10 ? 2 : 1);
	return (int64_t)(python_word(frame, layout->frame_position) -
			 python_frame_bytecode(layout, frame, code));
}

/* Whether traceback shows it: not a shim, a trampoline, or a frame that is still being set up. */
static inline bool python_frame_is_shown(const struct python_layout *layout, uintptr_t frame)
{
	uintptr_t code;

	if (layout->minor < 11)
		return true;
	if (python_frame_is_shim(layout, frame))
		return false;
	code = python_frame_code(layout, frame);
	return python_byte(frame, layout->frame_owner) == PYTHON_OWNED_BY_GENERATOR ||
	       python_frame_offset(layout, frame, code) >=
		       2 * (int64_t)python_int(code, layout->code_first_traceable);
}

#endif
