#include "collector/viewers.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <signal.h>

#include "analysis/digest.h"
#include "ipc/clock.h"
#include "store/batch.h"
#include "store/keyframe.h"
#include "store/parcel.h"

#define MAX_BACKLOG_BYTES (4 * MIB) /* beyond the keyframe that it is still being sent */
#define KEYFRAME_SHARE 5 /* however many ask, keyframes take a fifth of the collector's time */
#define DIGEST_GAP_NS SECOND
#define DIGEST_SHARE 25
#define LONGEST_DIGEST_GAP_NS (3 * SECOND) /* much more, and it would pass for stalled */

enum viewer_state {
	VIEWER_BRIEFED, /* gets digests, and at the end a keyframe */
	VIEWER_FOLLOWING,
	VIEWER_BEHIND,	/* waits for its socket to empty, and then for a keyframe */
	VIEWER_LEAVING, /* has all that it will get */
	VIEWER_GONE,
};

struct viewer {
	struct bufferevent *socket;
	enum viewer_state state;
	bool is_new, only_glances;
	size_t allowance_bytes;
	int *wanted_signal;
};

struct viewers {
	struct event_base *base;
	struct model *model;
	VEC(struct viewer *) all;
	size_t following;
	uint64_t keyframe_due_ns, digest_due_ns;
	uint32_t digested_ooms;
	int wanted_signal;
	struct batch batch;
	struct compressor compressor;
};

static size_t backlog(const struct viewer *viewer)
{
	return evbuffer_get_length(bufferevent_get_output(viewer->socket));
}

static void hang_up(struct viewer *viewer)
{
	if (viewer->state != VIEWER_GONE)
		bufferevent_free(viewer->socket);
	viewer->state = VIEWER_GONE;
}

/* All that a viewer ever says, after its hello, is a signal's number. */
static void on_input(struct bufferevent *socket, void *argument)
{
	struct viewer *viewer = argument;
	unsigned char byte;

	while (bufferevent_read(socket, &byte, 1) == 1)
		if (byte == SIGTERM || byte == SIGKILL)
			*viewer->wanted_signal = byte;
}

static void on_written(struct bufferevent *socket, void *argument)
{
	struct viewer *viewer = argument;

	(void)socket;
	if (viewer->state == VIEWER_LEAVING)
		hang_up(viewer);
}

static void on_trouble(struct bufferevent *socket, short what, void *viewer)
{
	(void)socket;
	(void)what;
	hang_up(viewer);
}

struct viewers *viewers_new(struct event_base *base, struct model *model)
{
	struct viewers *viewers = xcalloc(1, sizeof(*viewers));

	viewers->base = base;
	viewers->model = model;
	return viewers;
}

void viewers_free(struct viewers *viewers)
{
	vec_each(viewer, &viewers->all) {
		hang_up(*viewer);
		free(*viewer);
	}
	vec_free(&viewers->all);
	batch_free(&viewers->batch);
	compressor_free(&viewers->compressor);
	free(viewers);
}

static struct viewer *open_viewer(struct viewers *viewers, int fd, enum viewer_state state)
{
	struct viewer *viewer = *vec_add(&viewers->all) = xcalloc(1, sizeof(*viewer));

	viewer->socket = xcheck(bufferevent_socket_new(viewers->base, fd, BEV_OPT_CLOSE_ON_FREE));
	viewer->state = state;
	viewer->wanted_signal = &viewers->wanted_signal;
	bufferevent_setcb(viewer->socket, on_input, on_written, on_trouble, viewer);
	bufferevent_set_max_single_write(viewer->socket, MIB);
	bufferevent_enable(viewer->socket, EV_READ | EV_WRITE);
	return viewer;
}

void viewers_answer(struct viewers *viewers, int fd, const struct buf *answer)
{
	bufferevent_write(open_viewer(viewers, fd, VIEWER_LEAVING)->socket, answer->data,
			  answer->len);
}

void viewers_add(struct viewers *viewers, int fd, bool only_glances)
{
	struct viewer *viewer = open_viewer(viewers, fd, VIEWER_BEHIND);

	viewer->is_new = true;
	viewer->only_glances = only_glances;
	viewers_flush(viewers);
}

void viewers_add_briefed(struct viewers *viewers, int fd)
{
	open_viewer(viewers, fd, VIEWER_BRIEFED);
	viewers->digest_due_ns = 0;
}

/* One copy, to which every viewer's socket refers. Frees bytes. */
static struct evbuffer *share(struct buf *bytes)
{
	struct evbuffer *shared = xcheck(evbuffer_new());

	evbuffer_add(shared, bytes->data, bytes->len);
	buf_free(bytes);
	return shared;
}

static void send_shared(struct viewer *viewer, struct evbuffer *shared)
{
	evbuffer_add_buffer_reference(bufferevent_get_output(viewer->socket), shared);
}

static void send_events(struct viewers *viewers)
{
	struct buf chunk = { 0 };
	struct evbuffer *shared;

	batch_put(&viewers->batch, &viewers->compressor, &chunk);
	shared = share(&chunk);
	vec_each(viewer, &viewers->all) {
		if ((*viewer)->state != VIEWER_FOLLOWING)
			continue;
		if (backlog(*viewer) > (*viewer)->allowance_bytes)
			(*viewer)->state = VIEWER_BEHIND;
		else
			send_shared(*viewer, shared);
	}
	evbuffer_free(shared);
}

