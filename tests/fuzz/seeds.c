/* Writes each fuzzer's first inputs, from the random jobs of the unit tests, into ./TARGET/. */
#include "../unit/random_job.h"
#include "../unit/wild_job.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/heap.h"
#include "script.h"
#include "store/batch.h"
#include "store/keyframe.h"

#define TAME_SEEDS 12
#define SEEDS 18
#define ROUNDS 4

static_assert(SEEDS * ROUNDS >= RECORD_TYPE_LIMIT - RECORD_FIRST_EVENT &&
		      SEEDS * ROUNDS > WIRE_NOTICE - WIRE_FIRST_EVENT,
	      "between them, the seeds have every type");

static struct batch batch, whole;
static struct buf ring, rows;
static struct record_context context;

/* Frees the bytes. */
static void save(const char *target, int seed, struct buf *bytes)
{
	char *path = xasprintf("%s/seed-%d", target, seed);
	int fd;

	mkdir(target, 0700);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 || write_all(fd, bytes->data, bytes->len) < 0) {
		perror(path);
		exit(EXIT_FAILURE);
	}
	close(fd);
	free(path);
	buf_free(bytes);
}

/* One of each, with id 1. */
static void put_wire_definitions(void)
{
	union {
		struct wire_module module;
		struct wire_native_stack native;
		struct wire_python_code code;
		struct wire_python_stack python;
		char room[96];
	} record = { .module = { WIRE_MODULE, .path_bytes = 6, .start = 4096, .end = MIB } };

	memcpy(record.module.path, "lib.so", 6);
	script_add(&ring, RING_PUT, &record, sizeof(record.module) + 6);
	record.native = (struct wire_native_stack){ WIRE_NATIVE_STACK, .depth = 2, .id = 1 };
	memcpy(record.native.addrs, (uint64_t[]){ 5000, GIB }, 16);
	script_add(&ring, RING_PUT, &record, sizeof(record.native) + 16);
	record.code = (struct wire_python_code){ WIRE_PYTHON_CODE, 0, 4, 1, 1, 1 };
	memcpy(record.code.text, "a.pyff", 6);
	script_add(&ring, RING_PUT, &record, sizeof(record.code) + 6);
	record.python = (struct wire_python_stack){ WIRE_PYTHON_STACK, .depth = 1, .id = 1 };
	record.python.frames[0] = (struct wire_python_frame){ 1, 7 };
	script_add(&ring, RING_PUT, &record, sizeof(record.python) + 8);
	script_add(&ring, RING_PUT, &(struct wire_python_status){ WIRE_PYTHON_STATUS, 1, 3, 12 },
		   sizeof(struct wire_python_status));
	script_add(&ring, RING_PUT,
		   &(struct wire_origin){ WIRE_ORIGIN, .id = 1, .python_stack = 1 },
		   sizeof(struct wire_origin));
}

static void put_wire_event(unsigned type, const struct event *event)
{
	struct wire_event wire = {
		type,
		event->source,
		event->device,
		event->module,
		event->space,
		event->pages,
		event->flags,
		event->tid,
		.native_stack = 1,
		.python_stack = 1,
		.origin = event->tid % 2,
		.time_ns = SECOND + event->time_ns,
		.addr = event->addr,
		.size = event->size,
		.aux = event->aux,
	};

	script_add(&ring, RING_PUT, &wire, sizeof(wire));
}

