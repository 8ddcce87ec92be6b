/*
 * What a command is asked about: a SOURCE, which is a running job or a recording, at a WHEN. Each
 * function that fails has complained.
 */
#ifndef MEMTOP_CLI_SUBJECT_H
#define MEMTOP_CLI_SUBJECT_H

#include "analysis/digest.h"
#include "store/seeker.h"

struct subject {
	const struct model *model; /* the whole run, as far as it has got */
	const char *shortfall;	   /* sentences on what is missing, or NULL */
	const char *source;
	bool is_live, is_file;
	bool is_remote; /* the paths and pids in its model are of another machine */

	/* Set by subjects_open() and subjects_look_at(), for one node of several. */
	char *node;	    /* its name, which no other has */
	uint64_t offset_ns; /* how long after the first node it started */
	char *refusal;	    /* why it lacks the instant, or NULL */

	/* Set by subject_look_at(), and good until the next. */
	struct when when; /* resolved */
	struct moment moment;
	const struct model *then; /* whose ids the moment has: `model`, or one of that instant */

	struct stream *stream;
	struct seeker *seeker; /* a running job's is opened when first needed */
	struct model *past;
	struct link *link;    /* a remote one's */
	bool is_at_own_peaks; /* plain `peak` was asked for */
};

bool subject_open(struct subject *subject, const char *source);

/* The same for a source that is known to be of this machine, to be a file, or to be a socket. */
bool subject_open_here(struct subject *subject, const char *source);
bool subject_open_file(struct subject *subject, const char *path);
bool subject_open_job(struct subject *subject, const char *socket_path);

void subject_close(struct subject *subject); /* also after a failure */

/* NULL is the default: now for a running job, else the last OOM that no retry cured or the peak. */
bool subject_look_at(struct subject *subject, const struct when *when);

/* The same without a complaint: NULL, or a sentence to be freed. */
char *subject_try(struct subject *subject, const struct when *when);

/*
 * Its recording, which stays the subject's. A running job's reaches the model's time if it can, and
 * one on another machine is copied here first. NULL if a running job has none, in silence, or
 * after a complaint if the copying failed.
 */
struct seeker *subject_seeker(struct subject *subject);

/* Of the instant that it is at. */
void subject_digest(const struct subject *subject, struct digest *digest);

/* A remote one's parts. The first takes over the link, and the second sets `past`. */
bool subject_open_linked(struct subject *subject, const char *source, struct link *link);
char *subject_seek_linked(struct subject *subject, uint64_t time_ns, struct when goal,
			  bool *is_approximate);
struct seeker *subject_fetch_linked(struct subject *subject);

/* For a file that did not open, whose name may be a job's. Frees why, and returns false. */
bool subject_complain_of_file(const char *path, char *why);

#endif
