/* Being the command's parent: starting it, passing signals on, and telling the collector its fate.
 */
#ifndef MEMTOP_CLI_SUPERVISE_H
#define MEMTOP_CLI_SUPERVISE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct supervised {
	/* Set by the caller. */
	char **command;
	char **variables; /* for the command alone, up to a NULL: NAME=VALUE, or NAME to unset */
	int link;	  /* to the collector */
	int log_fd;	  /* the command gets its own session and writes here; or -1 */
	uint32_t flags;	  /* enum launch_flag */
	const char *recording_path; /* or NULL */

	pid_t pid;
	sigset_t handled;
};

/* A container's first process is deaf to a signal that it has no handler for. This gives it one. */
void supervise_prepare(void);

/* Returns 0, or the errno of the exec that failed. The collector is told either way. */
int supervise_start(struct supervised *job);

/* Copies the collector's text to stderr until the command has ended. Returns its exit status. */
int supervise_wait(struct supervised *job);

/*
 * For a container's first process whose screen has closed: if it ended, so would the job. Passes
 * signals on to the keeper, a SIGTERM at once if was_terminated, and returns the job's exit status.
 */
int supervise_outstay(pid_t keeper, bool was_terminated);

/* Forks a process that is nobody's child, with its own session and no stdio. True in that one. */
bool fork_detached(const int *kept_fds, size_t count, const char *title, int *err);

#endif
