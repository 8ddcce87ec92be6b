/*
 * The messages between a viewer and the relay that it runs on a node, and from a collector to that
 * relay: a byte for the kind, four for the length, and the content.
 */
#ifndef MEMTOP_STORE_PARCEL_H
#define MEMTOP_STORE_PARCEL_H

#include "store/codec.h"

/* It rises when an old peer would misread a parcel. A kind that a peer does not know is skipped. */
#define RELAY_PROTOCOL 1

enum parcel_kind {
	/* To the relay. */
	PARCEL_OPEN = 1,     /* an opening */
	PARCEL_FOLLOW = 2,   /* send every event, and the log from this offset */
	PARCEL_UNFOLLOW = 3, /* back to digests alone */
	PARCEL_SEEK = 4,     /* a time and a goal; a finding answers the newest */
	PARCEL_LOOK = 5,     /* a WHEN; a sight answers each */
	PARCEL_SIGNAL = 6,   /* a byte: the signal for the job */
	PARCEL_FETCH = 7,    /* the recording, in pieces */

	/* From it. */
	PARCEL_PULSE = 32,     /* the relay lives; the earliest instant that is kept */
	PARCEL_DIGEST = 33,    /* of the present, or of where an ended job rests */
	PARCEL_SIGHT = 34,     /* a refusal or, after an empty one, a digest */
	PARCEL_FOLLOWING = 35, /* answers each PARCEL_FOLLOW. A new stream starts */
	PARCEL_STREAM = 36,    /* more of it */
	PARCEL_STATE = 37,     /* a portrait: the whole run, so far */
	PARCEL_FINDING = 38,   /* a portrait: an earlier instant */
	PARCEL_LOG = 39,       /* the offset after it, and a piece of the job's output */
	PARCEL_PIECE = 40,     /* of the recording. An empty one ends it */

	PARCEL_LAST_WORD = 64, /* from a collector: the rest is a stream with the final keyframe */
};

struct parcel {
	enum parcel_kind kind;
	const char *bytes;
	size_t len;
};

void parcel_put(struct buf *out, enum parcel_kind kind, const void *bytes, size_t len);

/* Bytes on their way to being parcels. All zero is empty. */
struct inbox {
	struct buf bytes;
	size_t taken;
	bool is_garbled;
};

/* One read. False at the end of the input, or on an error. It outdates the parcels taken. */
bool inbox_fill(struct inbox *inbox, int fd);

/* False if no whole one is there. */
bool inbox_take(struct inbox *inbox, struct parcel *parcel);

/* Text in an array, cut to fit when it is read. */
void codec_text(struct codec *codec, char *text, size_t size);
#define CODEC_TEXT(codec, array) codec_text(codec, array, sizeof(array))

#endif