static void hear(const struct record *record, uint64_t before_ns)
{
	static const uint8_t wire_types[RECORD_TYPE_LIMIT] = {
		[RECORD_BLOCK_ALLOC] = WIRE_BLOCK_ALLOC,
		[RECORD_BLOCK_FREE] = WIRE_BLOCK_FREE,
		[RECORD_RESERVED] = WIRE_RESERVED,
		[RECORD_ARENA_BEGIN] = WIRE_ARENA_BEGIN,
		[RECORD_ARENA_END] = WIRE_ARENA_END,
		[RECORD_DRIVER_ALLOC] = WIRE_DRIVER_ALLOC,
		[RECORD_DRIVER_FREE] = WIRE_DRIVER_FREE,
		[RECORD_DRIVER_FAILURE] = WIRE_DRIVER_FAILURE,
		[RECORD_HANDLE_RETAIN] = WIRE_HANDLE_RETAIN,
		[RECORD_HANDLE_RELEASE] = WIRE_HANDLE_RELEASE,
		[RECORD_MAP] = WIRE_MAP,
		[RECORD_UNMAP] = WIRE_UNMAP,
		[RECORD_DEVICE] = WIRE_DEVICE_SAMPLE,
		[RECORD_HOST_REGISTER] = WIRE_HOST_REGISTER,
		[RECORD_BACKING] = WIRE_BACKING,
		[RECORD_OP_BEGIN] = WIRE_OP_BEGIN,
		[RECORD_OP_END] = WIRE_OP_END,
		[RECORD_ACCESS] = WIRE_ACCESS,
		[RECORD_KERNEL_LAUNCH] = WIRE_KERNEL_LAUNCH,
		[RECORD_WATCH] = WIRE_WATCH,
	};
	struct record copy = *record;

	codec_record(&(struct codec){ .out = &rows }, &context, &copy);
	batch_add(&batch, record, before_ns);
	batch_add(&whole, record, before_ns);
	if (wire_types[record->type])
		put_wire_event(wire_types[record->type], &record->event);
}

/* What the collector works out for itself, and no record stands for. */
static void put_wire_calls(int number)
{
	struct event event = { .addr = 4 * MIB, .size = (1 + number % 3) * MIB };

	event.module = number % (HEAP_UNDO + 1);
	put_wire_event(WIRE_HEAP_CALL, &event);
	put_wire_event(WIRE_FIRST_EVENT + number % (WIRE_NOTICE + 1 - WIRE_FIRST_EVENT), &event);
}

static void act(int seed)
{
	if (seed < TAME_SEEDS) {
		for (int i = 0; i <= seed / 3; i++)
			random_job_act();
		return;
	}
	wild_job_operate();
	for (int i = 0; i < 10; i++)
		wild_job_act();
}

static void play_round(int seed, int round)
{
	struct event named = { .addr = 1, .aux = round, .module = round, .size = MIB };

	named.stack = job_string("phase");
	job_event(RECORD_PHASE_BEGIN, named);
	act(seed);
	job_event(RECORD_MARK, named);
	job_event(RECORD_PHASE_END, named);
	job_event(RECORD_FIRST_EVENT +
			  (seed * ROUNDS + round) % (RECORD_TYPE_LIMIT - RECORD_FIRST_EVENT),
		  named);
	put_wire_calls(seed * ROUNDS + round);
	script_add(&ring, 1 + (seed + round) % (RING_ORDERS - 1), "", 0);
}

static void make_seeds(int seed)
{
	struct buf keyframe = { 0 }, recording = { 0 }, raw = { 0 };

	job_restart();
	job.listener = hear;
	record_context_reset(&context);
	put_wire_definitions();
	(seed < TAME_SEEDS ? random_job_start : wild_job_start)(seed + 1);
	for (int round = 0; round < ROUNDS; round++) {
		if (round == ROUNDS - 1)
			keyframe_save(job.model, &keyframe);
		if (round == ROUNDS - 1 && seed % 2)
			script_add(&recording, PUT_KEYFRAME, keyframe.data, keyframe.len);
		play_round(seed, round);
		batch_close(&batch, &raw);
		script_add(&recording, round == 1 && seed % 3 == 1 ? LOSE_EVENTS : PUT_EVENTS,
			   raw.data, raw.len);
		if (round == 1)
			script_add(&recording, PUT_TRUE_KEYFRAME, "", 0);
		if (round == 2 && seed % 4 == 2)
			script_add(&recording, WRAP_AROUND, "", 0);
		if (round == ROUNDS - 1)
			buf_add(&keyframe, raw.data, raw.len);
		raw.len = 0;
	}
	batch_close(&whole, &raw);
	save("records", seed, &raw);
	save("records", SEEDS + seed, &rows); /* as older formats have them */
	save("keyframe", seed, &keyframe);
	save("recording", seed, &recording);
	save("ring", seed, &ring);
}

int main(void)
{
	for (int seed = 0; seed < SEEDS; seed++)
		make_seeds(seed);
	return job_teardown(NULL);
}
