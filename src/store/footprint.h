/* A few bytes of a recording can stand for gigabytes of model, so readers keep count. */
#ifndef MEMTOP_STORE_FOOTPRINT_H
#define MEMTOP_STORE_FOOTPRINT_H

#include "model/model.h"

/* About how much memory the model has. It costs the model's lists of lists, not its blocks. */
size_t footprint_bytes(const struct model *model);

/* The most that a recording of that length may ask for. */
size_t footprint_limit_bytes(int64_t file_bytes);

#endif
