/* The process's Python interpreter, if it has one. Any thread, no lock. */
#ifndef MEMTOP_HOOK_CAPTURE_INTERPRETER_H
#define MEMTOP_HOOK_CAPTURE_INTERPRETER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "hook/capture/image.h"
#include "hook/capture/python_layout.h"
#include "ipc/wire.h"

#define INTERPRETER_FOR_GOOD UINT64_MAX /* as a generation */

struct interpreter {
	struct wire_python_status status;
	const struct python_layout *layout; /* NULL if unsupported */
	uintptr_t (*this_thread)(void);
	int (*is_finalizing)(void);
	uintptr_t code_type;
	_Atomic uint64_t seen; /* the last generation in which it is known to be loaded */
};

/* Looks for an interpreter in a module that is on the caller's stack. The first one found stays. */
void interpreter_notice(const struct image *image, uint64_t generation);

extern struct interpreter *_Atomic interpreter_found __attribute__((visibility("hidden")));

/* NULL if none has been found. It may have been unloaded since: see interpreter_is_loaded(). */
static inline const struct interpreter *interpreter_get(void)
{
	/* Acquire pairs with the exchange in interpreter_notice(). */
	return atomic_load_explicit(&interpreter_found, memory_order_acquire);
}

/* seen is relaxed throughout: it publishes nothing, and an old value only costs a look. */
static inline bool interpreter_is_loaded(const struct interpreter *interpreter, uint64_t generation)
{
	return atomic_load_explicit(&interpreter->seen, memory_order_relaxed) >= generation;
}

/* Whether it was loaded with the program, and so is there for good. */
static inline bool interpreter_is_permanent(const struct interpreter *interpreter)
{
	return interpreter_is_loaded(interpreter, INTERPRETER_FOR_GOOD);
}

/* Finds an interpreter that was loaded with the program, whether or not it is on the stack. */
void interpreter_find_linked(uint64_t generation);

#endif
