/* A file or a socket as the source of a stream. Failures leave a sentence in *why, to be freed. */
#ifndef MEMTOP_STORE_SOURCE_H
#define MEMTOP_STORE_SOURCE_H

#include "ipc/socket.h"
#include "store/stream.h"

/* The last state of a recording. NULL on failure. */
struct stream *source_read_recording(const char *path, char **why);

/* Connects to a job's collector and says hello. Returns a non-blocking descriptor, or -1. */
int source_connect(const char *socket_path, enum role role, char **why);

/* Reads until the collector hangs up, waiting up to patience_ms at a time. 0 or -errno. */
int source_read_answer(int fd, struct buf *answer, int patience_ms);

/* A running job as it is now. NULL on failure. */
struct stream *source_glance(const char *socket_path, char **why);

/* Asks the collector, which alone knows the job's pids to be good, to signal the job. */
bool source_ask_to_signal(int fd, int signal_number);

enum pump_result {
	PUMP_OPEN,
	PUMP_CLOSED
};

/* Feeds what has arrived on a viewer's socket, but not so much that keys would have to wait. */
enum pump_result source_pump(int fd, struct stream *stream);

#endif
