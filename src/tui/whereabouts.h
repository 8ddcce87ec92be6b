/* For a screen on one node of several, or on another machine. */
#ifndef MEMTOP_TUI_WHEREABOUTS_H
#define MEMTOP_TUI_WHEREABOUTS_H

#include <stdbool.h>
#include <stdint.h>

/* All zero is a job of this machine, alone. */
struct whereabouts {
	const char *node;
	char trouble[32]; /* "lost 12 s", in place of the job's state; or empty */
	char alert[64];	  /* of the other nodes; or empty */
	bool has_peers;

	/* Where the user came in, and so where Escape leads out again. */
	bool came_to_past;
	uint32_t came_to_pid;
	bool wishes_ranks;
};

#endif
