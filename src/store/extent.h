/* Which instants a recording has, and in words, which it lacks. */
#ifndef MEMTOP_STORE_EXTENT_H
#define MEMTOP_STORE_EXTENT_H

#include "model/model.h"
#include "store/catalog.h"

/* Every instant from the first to the last can be had. */
struct stretch {
	uint64_t first_ns, last_ns;
	bool resumes;	     /* its writer knew that the events before it were not written */
	bool is_approximate; /* events before it are lost, and no keyframe follows. Only the last.
			      */
};

struct extent {
	VEC(struct stretch) stretches; /* in order */
	bool has_start, is_rolling;
};

/* Replaces what it held. It reads the last chunk of each stretch, which may move the runs. */
void extent_take(struct extent *extent, struct catalog *catalog);

/* As seeker_nearest_ns(). */
uint64_t extent_nearest_ns(const struct extent *extent, uint64_t time_ns, bool forward);

/* Why that instant cannot be had, to be freed. NULL if it can. */
char *extent_refuse(const struct extent *extent, uint64_t time_ns);

/* Sentences on all that is missing, to be freed, or NULL. The flags are of its last state. */
char *extent_describe(const struct extent *extent, bool has_end, bool is_approximate);

/* Whether it has exact figures for that instant or a later one. */
bool extent_reaches(struct catalog *catalog, uint64_t time_ns);

/*
 * Opens a running job's recording, and gives it a few seconds to reach an instant, since it is
 * written once a second. NULL if the job has none that can be read.
 */
struct catalog *extent_await(const struct model *live, uint64_t time_ns);

#endif
