/* The commands, and how they complain. Only this layer prints or chooses an exit status. */
#ifndef MEMTOP_CLI_CLI_H
#define MEMTOP_CLI_CLI_H

#include <getopt.h>

#include "util/buf.h"

#define EXIT_USAGE 2
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define GO_ON (-1) /* in place of an exit status */

/* argv[0] is the command's name. Each returns the exit status. */
int command_watch(int argc, char **argv);
int command_run(int argc, char **argv);
int command_attach(int argc, char **argv);
int command_replay(int argc, char **argv);
int command_ls(int argc, char **argv);
int command_report(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_check(int argc, char **argv);
int command_export(int argc, char **argv);
int command_ctl(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_demo(int argc, char **argv);

/* One line on stderr, in which nothing can act on the terminal. Returns status. */
int complain(int status, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same, for a sentence that a lower layer made. Frees it. */
int complain_with(int status, char *why);

/* For what getopt_long() returned as '?' or ':'. */
int complain_of_option(int returned, char **argv);

/* Writes to stdout, and frees the text. Returns the exit status. */
int print_output(struct buf *text);

int print_help(void);

#endif
