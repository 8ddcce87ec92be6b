/* Gets a launch its socket: that of a new job, or of the running one that has its name. */
#ifndef MEMTOP_CLI_CLAIM_H
#define MEMTOP_CLI_CLAIM_H

#include "cli/job_options.h"
#include "collector/launch_link.h"

struct claim {
	char *socket_path; /* the owner's to free */
	int listener;	   /* of a new job, or -1 */
	int link;	   /* to the job that was joined, or -1 */
	bool is_joinable;
	struct welcome welcome; /* that job's; of a new one, the terms and the launch's number */
};

/* log_path is where this launch would put its output, or NULL. False after a complaint. */
bool claim_socket(struct claim *claim, const struct job_options *options, const char *directory,
		  const char *log_path);

/* Undoes it for a new job that could not start. */
void claim_give_up(struct claim *claim);

/* Removes the socket, or the link to one, if its collector is dead. */
void claim_clear_stale(const char *directory, const char *path);

#endif
