/*
 * What runs on a node for a viewer elsewhere, with the link as its stdin and stdout. It has the
 * job's socket, recording and log at hand, which the viewer has not.
 */
#ifndef MEMTOP_CLI_RELAY_H
#define MEMTOP_CLI_RELAY_H

#include "analysis/digest.h"
#include "cli/subject.h"
#include "nodes/messages.h"
#include "tui/scout.h"

struct relay {
	struct inbox requests;
	bool is_over;
	int status;

	/* A job that is watched. When it ends, its last state becomes the subject. */
	char *socket_path;
	int briefed_fd, viewer_fd; /* or -1 */
	struct inbox briefing;
	struct stream *last_word;
	struct digest digest; /* the newest */

	struct subject subject; /* has no model while a watched job runs */
	struct scout *scout;	/* or NULL */
	bool is_followed;
	uint64_t log_offset;
};

/* `memtop ssh-relay`, which is not for people to type. */
int command_relay(void);

/* Serves requests until the viewer hangs up. Returns the exit status. */
int relay_serve(struct relay *relay);

/* Each may block on the link. The first frees the content. */
void relay_send(struct relay *relay, enum parcel_kind kind, struct buf *content);
void relay_send_state(struct relay *relay);
void relay_send_digest(struct relay *relay); /* of the subject, at rest */

/* After a complaint, which the viewer shows as the reason. */
void relay_fail(struct relay *relay);

/* The requests for more than a digest. */
void relay_follow(struct relay *relay, struct codec *request);
void relay_unfollow(struct relay *relay, struct codec *request);
void relay_seek(struct relay *relay, struct codec *request);
void relay_fetch(struct relay *relay, struct codec *request);

/* Each passes on what there is. */
void relay_events(struct relay *relay);
void relay_finding(struct relay *relay);
void relay_log(struct relay *relay);

void relay_open_scout(struct relay *relay);
void relay_close_viewer(struct relay *relay);

#endif
