/* One connection to a relay, from its start to the sentence on why it broke. It never blocks long.
 */
#ifndef MEMTOP_NODES_LINK_H
#define MEMTOP_NODES_LINK_H

#include <sys/types.h>

#include "nodes/address.h"
#include "nodes/messages.h"

#define LINK_PATIENCE_NS (30 * SECOND) /* for a greeting, when nobody is being prompted */

struct link {
	struct address address;
	pid_t pid;
	int fd, stderr_fd; /* each is -1 once it has ended */
	struct inbox inbox;
	struct buf opening;	  /* sent once the relay has greeted */
	struct buf complaints;	  /* the newest of what ssh and the relay wrote to stderr */
	size_t complaints_before; /* how much of that came before the greeting */
	bool is_greeted;
	bool is_watched; /* for its owner to set */
	uint64_t started_ns, heard_ns;

	/* Once it has ended. */
	char *why;
	int status;	 /* of ssh or the relay */
	bool needs_user; /* trying again is of no use unless somebody answers or mends something */
	bool wants_answer; /* ssh might get in if it could prompt */
};

/* Never NULL, but it may have ended already. */
struct link *link_start(const struct address *address, struct opening *opening, bool may_prompt);
void link_close(struct link *link); /* accepts NULL */

/* Takes in what has arrived, and outdates the parcels taken before. */
void link_read(struct link *link);

/* Waits up to that long for something to arrive, and reads it. */
void link_wait(struct link *link, int patience_ms);

bool link_take(struct link *link, struct parcel *parcel);

/* A failure ends the link. */
void link_send(struct link *link, enum parcel_kind kind, const struct buf *content);

/* Ends it for a reason of the caller's. Takes over why. */
void link_give_up(struct link *link, char *why);

#endif
