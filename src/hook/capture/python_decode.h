/* Names and line numbers out of Python's immutable objects, with no call into the interpreter. */
#ifndef MEMTOP_HOOK_CAPTURE_PYTHON_DECODE_H
#define MEMTOP_HOOK_CAPTURE_PYTHON_DECODE_H

#include <stddef.h>
#include <stdint.h>

#include "hook/capture/python_layout.h"

/* Writes a str as UTF-8: whole characters, WIRE_MAX_TEXT_BYTES at most. Returns the length. */
size_t python_decode_text(const struct python_layout *layout, uintptr_t str, char *text);

/* The line of the instruction that many bytes into a code object's bytecode, or 0. */
uint32_t python_decode_line(const struct python_layout *layout, uintptr_t code, int64_t offset);

#endif
