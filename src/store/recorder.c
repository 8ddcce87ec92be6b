#include "store/recorder.h"

#include <stdatomic.h>
#include <unistd.h>

#include "ipc/clock.h"
#include "store/batch.h"
#include "store/keyframe.h"
#include "store/reel.h"
#include "util/worker.h"

/*
 * The records between keyframes can be replayed in about half a second. A state that takes longer
 * than that to load has no quick jumps anyway, and then keyframes would be most of the file.
 */
#define MIN_KEYFRAME_GAP 400000
#define BLOCKS_PER_GAP 3
#define QUICK_STACKS 250000
#define GAP_PER_FURTHER_STACK 32
#define KEYFRAME_BYTES_PER_GAP 80 /* for all else, by the last one's size */
/* While a job keeps the drain busy, it may wait for so many times the time that the last took. */
#define KEYFRAME_REST_RATIO 8
#define MAX_GAPS_OF_REST 4
#define KEYFRAMES_PER_LAP 8 /* what comes before the oldest keyframe is of no use */
#define CHUNKS_PER_LAP 16
#define MAX_BACKLOG_CHUNKS 256 /* a disk that is this far behind misses events */
#define RETRY_GAP_NS (SECOND / 2)
#define RETRY_RATIO 20 /* the time between tries, in the time that one takes */

struct recorder {
	struct model *model;
	struct batch batch;
	size_t keep_bytes; /* or 0 */
	size_t keyframe_bytes, bytes_since_keyframe, records_since_keyframe;
	uint64_t retry_ns, rested_ns;
	bool is_behind, has_ended;
	struct worker *worker;
	_Atomic int error, loss; /* relaxed: the values are all there is */

	/* The worker's. */
	struct reel reel;
	uint64_t next_sequence; /* of the events that would follow on from the file */
	struct compressor compressor;
	struct buf packed;
};

struct write_task {
	struct task task;
	struct recorder *recorder;
	struct chunk chunk;
	struct buf raw;
	bool is_last;
};

static void note_loss(struct recorder *recorder, int error)
{
	atomic_store_explicit(&recorder->loss, error, memory_order_relaxed);
}

static void note_error(struct recorder *recorder, int error)
{
	if (error)
		note_loss(recorder, error);
	atomic_store_explicit(&recorder->error, error, memory_order_relaxed);
}

static const struct buf *pack(struct write_task *write)
{
	struct recorder *recorder = write->recorder;

	recorder->packed.len = 0;
	chunk_put(&recorder->compressor, &recorder->packed, write->chunk, &write->raw);
	return &recorder->packed;
}

/* Events after a loss mean nothing until a keyframe, and are not written. */
static void write_events(struct task *task)
{
	struct write_task *write = (struct write_task *)task;
	struct recorder *recorder = write->recorder;

	if (write->chunk.sequence == recorder->next_sequence) {
		int err = reel_put_events(&recorder->reel, pack(write));

		recorder->next_sequence += !err;
		note_error(recorder, -err);
	}
	buf_free(&write->raw);
}

static void write_keyframe(struct task *task)
{
	struct write_task *write = (struct write_task *)task;
	struct recorder *recorder = write->recorder;
	bool resumes = write->chunk.sequence != recorder->next_sequence;
	uint64_t head = recorder->reel.head;
	int err;

	/* A flight recorder may also give up the events before it, to make room. */
	if (resumes || recorder->keep_bytes)
		write->chunk.flags |= CHUNK_RESUMES;
	err = reel_put_keyframe(&recorder->reel, pack(write), write->is_last);
	if (!err && recorder->reel.base < head)
		note_loss(recorder, REEL_TOO_SMALL);
	if (!err)
		recorder->next_sequence = write->chunk.sequence;
	else if (recorder->reel.head != head) /* it gave up events for nothing */
		recorder->next_sequence = UINT64_MAX;
	if (resumes || recorder->next_sequence == UINT64_MAX)
		note_error(recorder, -err);
	buf_free(&write->raw);
}

/* Takes over raw. */
static void submit(struct recorder *recorder, struct chunk chunk, struct buf *raw)
{
	struct write_task *write = xcalloc(1, sizeof(*write));

	chunk.flags = recorder->keep_bytes ? CHUNK_ROLLING : 0;
	if (chunk.kind == CHUNK_KEYFRAME)
		chunk.raw_bytes = MIN(recorder->keep_bytes / CHUNKS_PER_LAP, CHUNK_MAX_RAW_BYTES);
	*write = (struct write_task){ .recorder = recorder, .chunk = chunk, .raw = *raw };
	write->task.work = chunk.kind == CHUNK_KEYFRAME ? write_keyframe : write_events;
	write->is_last = recorder->has_ended;
	*raw = (struct buf){ 0 };
	worker_submit(recorder->worker, &write->task);
}

