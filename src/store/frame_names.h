/* A native frame gets its name a little after it first appears, so an instant may lack some. */
#ifndef MEMTOP_STORE_FRAME_NAMES_H
#define MEMTOP_STORE_FRAME_NAMES_H

#include "model/model.h"

/*
 * Gives a model the names and source lines that a later model of the same job has. It can then be
 * read, but takes no more records.
 */
void frame_names_borrow(struct model *model, const struct model *later);

#endif
