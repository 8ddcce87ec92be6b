/* The process that belongs to a job: it takes in the hooks' rings, and serves viewers. */
#ifndef MEMTOP_COLLECTOR_COLLECTOR_H
#define MEMTOP_COLLECTOR_COLLECTOR_H

#include <sys/types.h>

#include "collector/launch_link.h"

/* Any string but the first two may be NULL. The descriptors become the collector's. */
struct collector_config {
	const char *name, *socket_path;
	const char *label, *notice;
	const char *log_path;
	const char *recording_path; /* what recording_fd is */
	char *const *command;
	struct job_terms terms;
	int listener, link;
	int recording_fd, metrics_fd; /* either may be -1 */
	pid_t launcher;		      /* who is at the other end of link */
	uint64_t started_ns;	      /* on the monotonic clock, before the command was */
	bool is_joinable;	      /* the name was the user's choice */
};

/* Returns when the job's last process has ended, and every viewer has heard of it. */
void collector_run(const struct collector_config *config);

#endif