static void submit_keyframe(struct recorder *recorder)
{
	uint64_t start_ns = clock_now_ns(), cost_ns;
	struct buf raw = { 0 };

	buf_reserve(&raw, recorder->keyframe_bytes + recorder->keyframe_bytes / 4);
	keyframe_save(recorder->model, &raw);
	recorder->keyframe_bytes = raw.len;
	recorder->bytes_since_keyframe = recorder->records_since_keyframe = 0;
	recorder->is_behind = false;
	cost_ns = clock_now_ns() - start_ns;
	recorder->retry_ns = start_ns + MAX(cost_ns * RETRY_RATIO, RETRY_GAP_NS);
	recorder->rested_ns = start_ns + cost_ns * KEYFRAME_REST_RATIO;
	submit(recorder, batch_keyframe_chunk(&recorder->batch, recorder->model->time_ns), &raw);
}

/* Short enough to replay in a moment, but worth the time and the room that a keyframe takes. */
static size_t keyframe_gap(const struct recorder *recorder)
{
	const struct model *model = recorder->model;
	size_t gap = MAX(MIN_KEYFRAME_GAP, recorder->keyframe_bytes / KEYFRAME_BYTES_PER_GAP);
	size_t blocks = 0;

	vec_each(process, &model->processes)
		for (int source = 0; source < SOURCE_COUNT; source++)
			blocks += process->blocks[source].count;
	gap = MAX(gap, blocks / BLOCKS_PER_GAP);
	return MAX(gap, (MAX(model->defs.stacks.count, QUICK_STACKS) - QUICK_STACKS) *
				GAP_PER_FURTHER_STACK);
}

/* A flight recorder needs them more often, but not at any price in the drain's time. */
static bool is_keyframe_due(const struct recorder *recorder)
{
	if (recorder->keep_bytes &&
	    recorder->bytes_since_keyframe >=
		    MAX(recorder->keep_bytes / KEYFRAMES_PER_LAP, recorder->keyframe_bytes / 2))
		return true;
	return recorder->records_since_keyframe >= MIN_KEYFRAME_GAP &&
	       recorder->records_since_keyframe >=
		       keyframe_gap(recorder) *
			       (clock_now_ns() < recorder->rested_ns ? MAX_GAPS_OF_REST : 1);
}

struct recorder *recorder_new(int fd, struct model *model, int64_t keep_bytes)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->model = model;
	recorder->keep_bytes = keep_bytes;
	recorder->reel = reel_make(fd, keep_bytes);
	recorder->worker = worker_new();
	return recorder;
}

static void close_batch(struct recorder *recorder)
{
	struct batch *batch = &recorder->batch;
	struct buf raw = { 0 };
	struct chunk chunk;

	if (!batch->count)
		return;
	if (worker_backlog(recorder->worker) >= MAX_BACKLOG_CHUNKS) {
		recorder->is_behind = true;
		note_loss(recorder, ETIMEDOUT);
	}
	recorder->records_since_keyframe += batch->count;
	chunk = batch_close(batch, &raw);
	recorder->bytes_since_keyframe += raw.len;
	if (!recorder->is_behind)
		submit(recorder, chunk, &raw);
	buf_free(&raw);
}

static bool wants_keyframe(struct recorder *recorder, bool was_idle)
{
	if (!recorder->is_behind && !recorder_error(recorder))
		return is_keyframe_due(recorder);
	/* No two keyframes have one number, or their chunks could not be told apart. */
	return recorder->bytes_since_keyframe && clock_now_ns() >= recorder->retry_ns && was_idle;
}

void recorder_flush(struct recorder *recorder)
{
	/* Before the batch joins the backlog. */
	bool was_idle = !worker_backlog(recorder->worker);

	close_batch(recorder);
	if (!recorder->has_ended && wants_keyframe(recorder, was_idle))
		submit_keyframe(recorder);
}

void recorder_add_events(struct recorder *recorder, const struct record *records, size_t count,
			 uint64_t before_ns)
{
	struct batch *batch = &recorder->batch;

	if (!recorder->has_ended &&
	    (batch_add_all(batch, records, count, before_ns) ||
	     (recorder->keep_bytes &&
	      batch->writer.bytes >= recorder->keep_bytes / CHUNKS_PER_LAP)))
		recorder_flush(recorder);
}

void recorder_add(struct recorder *recorder, const struct record *record, uint64_t before_ns)
{
	recorder_add_events(recorder, record, 1, before_ns);
}

bool recorder_sync(struct recorder *recorder, uint64_t patience_ns)
{
	recorder->retry_ns = 0;
	recorder_flush(recorder);
	return worker_wait(recorder->worker, patience_ns);
}

int recorder_error(struct recorder *recorder)
{
	return atomic_load_explicit(&recorder->error, memory_order_relaxed);
}

const char *recorder_loss(struct recorder *recorder)
{
	int loss = atomic_load_explicit(&recorder->loss, memory_order_relaxed);

	if (loss == REEL_TOO_SMALL)
		return "--keep is too small to hold the job's state twice";
	if (loss == ETIMEDOUT)
		return "the disk is too slow";
	return loss ? strerror(loss) : NULL;
}

void recorder_end(struct recorder *recorder)
{
	if (recorder->has_ended)
		return;
	close_batch(recorder);
	recorder->has_ended = true;
	if (recorder->bytes_since_keyframe)
		submit_keyframe(recorder);
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	recorder_end(recorder);
	worker_free(recorder->worker);
	close(recorder->reel.fd);
	compressor_free(&recorder->compressor);
	buf_free(&recorder->packed);
	batch_free(&recorder->batch);
	free(recorder);
}
