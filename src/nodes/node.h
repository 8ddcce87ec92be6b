/*
 * One node as a screen sees it: digests all the time, every event only while it is followed, and a
 * new link when the old one is lost.
 */
#ifndef MEMTOP_NODES_NODE_H
#define MEMTOP_NODES_NODE_H

#include "analysis/digest.h"
#include "nodes/link.h"

enum node_state {
	NODE_DIALLING, /* it has not been reached yet */
	NODE_UP,
	NODE_STALLED, /* the link or the collector has fallen silent */
	NODE_LOST,
};

/* An earlier instant: its model, or else why there is none. Both become the taker's. */
struct node_answer {
	bool is_there, is_approximate;
	uint64_t time_ns;
	struct model *model;
	char *why;
};

/* Others read it, and write only `name`, `log` and `answer`. */
struct node {
	const char *source;
	struct address address;
	enum errand errand;
	char *name;
	struct link *link, *spare; /* either may be NULL. The spare takes over when it delivers */
	char *why;		   /* the last link broke, or NULL */
	uint64_t linked_ns, retry_ns, backoff_ns;
	bool awaits_user; /* it is not tried again unasked */

	bool has_digest;
	struct digest digest; /* the newest, which a lost node keeps */
	uint64_t digest_ns;   /* when it came */
	int64_t event_rate;

	/* At the instant that was asked for. */
	bool is_looking, has_sight;
	struct when looked_at;
	unsigned looks_unanswered;
	struct digest sight;
	char refusal[1024];

	bool is_followed;
	unsigned follows_unanswered;
	struct stream *stream; /* has a model, or is NULL */
	struct stream *coming; /* replaces it as soon as it has one */
	uint64_t models;       /* rises when the model is replaced */
	struct buf log;	       /* output that nobody has taken yet */
	uint64_t log_offset, earliest_ns, sought_ns;
	bool is_seeking;
	struct node_answer answer;
};

void node_init(struct node *node, const char *source, struct address address, enum errand errand);
void node_free(struct node *node);

/* What a link for it must be started with. To be freed. */
struct opening *node_opening(const struct node *node);

/* Takes over a link, which may have ended or not have greeted yet. */
void node_adopt(struct node *node, struct link *link);

/* Reads what has come, and dials again when that is due. */
void node_step(struct node *node, uint64_t now_ns);
void node_retry(struct node *node);

enum node_state node_state(const struct node *node, uint64_t now_ns);

/* "running", "exited with 1", "stalled 12 s", "lost 12 s", "not reached" */
struct figure node_state_words(const struct node *node, uint64_t now_ns);

/* A sentence on what is wrong with it, or NULL. */
const char *node_trouble(const struct node *node, uint64_t now_ns);

/* The digest of the instant that is looked at, or of the present. NULL if there is none. */
const struct digest *node_shown(const struct node *node);

void node_look(struct node *node, const struct when *when); /* NULL for the present */
void node_refuse_look(struct node *node, const char *why);  /* without asking the node */
void node_follow(struct node *node, bool follows);
void node_seek(struct node *node, uint64_t time_ns, struct when goal);
bool node_signal(struct node *node, int signal_number);

#endif
