/* What a launch adds to its command's environment. */
#ifndef MEMTOP_CLI_ENVIRONMENT_H
#define MEMTOP_CLI_ENVIRONMENT_H

#include "cli/claim.h"

/*
 * Each is NAME=VALUE, or a NAME to unset, up to a NULL. directory is that of the sockets. Returns
 * NULL after a complaint.
 */
char **environment_new(const struct claim *claim, const char *directory, bool has_screen);
void environment_free(char **variables); /* accepts NULL */

#endif
