/* Reaching other machines, for commands that wait for the answer. */
#ifndef MEMTOP_CLI_REMOTE_H
#define MEMTOP_CLI_REMOTE_H

#include "nodes/link.h"

/* As address_of(), but a file or a job of this machine may have a colon in its name too. */
struct address remote_address(const char *source);

struct call {
	struct address address;
	struct opening *opening;
	struct link *link; /* the result, which has greeted or ended */
};

/*
 * Dials all at once, and then one by one those whose ssh has something to ask. With is_hasty, slow
 * hosts are left dialling once another has answered.
 */
void remote_dial(struct call *calls, size_t count, bool is_hasty);

/* The same for one. */
struct link *remote_call(struct address address, enum errand errand);

/* Skips other parcels. False once the link has ended. */
bool remote_await(struct link *link, enum parcel_kind kind, struct parcel *parcel);

/* Writes the node's recording to fd. NULL, or a sentence to be freed. */
char *remote_fetch(struct link *link, int fd);

/*
 * Runs a command there, with the job and up to OPENING_WORDS further words, which end with NULL.
 * Appends its output, passes on its complaints, and returns its exit status.
 */
int remote_run(struct address address, enum errand errand, const char *const *words,
	       struct buf *output);

/* The same, and prints the output. */
int remote_print(struct address address, enum errand errand, const char *const *words);

/* `memtop doctor HOST:JOB`, or with no JOB, of that machine. */
int remote_doctor(const char *source, bool as_json, bool may_open_device);

/* "HOST: why". Returns false. */
bool remote_complain(const struct address *address, const char *why);

#endif
