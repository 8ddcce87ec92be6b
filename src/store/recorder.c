#include "store/recorder.h"

#include <stdatomic.h>
#include <unistd.h>

#include "store/batch.h"
#include "store/keyframe.h"
#include "util/worker.h"

#define KEYFRAME_RATIO 4 /* events between keyframes, in keyframe sizes */
#define MIN_KEYFRAME_GAP_BYTES (4 * MIB)
#define MAX_BACKLOG_CHUNKS 256 /* a disk that is this far behind misses events */

struct recorder {
	struct model *model;
	struct batch batch;
	size_t keyframe_bytes, bytes_since_keyframe;
	bool skipping, has_ended;
	struct worker *worker;
	_Atomic int error; /* relaxed: the value is all there is */

	/* The worker's. */
	int fd;
	struct compressor compressor;
	struct buf packed;
};

struct write_task {
	struct task task;
	struct recorder *recorder;
	struct chunk chunk;
	struct buf raw;
};

static void write_chunk(struct task *task)
{
	struct write_task *write = (struct write_task *)task;
	struct recorder *recorder = write->recorder;

	if (!recorder_error(recorder)) {
		chunk_put(&recorder->compressor, &recorder->packed, write->chunk, &write->raw);
		atomic_store_explicit(
			&recorder->error,
			-write_all(recorder->fd, recorder->packed.data, recorder->packed.len),
			memory_order_relaxed);
		recorder->packed.len = 0;
	}
	buf_free(&write->raw);
}

/* Takes over raw. */
static void submit(struct recorder *recorder, struct chunk chunk, struct buf *raw)
{
	struct write_task *write = xcalloc(1, sizeof(*write));

	*write = (struct write_task){ { .work = write_chunk }, recorder, chunk, *raw };
	*raw = (struct buf){ 0 };
	worker_submit(recorder->worker, &write->task);
}

static void write_keyframe(struct recorder *recorder)
{
	struct buf raw = { 0 };

	keyframe_save(recorder->model, &raw);
	recorder->keyframe_bytes = raw.len;
	recorder->bytes_since_keyframe = 0;
	submit(recorder, batch_keyframe_chunk(&recorder->batch, recorder->model->time_ns), &raw);
}

struct recorder *recorder_new(int fd, struct model *model)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->model = model;
	recorder->fd = fd;
	recorder->worker = worker_new();
	preamble_put(&recorder->packed);
	return recorder;
}

void recorder_flush(struct recorder *recorder)
{
	struct batch *batch = &recorder->batch;
	size_t backlog = worker_backlog(recorder->worker);

	if (!batch->raw.len)
		return;
	recorder->skipping |= backlog >= MAX_BACKLOG_CHUNKS;
	recorder->bytes_since_keyframe += batch->raw.len;
	if (!recorder->skipping)
		submit(recorder, batch_chunk(batch), &batch->raw);
	batch_advance(batch);
	if (recorder->skipping ? backlog == 0
			       : recorder->bytes_since_keyframe >=
					 MAX(recorder->keyframe_bytes * KEYFRAME_RATIO,
					     MIN_KEYFRAME_GAP_BYTES)) {
		write_keyframe(recorder);
		recorder->skipping = false;
	}
}

void recorder_add(struct recorder *recorder, const struct record *record, uint64_t before_ns)
{
	if (!recorder->has_ended && !recorder_error(recorder) &&
	    batch_add(&recorder->batch, record, before_ns))
		recorder_flush(recorder);
}

bool recorder_sync(struct recorder *recorder, uint64_t patience_ns)
{
	recorder_flush(recorder);
	return worker_wait(recorder->worker, patience_ns);
}

int recorder_error(struct recorder *recorder)
{
	return atomic_load_explicit(&recorder->error, memory_order_relaxed);
}

void recorder_end(struct recorder *recorder)
{
	recorder_flush(recorder);
	if (recorder->bytes_since_keyframe)
		write_keyframe(recorder);
	recorder->has_ended = true;
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	recorder_end(recorder);
	worker_free(recorder->worker);
	close(recorder->fd);
	compressor_free(&recorder->compressor);
	buf_free(&recorder->packed);
	buf_free(&recorder->batch.raw);
	free(recorder);
}

int recorder_write_keyframe(int fd, struct model *model)
{
	/* A sequence past 0 tells the reader that the events before it are gone. */
	struct chunk chunk = { CHUNK_KEYFRAME, .sequence = 1, .time_ns = model->time_ns };
	struct compressor compressor = { 0 };
	struct buf raw = { 0 }, packed = { 0 };
	int err;

	keyframe_save(model, &raw);
	preamble_put(&packed);
	chunk_put(&compressor, &packed, chunk, &raw);
	err = write_all(fd, packed.data, packed.len);
	compressor_free(&compressor);
	buf_free(&raw);
	buf_free(&packed);
	return err;
}
