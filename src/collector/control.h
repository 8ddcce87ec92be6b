/* What `memtop ctl` asks for: pause, resume and snapshot. */
#ifndef MEMTOP_COLLECTOR_CONTROL_H
#define MEMTOP_COLLECTOR_CONTROL_H

#include "collector/members.h"

struct control;

/* If starts_paused, the launcher has made the file that tells the hooks so. */
struct control *control_new(struct members *members, const char *socket_path, bool starts_paused);

/* Obeys who is left, and removes that file. Accepts NULL. */
void control_free(struct control *control);

/* Takes over fd. The answer has a "text", and "ok" if it is. */
void control_take(struct control *control, int fd, const struct hello *hello);

/* An order has its place among the job's events, so the drain must not go past this. */
uint64_t control_next_ns(const struct control *control);

/* All that the job did before told_ns has been drained. */
void control_step(struct control *control, uint64_t told_ns);

#endif
