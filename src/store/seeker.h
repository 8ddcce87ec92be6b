/*
 * The job as it was at any instant of a recording, which may still be being written. Each answer is
 * a whole model of its own: its ids mean nothing in another. For one thread at a time.
 */
#ifndef MEMTOP_STORE_SEEKER_H
#define MEMTOP_STORE_SEEKER_H

#include "store/stream.h"

#define SEEK_LATEST UINT64_MAX	 /* as an instant */
#define SEEK_NO_LIMIT UINT64_MAX /* as a budget */

enum seek_status {
	SEEK_DONE,
	SEEK_BUSY,     /* call seeker_work() again */
	SEEK_NOT_KEPT, /* dropped, damaged or never written */
	SEEK_NOT_YET,  /* past the latest instant; a live job's comes with a later refresh */
};

struct seeker;

/* NULL on failure, with a sentence in *why to be freed. The file may be deleted afterwards. */
struct seeker *seeker_open(const char *path, char **why);

/* A running job's, once it has that instant or has had time to. NULL if it has no recording. */
struct seeker *seeker_open_live(const struct model *live, uint64_t time_ns);

void seeker_close(struct seeker *seeker); /* accepts NULL */

/* Takes in what a live job has written since, about a second's worth. Cheap enough for each key. */
void seeker_refresh(struct seeker *seeker);

/* The ends of what is kept. Both are 0 if nothing is. */
uint64_t seeker_earliest_ns(struct seeker *seeker);
uint64_t seeker_latest_ns(struct seeker *seeker);

/* time_ns if it is kept. Else the next instant that is, in that direction if there is one. */
uint64_t seeker_nearest_ns(struct seeker *seeker, uint64_t time_ns, bool forward);

/* Sets the instant to go to, also in the middle of a seek. It does none of the work. */
void seeker_aim(struct seeker *seeker, uint64_t time_ns);

/* The same, but it stops within that microsecond as soon as is_there() says so. */
void seeker_aim_within(struct seeker *seeker, uint64_t time_ns,
		       bool (*is_there)(const struct model *model, const void *context),
		       const void *context);

/*
 * Works toward it for about budget_ns, or as long as one keyframe takes to load. Going forward, it
 * goes on from where it is.
 */
enum seek_status seeker_work(struct seeker *seeker, uint64_t budget_ns);

/* Both in one go. */
enum seek_status seeker_seek(struct seeker *seeker, uint64_t time_ns);

/*
 * After SEEK_DONE, the job with every event up to the instant, which is its time_ns. Otherwise some
 * other instant, or NULL. Any seeker_work() may change it, or free it for another.
 */
const struct model *seeker_model(const struct seeker *seeker);

/*
 * Going on from a seek one record at a time. This gives the next, which the model has not had, or
 * NULL where events are missing or the recording ends.
 */
const struct record *seeker_peek(struct seeker *seeker);
void seeker_apply(struct seeker *seeker); /* what seeker_peek() gave */

/*
 * After that NULL: goes over the gap, to a new model or with an approximate one. False if nothing
 * follows up to that instant.
 */
bool seeker_resume(struct seeker *seeker, uint64_t until_ns);

/* The model as one of the caller's, at about the cost of a keyframe. May be NULL. */
struct model *seeker_copy_model(struct seeker *seeker);

/* The same at no cost, but the next seek starts afresh. */
struct model *seeker_take_model(struct seeker *seeker);

/* Whether events before the model's instant are lost, and no keyframe makes up for them. */
bool seeker_is_approximate(const struct seeker *seeker);

/* After a refusal: a sentence in lower case, naming the nearest instants that are kept. */
const char *seeker_why(const struct seeker *seeker);

/*
 * The last state as a stream of the caller's, whose shortfall says what the recording lacks. NULL
 * on failure, with a sentence in *why to be freed.
 */
struct stream *seeker_read_all(struct seeker *seeker, char **why);

#endif
