/* The options of every command that starts a job. */
#ifndef MEMTOP_CLI_JOB_OPTIONS_H
#define MEMTOP_CLI_JOB_OPTIONS_H

#include <stdbool.h>

#include "cli/metrics_port.h"
#include "collector/launch_link.h"
#include "util/buf.h"

/* A string that was not given is NULL. */
struct job_options {
	const char *output, *directory, *name, *socket_path;
	const char *label; /* not the user's to set */
	struct job_terms terms;
	struct metrics_address metrics;
	bool quiet;
	bool shows_recovered; /* every driver failure raises the panel */
	bool lists;	      /* --list, which only the demo takes */
	char **command;	      /* what follows the options; may be empty */
};

/* Returns GO_ON or the exit status. */
int job_options_parse(struct job_options *options, int argc, char **argv);
void job_options_put_help(struct buf *out);

/* For attach and replay, which take --oom alone. Returns GO_ON or the exit status. */
int parse_oom_option(const char *value, bool *shows_recovered);

#endif
