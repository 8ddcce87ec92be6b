/* Sets a management library's readings of one device against the job's books, and records them. */
#ifndef MEMTOP_COLLECTOR_OCCUPANCY_H
#define MEMTOP_COLLECTOR_OCCUPANCY_H

#include "collector/members.h"
#include "collector/tenancy.h"

struct survey {
	uint64_t asked_ns;
	struct reading reading;
	enum namesake namesakes[MAX_TENANTS];
	char *commands[MAX_TENANTS];	    /* of namesakes that are strangers */
	bool is_own_elsewhere[MAX_TENANTS]; /* some device's books have shown it to be the job's */
	bool is_contained;		    /* we are in a container */
};

/* Set the first two and leave the rest zero. */
struct occupancy {
	const struct monitor *monitor;
	uint16_t device;

	struct tenancy tenancy;
	VEC(struct tenant) strangers; /* as last recorded */
	bool knows_others, has_answered;
	uint64_t applied_ns; /* when the last reading was asked for */
};

/* The drain must be past the survey's end. */
void occupancy_apply(struct occupancy *occupancy, struct members *members,
		     const struct survey *survey);

/* There is no reading, so what the last one said is no longer known. */
void occupancy_lapse(struct occupancy *occupancy, struct members *members);

void occupancy_free(struct occupancy *occupancy);

#endif
