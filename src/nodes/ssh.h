/* Starts a relay: on another host through the user's own ssh, or else here. */
#ifndef MEMTOP_NODES_SSH_H
#define MEMTOP_NODES_SSH_H

#include <stdbool.h>
#include <sys/types.h>

#include "util/buf.h"

#define ENV_SSH "MEMTOP_SSH"	   /* the command, as a shell would take it */
#define ENV_REMOTE "MEMTOP_REMOTE" /* memtop's path on the hosts */

#define SSH_FAILED 255
#define SSH_NOT_FOUND 127
#define SSH_FOUND_NO_MEMTOP 97

/*
 * host is empty for this machine, and else has passed address_objection(). The relay gets fd as its
 * stdin and stdout. Only with may_prompt can ssh reach the terminal. Returns its pid, or -errno.
 */
pid_t ssh_start(const char *host, bool may_prompt, int fd, int stderr_fd);

/* What a host must be sent first: where to look for memtop. */
void ssh_put_places(struct buf *out);

#endif
