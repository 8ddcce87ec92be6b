#include "job.h"

struct acted_job job;
static struct ledger ledger;

void job_restart(void)
{
	model_free(job.model);
	job = (struct acted_job){ .model = model_new(), .process = 1, .tid = 1, .device = NPU0 };
}

int job_setup(__attribute__((unused)) void **state)
{
	job_restart();
	return 0;
}

int job_teardown(__attribute__((unused)) void **state)
{
	model_free(job.model);
	job.model = NULL;
	ledger_free(&ledger);
	return 0;
}

void job_record(struct record record)
{
	uint64_t before_ns = job.model->time_ns;

	model_apply(job.model, &record);
	if (job.listener)
		job.listener(&record, before_ns);
}

void job_event(enum record_type type, struct event event)
{
	event.time_ns = job.time_ns += MICROSECOND;
	event.process = job.process;
	event.tid = job.tid;
	event.device = job.device;
	job_record((struct record){ type, .event = event });
}

static uint32_t define(struct record record, size_t count)
{
	record.id = MAX(count, 1);
	job_record(record);
	return record.id;
}

uint32_t job_string(const char *text)
{
	return define((struct record){ RECORD_STRING, .string = { text, strlen(text) } },
		      job.model->defs.strings.count);
}

static uint32_t define_frame(struct frame frame)
{
	return define((struct record){ RECORD_FRAME, .frame = frame },
		      job.model->defs.frames.count);
}

/* As the collector does, so that equal names have equal ids. */
static uint32_t shared_string(const char *text)
{
	for (uint32_t id = 1; id < job.model->defs.strings.count; id++)
		if (strcmp(model_string(job.model, id), text) == 0)
			return id;
	return job_string(text);
}

uint32_t job_python_frame(const char *file, const char *function, uint32_t line)
{
	struct frame frame = { FRAME_PYTHON, shared_string(file), .line = line };

	frame.function = shared_string(function);
	return define_frame(frame);
}

uint32_t job_native_frame(const char *module, const char *function)
{
	struct frame frame = { FRAME_NATIVE, .module = shared_string(module) };

	frame.function = shared_string(function);
	return define_frame(frame);
}

uint32_t job_trace(const uint32_t *frames)
{
	struct trace trace = { frames };

	while (frames[trace.depth])
		trace.depth++;
	return define((struct record){ RECORD_TRACE, .trace = trace },
		      job.model->defs.traces.count);
}

uint32_t job_stack(struct stack stack)
{
	return define((struct record){ RECORD_STACK, .stack = stack },
		      job.model->defs.stacks.count);
}

uint32_t job_line(uint32_t line)
{
	uint32_t frames[] = { job_python_frame("/srv/infer.py", "serve", line), 0 };

	return job_stack((struct stack){ .python = job_trace(frames) });
}

static void ask_driver(enum record_type type, unsigned module, uint64_t addr, int64_t size,
		       uint8_t flags)
{
	bool on_host = job.device == DEVICE_HOST;

	if (module == MODULE_APP && !on_host)
		flags |= ALLOC_POOLABLE;
	job_event(type, (struct event){ .addr = addr,
					.size = size,
					.stack = job.stack,
					.source = on_host ? SOURCE_PINNED : SOURCE_DRIVER,
					.module = module,
					.pages = PAGES_HUGE,
					.flags = flags });
}

void job_malloc(unsigned module, uint64_t addr, int64_t size)
{
	ask_driver(RECORD_DRIVER_ALLOC, module, addr, size, 0);
}

void job_malloc_fails(int64_t size)
{
	ask_driver(RECORD_DRIVER_FAILURE, MODULE_APP, 0, size, 0);
}

void job_free(uint64_t addr)
{
	job_event(RECORD_DRIVER_FREE, (struct event){ .addr = addr });
}

