/*
 * Follows the devices that the job uses through the vendors' management libraries: who else is on
 * them, and their free memory while the job is too idle to sample it. Until the job uses a device,
 * there is no thread and nothing is loaded.
 */
#ifndef MEMTOP_COLLECTOR_PROBER_H
#define MEMTOP_COLLECTOR_PROBER_H

#include "collector/members.h"

struct prober;

struct prober *prober_new(struct members *members, const char *socket_path);

/* Does not wait for a query that hangs, and makes exit() skip the libraries' handlers if one does.
 */
void prober_free(struct prober *prober);

/* All the job's events up to drained_ns have been applied; 0 if the drain is behind. Never waits.
 */
void prober_step(struct prober *prober, uint64_t now_ns, uint64_t drained_ns);

#endif
