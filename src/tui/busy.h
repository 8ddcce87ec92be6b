/* Says that the screen is at work, from a thread of its own, when a key has had to wait. */
#ifndef MEMTOP_TUI_BUSY_H
#define MEMTOP_TUI_BUSY_H

#include <stdbool.h>

struct busy;

/* NULL if the system has no thread or descriptor to spare. The others accept that. */
struct busy *busy_new(int keys_fd, void (*say_so)(void));
void busy_free(struct busy *busy);

/*
 * say_so is called only between these two, at most once, and only if a key waits: one that has
 * been read and has no picture yet, or one in keys_fd.
 */
void busy_begin(struct busy *busy, bool has_key);
void busy_end(struct busy *busy);

#endif
