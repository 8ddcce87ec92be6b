/* Stands in for the collector in the unit tests, and compares stacks with libgcc's unwinder. */
#ifndef MEMTOP_TESTS_CAPTURE_SINK_H
#define MEMTOP_TESTS_CAPTURE_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "hook/capture/capture.h"
#include "ipc/wire.h"

#define SAMPLE_MAX_FRAMES 8192

/* A stack as the collector would know it: each frame with the module that covered it then. */
struct sink_stack {
	size_t depth;
	struct sink_frame {
		uint64_t addr;
		const struct wire_module *module;
	} frames[];
};

struct sink {
	struct capture *capture;
	unsigned depth;
	unsigned offered;    /* records, dropped or not */
	unsigned drop_first; /* the records that are dropped, counted as offered is */
	unsigned drop_count;
	unsigned statuses;
	struct wire_python_status status;
};

extern struct sink sink;

/* Forgets everything and makes a new capture. No other thread may be using the old one. */
void sink_reset(unsigned depth, bool forked);

/* NULL unless the id was defined, after the modules of all its frames. */
const struct sink_stack *sink_stack(uint32_t id);

struct sample {
	uint32_t id;
	enum capture_way way;
	const struct sink_stack *stack;
	size_t depth; /* of what libgcc found */
	uint64_t expected[SAMPLE_MAX_FRAMES];
};

/* Both fill a struct sample. The second leaves libgcc out, for stacks that it would crash on. */
void sample_take(void *arg);
void sample_take_alone(void *arg);

/* Whether it is libgcc's stack, cut to the sink's depth. Prints the first difference. */
bool sample_agrees(const struct sample *sample);

#endif
