/* Which of a process's pages are resident, from /proc. It may block, or find the process gone. */
#ifndef MEMTOP_COLLECTOR_PAGEMAP_H
#define MEMTOP_COLLECTOR_PAGEMAP_H

#include <sys/types.h>

#include "model/heap.h"

/* Resident pages in a row that are all alike. */
struct page_run {
	uint64_t start;
	uint32_t bytes;
	uint8_t part;	/* the enum resident_part that they are if no block lies in them */
	bool is_shared; /* anonymous, and either another process's too or the kernel's zero page */
};

struct pagemap {
	VEC(struct page_run) runs;     /* rising */
	int64_t files, ring, repeated; /* bytes in which no block can lie, and so in no run */
	int64_t rss, anonymous;	       /* the least that the kernel said meanwhile */
	double shared_part;	       /* of the shared runs, how much is not the zero page */
};

/* The pages of files and of shared memory that have been met, in whichever process. */
struct known_pages {
	struct table words;
	struct table images; /* for areas_read(), which outlasts known_pages_forget() */
};

bool pagemap_read(struct pagemap *map, pid_t pid, struct known_pages *known);
void pagemap_free(struct pagemap *map);
void known_pages_forget(struct known_pages *known);

#endif
