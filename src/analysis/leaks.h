/* The sites whose low-water mark keeps rising. docs/leaks.md has the rule. */
#ifndef MEMTOP_ANALYSIS_LEAKS_H
#define MEMTOP_ANALYSIS_LEAKS_H

#include "analysis/holders.h"

/* One site on one device, summed over the processes in which it grows. */
struct leak {
	/* identity is site_identity()'s; key is of the stack that gained most; amount is all held.
	 */
	struct holder holder;
	int64_t gained;		/* by the low-water mark, since it began to rise steadily */
	int64_t bytes_per_step; /* UNKNOWN without steps */
	double bytes_per_s;
	uint64_t since_ns, until_ns;
	uint32_t steps;	    /* in that stretch, or 0 */
	uint32_t processes; /* how many */
	bool has_ended;	    /* all of them have */
};

/* All zero is empty. */
struct leaks {
	VEC(struct leak) all; /* fastest first */
	uint32_t withheld;    /* processes that were not judged, since they lost events */
};

/*
 * Replaces the list. With an incident's or a snapshot's moment, it is the verdict of that instant.
 * With any other, or NULL, it is the model's latest, in which a process that has ended is judged
 * as it was before its teardown. It visits every tally, so a screen should ask once a second.
 */
void leaks_find(struct leaks *leaks, struct site_cache *sites, const struct model *model,
		const struct moment *moment, struct scope scope);

/*
 * leaks_find() in three steps. The second takes longest, reads no model, and may run on any thread.
 * The model may move on before the third, but must not fold. That one frees the inquiry.
 */
struct inquiry *inquiry_open(struct site_cache *sites, const struct model *model,
			     const struct moment *moment, struct scope scope);
void inquiry_weigh(struct inquiry *inquiry);
void inquiry_conclude(struct inquiry *inquiry, struct leaks *leaks, struct site_cache *sites,
		      const struct model *model);

size_t inquiry_stairs(const struct inquiry *inquiry);  /* that are to be weighed */
size_t inquiry_tallies(const struct inquiry *inquiry); /* that it has looked at */
void inquiry_free(struct inquiry *inquiry);

/* The verdict on a whole run: the latest, or if that is clean, the one at its last failed OOM. */
void leaks_find_in_run(struct leaks *leaks, struct site_cache *sites, const struct model *model,
		       struct scope scope);

/*
 * As leaks_find(), with the steady growth that is no leak but can fill a device all the same: a KV
 * cache in mid-request, or a rise of under a second. Most gained first.
 */
void leaks_find_growth(struct leaks *leaks, struct site_cache *sites, const struct model *model,
		       const struct moment *moment, struct scope scope);

/* False if the run has been too short for any leak to show. */
bool leaks_could_show(const struct model *model);

/* The leak at the site with that site_identity(), or NULL. */
const struct leak *leaks_at_site(const struct leaks *leaks, uint64_t identity);

/*
 * How long until the device's leaks have used up its room, or UNKNOWN if it has none, they have
 * ended, or its free memory is not known. moment is the present or the one that was judged.
 */
int64_t leaks_full_in_ns(const struct leaks *leaks, const struct model *model,
			 const struct moment *moment, unsigned device);

/* "+28.0 MiB/step", or without steps "+28.0 MiB/s"; a slow one is per minute or hour. */
struct figure leak_rate(const struct leak *leak);

/* "full in ~6 min" */
struct figure leak_forecast(int64_t full_in_ns);

void leaks_free(struct leaks *leaks);

#endif
