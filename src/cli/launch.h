/* Starts a job and its collector, with the screen or without. */
#ifndef MEMTOP_CLI_LAUNCH_H
#define MEMTOP_CLI_LAUNCH_H

#include "cli/job_options.h"

/* Shows the screen if wants_screen and there is a terminal. Returns the exit status. */
int launch(const struct job_options *options, bool wants_screen);

#endif
