/* What the parcels between a viewer and a relay hold. */
#ifndef MEMTOP_NODES_MESSAGES_H
#define MEMTOP_NODES_MESSAGES_H

#include <limits.h>

#include "store/parcel.h"
#include "store/stream.h"

#define RELAY_COMMAND "ssh-relay"

/* The relay's first line: this, RELAY_PROTOCOL, STREAM_VERSION and memtop's version. */
#define RELAY_GREETING "memtop-relay "

enum errand {
	ERRAND_ATTACH, /* digests of a running job */
	ERRAND_REPLAY, /* the digest of a recording */
	ERRAND_GLANCE, /* the state of either */
	ERRAND_SAVE,   /* the state of a running job */
	/* For these, the rest of the relay's output is the command's own. */
	ERRAND_CTL,
	ERRAND_DOCTOR,
	ERRAND_LS,
	ERRAND_COUNT
};

#define OPENING_WORDS 4

struct opening {
	enum errand errand;
	char source[PATH_MAX];
	char recording[PATH_MAX]; /* to show instead, if the job has ended meanwhile; or empty */
	char words[OPENING_WORDS][PATH_MAX]; /* a command's other arguments, up to an empty one */
};

struct opening *opening_new(enum errand errand, const char *source); /* to be freed */
void codec_opening(struct codec *codec, struct opening *opening);

#define SCOUT_HAS_NOTHING \
	"this job has no recording to read. Start it with -o FILE, or a --keep above 0."

/* A whole model, or why there is none. */
struct portrait {
	uint64_t time_ns; /* that was asked for */
	bool is_live, is_approximate;
	char words[1024]; /* what the recording lacks, or the refusal; may be empty */
};

/* model may be NULL. */
void portrait_put(struct buf *out, struct portrait *portrait, struct model *model);

/* The caller's, with no model if there was none or it is damaged. */
struct stream *portrait_read(struct portrait *portrait, const struct parcel *parcel);

#define UNREADABLE_ANSWER "the node's answer could not be read."

#endif
