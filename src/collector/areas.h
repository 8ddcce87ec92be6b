/* A process's mappings, each with what its pages are if no block lies in them. */
#ifndef MEMTOP_COLLECTOR_AREAS_H
#define MEMTOP_COLLECTOR_AREAS_H

#include <sys/types.h>

#include "model/heap.h"

struct area {
	uint64_t start, end, offset;
	uint64_t file;			   /* its device and inode, hashed */
	uint8_t anonymous_part, file_part; /* enum resident_part, by the kind of page */
	bool is_closed, is_nameless;
	bool is_skipped; /* it has no page that RSS counts */
};

struct areas {
	VEC(struct area) all; /* rising */
};

/* images starts as all zero, and keeps what was learnt of libraries' files. May block. */
bool areas_read(struct areas *areas, pid_t pid, struct table *images);

#endif
