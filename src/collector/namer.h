/*
 * Gives frames their names and the user's lines their text, once each and off the draining path.
 * The answers go into the stream, so a recording needs none of the job's files.
 */
#ifndef MEMTOP_COLLECTOR_NAMER_H
#define MEMTOP_COLLECTOR_NAMER_H

#include "collector/journal.h"
#include "ipc/wire.h"

struct namer;

struct namer *namer_new(struct journal *journal);
void namer_free(struct namer *namer);

/* Numbers a file, from 0. The same path and build id give the same number. */
uint32_t namer_module(struct namer *namer, const struct wire_module *wire);

/* Each gives a frame's id at once, and asks for the rest if the frame is new. */
uint32_t namer_native_frame(struct namer *namer, uint32_t number, uint64_t offset);
uint32_t namer_python_frame(struct namer *namer, const struct frame *frame, const char *directory);

/* Puts the answers so far into the journal. Returns whether none is still to come. */
bool namer_collect(struct namer *namer);

/* Adds the definitions that its answers will refer to. */
void namer_keep(const struct namer *namer, struct reach *reach);

#endif
