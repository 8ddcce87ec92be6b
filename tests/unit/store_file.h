/* The acted job's recording, in a file in memory. */
#ifndef MEMTOP_TESTS_STORE_FILE_H
#define MEMTOP_TESTS_STORE_FILE_H

#include "random_job.h"

#include "store/recorder.h"
#include "store/seeker.h"

struct store_file {
	int fd;
	char path[32];
	struct recorder *recorder; /* or NULL */
};

extern struct store_file file;

/* Each replaces the file. keep_bytes is 0 to keep everything. */
void file_create(const void *bytes, size_t len);
void file_record(int64_t keep_bytes);

void file_sync(void);

/* Ends the job, and closes the recorder. */
void file_finish(void);

int64_t file_bytes(void);
struct buf file_content(void);

/* Each asserts that it can. */
struct seeker *file_seeker(void);
struct stream *file_read(void);

/* The file's last state is the job's. shortfall is a part of the sentence, or NULL for none. */
void file_check(const char *shortfall);
void file_check_refusal(const char *reason);

/* Of every figure, but not of the time. */
uint64_t digest_of(const struct model *model);

/* Allocates one block of a random size on the host, or frees it. It does not compress well. */
void churn(uint64_t *seed, int slots);

#endif
