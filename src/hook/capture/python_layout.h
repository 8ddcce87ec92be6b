/* Where each supported CPython keeps what a stack walk reads. */
#ifndef MEMTOP_HOOK_CAPTURE_PYTHON_LAYOUT_H
#define MEMTOP_HOOK_CAPTURE_PYTHON_LAYOUT_H

#include <stdbool.h>
#include <stdint.h>

/* Offsets in bytes. A field that a version lacks is 0, and the version decides who reads it. */
struct python_layout {
	uint16_t minor;
	uint16_t free_threaded;

	uint16_t thread_frame; /* in 3.11 and 3.12 it leads to a _PyCFrame */
	uint16_t cframe_frame;

	uint16_t frame_previous;
	uint16_t frame_code;
	uint16_t frame_position; /* f_lasti, or from 3.11 an instruction pointer */
	uint16_t frame_owner;
	uint16_t frame_is_entry;
	uint16_t frame_tlbc_index;

	uint16_t code_file;
	uint16_t code_name;
	uint16_t code_qualname;
	uint16_t code_first_line;
	uint16_t code_lines;
	uint16_t code_first_traceable;
	uint16_t code_tlbc;
	uint16_t code_size; /* tp_basicsize; from 3.11 also where the bytecode starts */

	uint16_t object_type;
	uint16_t bytes_size;
	uint16_t bytes_data;
	uint16_t str_length;
	uint16_t str_state;
	uint16_t str_kind_bit; /* of three; then one for compact and one for ASCII */
	uint16_t str_ascii_data;
	uint16_t str_data;

	uint16_t type_name;
	uint16_t type_size;
	uint16_t type_dealloc;
};

/* For Python 3.minor; NULL if there is none. */
const struct python_layout *python_layout_for(unsigned minor, bool free_threaded);

/* Compares with the interpreter's _Py_DebugOffsets, which exists from 3.13. */
bool python_layout_agrees(const struct python_layout *layout, const uint64_t *debug_offsets);

static inline uintptr_t python_word(uintptr_t object, unsigned offset)
{
	return *(const uintptr_t *)(object + offset);
}

static inline int32_t python_int(uintptr_t object, unsigned offset)
{
	return *(const int32_t *)(object + offset);
}

static inline uint8_t python_byte(uintptr_t object, unsigned offset)
{
	return *(const uint8_t *)(object + offset);
}

#endif
