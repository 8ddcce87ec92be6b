/* Contexts and their streams. Both calls need the driver's lock, and return a driver error. */
#ifndef SIMGPU_CONTEXTS_H
#define SIMGPU_CONTEXTS_H

#include <stdbool.h>

#include "../include/driver.h"

struct cu_context {
	unsigned card;
	unsigned references; /* of a primary context */
	bool is_active;
	uint64_t cost_bytes;
};

struct cu_stream {
	struct cu_context *context;
	struct cu_graph *capture;
};

#define LAST_DEFAULT_STREAM 2 /* 1 is the legacy one, and 2 the thread's own */

int context_current(struct cu_context **context);

/* The default streams are the current context's. */
int stream_context(const struct cu_stream *stream, struct cu_context **context);

#endif
