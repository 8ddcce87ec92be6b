/* HOST:JOB, in which HOST is whatever the user's ssh takes. */
#ifndef MEMTOP_NODES_ADDRESS_H
#define MEMTOP_NODES_ADDRESS_H

#include <stdbool.h>

struct address {
	char host[256];	 /* "user@host" too; empty for this machine */
	const char *job; /* the rest of the source. On a host, "" is the only job there */
};

/* By its form alone. Without a host, the job is the whole source. */
struct address address_of(const char *source);

/* NULL if the host may be given to ssh, or a sentence on why not. */
const char *address_objection(const struct address *address);

/* The host without its user. */
const char *address_machine(const struct address *address);

#endif