void job_create(uint64_t handle, int64_t size)
{
	ask_driver(RECORD_DRIVER_ALLOC, MODULE_APP, handle, size, ALLOC_HANDLE);
}

void job_create_fails(int64_t size)
{
	ask_driver(RECORD_DRIVER_FAILURE, MODULE_APP, 0, size, ALLOC_HANDLE);
}

void job_map(uint64_t addr, int64_t size, uint64_t handle)
{
	job_event(RECORD_MAP, (struct event){ .addr = addr, .size = size, .aux = (int64_t)handle });
}

void job_unmap(uint64_t addr)
{
	job_event(RECORD_UNMAP, (struct event){ .addr = addr });
}

void job_release(uint64_t handle)
{
	job_event(RECORD_HANDLE_RELEASE, (struct event){ .addr = handle });
}

void job_create_pieces(uint64_t addr, int count)
{
	for (; count-- > 0; addr += PIECE)
		job_create(addr + 1, PIECE);
}

void job_map_pieces(uint64_t addr, int count)
{
	for (; count-- > 0; addr += PIECE)
		job_map(addr, PIECE, addr + 1);
}

void job_roll_back_pieces(uint64_t addr, int count)
{
	for (; count-- > 0; addr += PIECE)
		job_release(addr + 1);
}

void job_unmap_pieces(uint64_t addr, int count)
{
	for (; count-- > 0; addr += PIECE) {
		job_unmap(addr);
		job_release(addr + 1);
	}
}

void job_reserved(int64_t size)
{
	job_event(RECORD_RESERVED, (struct event){ .size = size, .source = SOURCE_PTA });
}

void job_block(enum source source, uint64_t addr, int64_t size)
{
	job_event(
		RECORD_BLOCK_ALLOC,
		(struct event){ .addr = addr, .size = size, .stack = job.stack, .source = source });
}

void job_block_free(enum source source, uint64_t addr)
{
	job_event(RECORD_BLOCK_FREE, (struct event){ .addr = addr, .source = source });
}

void job_tensor(uint64_t addr, int64_t size, int64_t segment_size)
{
	job_malloc(MODULE_APP, addr, segment_size);
	job_reserved(model_usage(job.model, job.process, job.device)->sources[SOURCE_PTA].reserved +
		     segment_size);
	job_block(SOURCE_PTA, addr, size);
}

void job_sample(int64_t capacity, int64_t free)
{
	job_event(RECORD_DEVICE, (struct event){ .size = capacity, .aux = free });
}

void job_wait(uint64_t ns)
{
	job.time_ns += ns - MICROSECOND;
	job_event(RECORD_TICK, (struct event){ 0 });
}

void job_end_process(void)
{
	job_event(RECORD_PROCESS_END, (struct event){ 0 });
}

const struct device *job_device(void)
{
	const struct device *device = model_device(job.model, job.device);

	assert_non_null(device);
	return device;
}

const struct totals *job_totals(enum source source)
{
	return &job_device()->usage.sources[source];
}

const struct ledger *job_ledger_at(const struct moment *moment)
{
	ledger_free(&ledger);
	ledger_compute(&ledger, job.model, moment, (struct scope){ .device = job.device });
	return &ledger;
}

const struct ledger *job_ledger(void)
{
	struct moment now = { 0 };

	moment_take_now(&now, job.model);
	job_ledger_at(&now);
	moment_free(&now);
	return &ledger;
}

int64_t job_held(const struct moment *moment, uint32_t stack, enum source source)
{
	int64_t bytes = 0;

	vec_each(holding, &moment->holdings) {
		const struct tally_key *key = &job.model->tallies.all.items[holding->tally].key;

		if (key->kind == TALLY_BLOCKS && key->stack == stack && key->source == source)
			bytes += holding->value.bytes;
	}
	return bytes;
}

struct span job_curve(uint32_t name)
{
	return curve_between(device_curve(job_device(), name), 0, job.model->time_ns + 1);
}
