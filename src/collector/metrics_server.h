/* Answers Prometheus over HTTP, between two drains. */
#ifndef MEMTOP_COLLECTOR_METRICS_SERVER_H
#define MEMTOP_COLLECTOR_METRICS_SERVER_H

#include <event2/event.h>

#include "model/model.h"

/* Takes over a listening socket. NULL if that is -1. */
struct metrics_server *metrics_server_new(struct event_base *base, const struct model *model,
					  int listener);
void metrics_server_free(struct metrics_server *server); /* accepts NULL */

#endif
