/*
 * What a launcher and the collector say to each other. The launcher sends news. It receives text
 * for the user's stderr, and once it may return, a zero byte and the end of the stream.
 */
#ifndef MEMTOP_COLLECTOR_LAUNCH_LINK_H
#define MEMTOP_COLLECTOR_LAUNCH_LINK_H

#include <limits.h>

#include "collector/coverage.h"

#define FIRST_LAUNCH 1

enum launch_flag {
	LAUNCH_TELLS_OOMS = 1,
	LAUNCH_TELLS_RECOVERED = 2,
	LAUNCH_TELLS_SUMMARY = 4,
	LAUNCH_ENDS_ALL = 8, /* it is a container's first process, and takes the rest with it */
};

struct launch_news {
	enum {
		LAUNCH_STARTED = 1,
		LAUNCH_EXITED
	} kind;
	int32_t value;	/* the pid, or the wait status */
	uint32_t flags; /* enum launch_flag */
};

/* What the first launch decides for all. */
struct job_terms {
	struct coverage coverage;
	int64_t keep_bytes; /* 0 with -o, and when nothing is recorded */
	uint32_t starts_paused, serves_metrics;
};

/*
 * Comes before any text, in answer to a ROLE_LAUNCHER hello. That hello's command is the job's
 * name, and its directory is the log that the launcher would write, or empty.
 */
struct welcome {
	uint32_t bytes;	 /* of this structure, which other versions may lay out otherwise */
	uint32_t launch; /* 0 if the job has another name, or was given none */
	struct job_terms terms;
	char socket_path[SOCKET_PATH_BYTES];
	char recording_path[PATH_MAX], log_path[PATH_MAX]; /* empty for none */
};

#endif
