/* What one capture has told the collector, and under which ids. */
#ifndef MEMTOP_HOOK_CAPTURE_DEFINITIONS_H
#define MEMTOP_HOOK_CAPTURE_DEFINITIONS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hook/capture/capture.h"
#include "hook/capture/table.h"

#define STACK_BITS 15 /* 131,072 stacks in 2 MiB */
#define CODE_BITS 13
#define MODULE_BITS 10

/* An entry goes into a table only after its definition has been delivered. */
struct capture {
	capture_send_fn *send;
	unsigned depth;
	bool forked;
	atomic_bool python_status_sent;

	_Atomic uint32_t last_native_stack;
	_Atomic uint32_t last_python_stack;
	_Atomic uint32_t last_python_code;

	struct table_set modules[1 << MODULE_BITS];
	struct table_set python_codes[1 << CODE_BITS];
	struct table_set native_stacks[1 << STACK_BITS];
	struct table_set python_stacks[1 << STACK_BITS];
};

/* Sends a record with the id after *last in its field id. Returns that, or 0 if it was not sent. */
uint32_t definitions_send(struct capture *capture, _Atomic uint32_t *last, const void *record,
			  size_t bytes, uint32_t *id);

#endif
