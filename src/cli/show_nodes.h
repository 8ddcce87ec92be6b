/* The screen on several sources, or on one of another machine. */
#ifndef MEMTOP_CLI_SHOW_NODES_H
#define MEMTOP_CLI_SHOW_NODES_H

#include "nodes/messages.h"
#include "tui/screen.h"

/* errand is ERRAND_ATTACH or ERRAND_REPLAY. Returns the exit status. */
int show_nodes(char *const *sources, size_t count, enum errand errand, struct screen_config config);

#endif
