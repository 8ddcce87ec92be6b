/* A running job's recording so far, as a file of the user's. */
#ifndef MEMTOP_STORE_SAVE_H
#define MEMTOP_STORE_SAVE_H

#include "model/model.h"

/*
 * `now` is a glance at the job. The copy reaches at least that instant, even if the job's own
 * recording does not. It appears whole or not at all, and replaces nothing. Returns NULL, or a
 * sentence to be freed.
 */
char *save_recording(struct model *now, const char *path);

#endif
