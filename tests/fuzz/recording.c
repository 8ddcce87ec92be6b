/* The input is a script for a whole recording, which is then read as a file and as a socket. */
#include "exercise.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "export/export.h"
#include "script.h"
#include "store/frame_names.h"
#include "store/keyframe.h"
#include "store/seeker.h"

#define KEYFRAME_CHUNK_BYTES 512 /* so that it has several */

struct maker {
	struct model *model;
	struct buf bytes, lap_before;
	uint64_t sequence;
	uint16_t flags;
};

static void put(struct maker *maker, struct chunk chunk, const struct buf *raw)
{
	static struct compressor compressor;

	chunk.raw_bytes = chunk.kind == CHUNK_KEYFRAME ? KEYFRAME_CHUNK_BYTES : 0;
	chunk_put(&compressor, &maker->bytes, chunk, raw);
}

static void follow(struct maker *maker, struct order *order)
{
	struct chunk chunk = { CHUNK_KEYFRAME, maker->flags, .sequence = maker->sequence,
			       .time_ns = maker->model->time_ns };
	enum recording_order code = order->code % RECORDING_ORDERS;
	struct buf raw = { 0 };

	if (code == PUT_EVENTS || code == LOSE_EVENTS) {
		chunk.kind = CHUNK_EVENTS;
		exercise_records(maker->model, order->bytes.data, order->bytes.len);
		maker->sequence++;
	} else if (code == PUT_CHUNK) {
		order_take(order, &chunk, sizeof(chunk));
	} else if (code == PUT_TRUE_KEYFRAME) {
		keyframe_save(maker->model, &raw);
		put(maker, chunk, &raw);
		buf_free(&raw);
	} else if (code == PUT_JUNK) {
		buf_add(&maker->bytes, order->bytes.data, order->bytes.len);
	} else if (code == DAMAGE) {
		order_scribble(order, maker->bytes.data, maker->bytes.len);
	} else if (code == WRAP_AROUND) {
		buf_free(&maker->lap_before);
		maker->lap_before = maker->bytes;
		maker->bytes = (struct buf){ 0 };
		preamble_put(&maker->bytes);
	}
	if (code == PUT_EVENTS || code == PUT_KEYFRAME || code == PUT_CHUNK)
		put(maker, chunk, &order->bytes);
}

static struct buf make_recording(struct buf script)
{
	struct maker maker = { model_new() };
	struct order order;

	for (struct buf ahead = script; script_next(&ahead, &order);)
		if (order.code % RECORDING_ORDERS == WRAP_AROUND)
			maker.flags = CHUNK_ROLLING;
	preamble_put(&maker.bytes);
	for (int left = 64; left && script_next(&script, &order); left--)
		follow(&maker, &order);
	if (maker.lap_before.len > maker.bytes.len)
		buf_add(&maker.bytes, maker.lap_before.data + maker.bytes.len,
			maker.lap_before.len - maker.bytes.len);
	buf_free(&maker.lap_before);
	model_free(maker.model);
	return maker.bytes;
}

static void look_around(struct seeker *seeker, const struct model *last)
{
	uint64_t first_ns = seeker_earliest_ns(seeker), last_ns = seeker_latest_ns(seeker);
	struct model *then;

	REQUIRE(first_ns <= last_ns);
	seeker_seek(seeker, first_ns);
	seeker_seek(seeker, last_ns);
	seeker_refresh(seeker);
	seeker_seek(seeker, seeker_nearest_ns(seeker, first_ns + (last_ns - first_ns) / 2, true));
	then = seeker_take_model(seeker);
	if (then)
		frame_names_borrow(then, last);
	exercise_reports(last, then);
	model_free(then);
}

/* One format for each input. */
static void export_all_of(struct seeker *seeker, const struct model *last)
{
	static const struct export_format *const formats[] = {
		&export_torch, &export_perfetto, &export_folded, &export_html, &export_memscope_csv,
	};
	struct export_job job = { .device = ANY_DEVICE, .fd = memfd_create("export", 0) };
	struct when when = { last->events % 2 ? WHEN_EXIT : WHEN_PEAK, .device = -1 };
	struct moment moment = { 0 };

	free(when_resolve(&when, last, &moment));
	*vec_add(&job.machines) =
		(struct export_machine){ { last, last, &moment, when, .top = 3 }, seeker };
	free(export_write(&job, formats[seeker_latest_ns(seeker) / 1000 % ARRAY_LEN(formats)]));
	REQUIRE(!job.err);
	close(job.fd);
	export_free(&job);
	moment_free(&moment);
}

static void read_as_file(const struct buf *bytes)
{
	int fd = memfd_create("recording", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd), *why = NULL;
	struct seeker *seeker;
	struct stream *stream;

	REQUIRE(write_all(fd, bytes->data, bytes->len) == 0);
	seeker = seeker_open(path, &why);
	stream = seeker ? seeker_read_all(seeker, &why) : NULL;
	REQUIRE(!stream != !why);
	if (stream) {
		look_around(seeker, stream->model);
		export_all_of(seeker, stream->model);
	}
	stream_free(stream);
	seeker_close(seeker);
	free(why);
	free(path);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf bytes = make_recording((struct buf){ (char *)data, size });
	struct stream *stream = stream_new();

	/* A reader then takes no more than its least limit, whatever the machine has. */
	setrlimit(RLIMIT_RSS, &(struct rlimit){ 0 });
	read_as_file(&bytes);
	if (stream_feed(stream, bytes.data, bytes.len / 2) == STREAM_OK)
		stream_feed(stream, bytes.data + bytes.len / 2, bytes.len - bytes.len / 2);
	stream_free(stream);
	buf_free(&bytes);
	return 0;
}
