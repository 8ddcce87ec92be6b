/* Stream capture, and the memory that graphs allocate. Both calls need the driver's lock. */
#ifndef SIMGPU_GRAPHS_H
#define SIMGPU_GRAPHS_H

#include <stdbool.h>

#include "../include/driver.h"

/* If the stream is being captured, adds work that allocates so much to its graph. */
bool graph_capture(const struct cu_stream *stream, uint64_t bytes);

/* If the code is a graph, reserves what it needs. Returns a driver error. */
int graph_run(const void *code, unsigned card);

#endif
