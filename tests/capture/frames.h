/* Functions that call back from one kind of frame each. */
#ifndef MEMTOP_TESTS_CAPTURE_FRAMES_H
#define MEMTOP_TESTS_CAPTURE_FRAMES_H

#include <stddef.h>
#include <stdint.h>

typedef void callback_fn(void *arg);

void frames_recurse(void *arg, callback_fn *callback, unsigned depth);
void frames_alloca(void *arg, callback_fn *callback, size_t bytes);
void frames_realigned(void *arg, callback_fn *callback, size_t bytes);

/* A stack of its own for each value of the low bits of path. */
void frames_branch(void *arg, callback_fn *callback, unsigned path, unsigned bits);

/* The CFA is in a register that rules do not follow, or is a DWARF expression. */
void frames_other_register(void *arg, callback_fn *callback);
void frames_expression(void *arg, callback_fn *callback);

void frames_without_eh_frame(void *arg, callback_fn *callback);
extern const char frames_without_eh_frame_end[];

/* Claims that its caller's fp and return address are at fp. */
void frames_corrupt(void *arg, callback_fn *callback, uintptr_t fp);

#endif
