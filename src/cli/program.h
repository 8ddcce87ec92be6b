/* Looks at a command before anything is started for it. */
#ifndef MEMTOP_CLI_PROGRAM_H
#define MEMTOP_CLI_PROGRAM_H

#include <stdbool.h>

/*
 * Returns GO_ON, or complains and returns 126 or 127. *warning becomes NULL, or a sentence to be
 * freed on why the hook cannot get into this program.
 */
int program_check(const char *name, char **warning);

bool program_exists(const char *name);

/* Complains that exec failed with err, and returns the exit status that a shell would. */
int program_complain(const char *name, int err);

/* "infer.py" for `python -u infer.py --fast`. Points into command. */
const char *program_job_name(char *const *command);

#endif