/* The batch must be empty. */
static struct evbuffer *make_keyframe(struct viewers *viewers)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), cost_ns;
	struct buf raw = { 0 }, chunks = { 0 };

	keyframe_save(viewers->model, &raw);
	chunk_put(&viewers->compressor, &chunks,
		  batch_keyframe_chunk(&viewers->batch, viewers->model->time_ns), &raw);
	buf_free(&raw);
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	viewers->keyframe_due_ns = clock_now_ns() + cost_ns * (KEYFRAME_SHARE - 1);
	return share(&chunks);
}

static void catch_up(struct viewer *viewer, struct evbuffer *keyframe)
{
	struct buf preamble = { 0 };

	if (viewer->is_new) {
		preamble_put(&preamble);
		bufferevent_write(viewer->socket, preamble.data, preamble.len);
		buf_free(&preamble);
	}
	send_shared(viewer, keyframe);
	viewer->is_new = false;
	viewer->state = viewer->only_glances ? VIEWER_LEAVING : VIEWER_FOLLOWING;
	viewer->allowance_bytes = backlog(viewer) + MAX_BACKLOG_BYTES;
}

static struct evbuffer *make_digest(struct viewers *viewers)
{
	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), cost_ns;
	struct buf content = { 0 }, parcel = { 0 };
	struct digest digest = { 0 };

	digest_take_now(&digest, viewers->model);
	codec_digest(&(struct codec){ &content }, &digest);
	parcel_put(&parcel, PARCEL_DIGEST, content.data, content.len);
	viewers->digested_ooms = digest.failed_ooms;
	digest_free(&digest);
	buf_free(&content);
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	viewers->digest_due_ns =
		clock_now_ns() + CLAMP(cost_ns * DIGEST_SHARE, DIGEST_GAP_NS,
				       MAX(LONGEST_DIGEST_GAP_NS, cost_ns * KEYFRAME_SHARE));
	return share(&parcel);
}

/* A job's first OOM does not wait its turn. */
static void send_digests(struct viewers *viewers)
{
	struct evbuffer *digest = NULL;

	if (viewers->model->ended ||
	    (clock_now_ns() < viewers->digest_due_ns &&
	     (viewers->digested_ooms || !viewers->model->verdicts[VERDICT_FAILED])))
		return;
	vec_each(viewer, &viewers->all) {
		if ((*viewer)->state != VIEWER_BRIEFED || backlog(*viewer))
			continue;
		digest = digest ? digest : make_digest(viewers);
		send_shared(*viewer, digest);
	}
	if (digest)
		evbuffer_free(digest);
}

void viewers_flush(struct viewers *viewers)
{
	bool is_keyframe_due = clock_now_ns() >= viewers->keyframe_due_ns;
	struct evbuffer *keyframe = NULL;

	if (viewers->batch.count)
		send_events(viewers);
	send_digests(viewers);
	viewers->following = 0;
	for (size_t i = viewers->all.count; i-- > 0;) {
		struct viewer *viewer = viewers->all.items[i];

		if (viewer->state == VIEWER_BEHIND && is_keyframe_due && !backlog(viewer)) {
			keyframe = keyframe ? keyframe : make_keyframe(viewers);
			catch_up(viewer, keyframe);
		}
		viewers->following += viewer->state == VIEWER_FOLLOWING;
		if (viewer->state == VIEWER_GONE) {
			free(viewer);
			vec_remove(&viewers->all, i);
		}
	}
	if (keyframe)
		evbuffer_free(keyframe);
}

void viewers_record_events(struct viewers *viewers, const struct record *records, size_t count,
			   uint64_t before_ns)
{
	if (viewers->following && batch_add_all(&viewers->batch, records, count, before_ns))
		viewers_flush(viewers);
}

void viewers_record(struct viewers *viewers, const struct record *record, uint64_t before_ns)
{
	viewers_record_events(viewers, record, 1, before_ns);
}

int viewers_take_signal(struct viewers *viewers)
{
	int wanted = viewers->wanted_signal;

	viewers->wanted_signal = 0;
	return wanted;
}

/* The job's last state would otherwise go with the collector. */
static void give_last_word(struct viewer *viewer)
{
	struct buf parcel = { 0 };

	parcel_put(&parcel, PARCEL_LAST_WORD, NULL, 0);
	bufferevent_write(viewer->socket, parcel.data, parcel.len);
	buf_free(&parcel);
	viewer->state = VIEWER_BEHIND;
	viewer->is_new = viewer->only_glances = true;
}

bool viewers_see_off(struct viewers *viewers)
{
	vec_each(viewer, &viewers->all)
		if ((*viewer)->state == VIEWER_BRIEFED && viewers->model->ended)
			give_last_word(*viewer);
	viewers_flush(viewers);
	vec_each(viewer, &viewers->all)
		if ((*viewer)->state == VIEWER_FOLLOWING && !backlog(*viewer))
			hang_up(*viewer);
	return !viewers->all.count;
}
