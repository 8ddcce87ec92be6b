/* The process that belongs to a job: it takes in the hooks' rings, and serves viewers. */
#ifndef MEMTOP_COLLECTOR_COLLECTOR_H
#define MEMTOP_COLLECTOR_COLLECTOR_H

#include "collector/coverage.h"

/*
 * What the launcher tells the collector over their link. The other way comes text for the user's
 * stderr, and then the end of the stream, once the launcher may return.
 */
struct launch_news {
	enum {
		LAUNCH_STARTED = 1,
		LAUNCH_EXITED
	} kind;
	int32_t value; /* the pid, or the wait status */
};

/* Any string but the first two may be NULL. The descriptors become the collector's. */
struct collector_config {
	const char *name, *socket_path;
	const char *label, *notice;
	const char *log_path;
	const char *recording_path; /* what recording_fd is */
	const char *keep_path;	    /* without one, where the last state goes if the job fails */
	int64_t keep_bytes;
	char *const *command;
	const struct coverage *coverage;
	int listener, link, recording_fd; /* the last may be -1 */
	uint64_t started_ns;		  /* on the monotonic clock, before the command was */
	bool starts_paused;
	bool tells_ooms, tells_recovered, tells_summary;
};

/* Returns when the job's last process has ended. */
void collector_run(const struct collector_config *config);

#endif
