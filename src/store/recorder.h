/* Writes a recording. Compression and the disk have a thread of their own, and stall nothing. */
#ifndef MEMTOP_STORE_RECORDER_H
#define MEMTOP_STORE_RECORDER_H

#include "model/model.h"

#define MIN_KEEP_BYTES MIB

struct recorder;

/*
 * Takes over fd, an empty file or a pipe. The model must be empty too, and outlive the recorder.
 * Unless keep_bytes is 0 it is a flight recorder, whose file holds the newest so many and no more.
 */
struct recorder *recorder_new(int fd, struct model *model, int64_t keep_bytes);

/* Call once the model has applied the record. before_ns was the model's time until then. */
void recorder_add(struct recorder *recorder, const struct record *record, uint64_t before_ns);

/* The same for up to 2,048 events, once the model has applied them all. */
void recorder_add_events(struct recorder *recorder, const struct record *records, size_t count,
			 uint64_t before_ns);

/* Sends what has been added on its way to the file. After a failure, it tries again at times. */
void recorder_flush(struct recorder *recorder);

/* Flushes, and waits for the file to have it all, or for patience_ns. False if time ran out. */
bool recorder_sync(struct recorder *recorder, uint64_t patience_ns);

/* The errno for which events are not being written at present, or 0. */
int recorder_error(struct recorder *recorder);

/* Why events were last left out, as in "No space left on device". NULL if none ever were. */
const char *recorder_loss(struct recorder *recorder);

/* Writes a last keyframe, from which the recording opens quickly, and takes no more records. */
void recorder_end(struct recorder *recorder);

/* Ends it if need be, waits for the disk and closes the file. Accepts NULL. */
void recorder_close(struct recorder *recorder);

#endif
