#include "wild_job.h"

#include "ipc/socket.h"

#define PROCESSES 3
#define NAMES 3
#define CUDA0 (DEVICE_KIND_CUDA << DEVICE_INDEX_BITS)

static const enum record_type of_memory[] = {
	RECORD_BLOCK_ALLOC,   RECORD_BLOCK_ALLOC,   RECORD_BLOCK_FREE,	    RECORD_RESERVED,
	RECORD_ARENA_BEGIN,   RECORD_ARENA_END,	    RECORD_DRIVER_ALLOC,    RECORD_DRIVER_ALLOC,
	RECORD_DRIVER_FREE,   RECORD_HANDLE_RETAIN, RECORD_HANDLE_RELEASE,  RECORD_HANDLE_RELEASE,
	RECORD_MAP,	      RECORD_MAP,	    RECORD_UNMAP,	    RECORD_HANDLE_EXPORT,
	RECORD_HANDLE_IMPORT, RECORD_HOST_REGISTER, RECORD_HOST_UNREGISTER, RECORD_RELABEL,
	RECORD_PHASE_BEGIN,   RECORD_PHASE_END,	    RECORD_BACKING,
};

static const enum record_type of_operators[] = {
	RECORD_OP_BEGIN, RECORD_OP_END,	       RECORD_OP_END,	  RECORD_ACCESS,
	RECORD_ACCESS,	 RECORD_KERNEL_LAUNCH, RECORD_KERNEL_RUN, RECORD_WATCH,
};

static const enum record_type polled[] = { RECORD_DEVICE,   RECORD_RSS,	     RECORD_RESIDENT,
					   RECORD_RESIDENT, RECORD_CONTEXTS, RECORD_CAPTURES };

static const uint16_t devices[] = { NPU0, NPU0, NPU0, NPU1, CUDA0, CUDA0, DEVICE_HOST };

static uint64_t seed;
static uint32_t processes[PROCESSES], pids, names[NAMES];

static int64_t below(uint64_t limit)
{
	return random_below(&seed, limit);
}

#define ANY_OF(array) (array)[below(ARRAY_LEN(array))]

static void start_process(uint32_t *id)
{
	*id = model_next_process_id(job.model);
	job_record((struct record){ RECORD_PROCESS, *id, .process = { ++pids, -1 } });
}

/* So few addresses and tokens that most events meet what another has left. */
static uint64_t any_address(void)
{
	return (1 + below(6)) * 4 * MIB;
}

static enum source usual_pool(void)
{
	static const enum source of_host[] = { SOURCE_TORCH, SOURCE_HEAP, SOURCE_MMAP };

	if (job.device == CUDA0)
		return below(2) ? SOURCE_TORCH_CACHE : SOURCE_STREAM_ORDERED;
	return job.device == DEVICE_HOST ? ANY_OF(of_host) : SOURCE_PTA;
}

static void send_of_memory(enum record_type type)
{
	struct event event = { .addr = any_address() };

	event.size = (below(5) + (type != RECORD_BACKING)) * MIB;
	event.aux = (int64_t)any_address();
	event.stack = 1 + below(WILD_STACKS);
	event.source = below(2) ? usual_pool() : below(SOURCE_COUNT);
	event.flags = below(4);
	event.flags |= below(4) ? 0 : ALLOC_UNGAUGED;
	event.pages = event.source == SOURCE_HEAP ? below(4) : 0;
	if (type == RECORD_DRIVER_ALLOC || type == RECORD_DRIVER_FAILURE)
		event.source = job.device == DEVICE_HOST ? SOURCE_PINNED : SOURCE_DRIVER;
	if (type == RECORD_DRIVER_ALLOC && job.device == CUDA0 && !below(4))
		event.source = SOURCE_MANAGED;
	if (type == RECORD_HANDLE_EXPORT || type == RECORD_HANDLE_IMPORT ||
	    type == RECORD_PHASE_BEGIN)
		event.aux = below(3);
	event.module = type == RECORD_MARK ? MARK_SNAPSHOT : below(2) ? MODULE_APP : MODULE_HCCL;
	job_event(type, event);
}

static void send_of_operators(enum record_type type)
{
	struct event event = { .addr = any_address() };

	event.size = below(2) * MIB;
	event.aux = ANY_OF(names);
	event.stack = 1 + below(WILD_STACKS);
	event.flags = type == RECORD_ACCESS ? below(ACCESS_ESCAPE + 1) : 0;
	event.module = below(4) ? (type == RECORD_WATCH ? WATCH_ON : OP_ATEN) : below(6);
	job_event(type, event);
}

static void send_polled(enum record_type type)
{
	struct event event = { .size = (1 + below(4)) * GIB };

	event.aux = below(4);
	event.module = below(16);
	job_event(type, event);
}

static uint32_t *choose_thread(void)
{
	uint32_t *id = &ANY_OF(processes);

	job.process = *id;
	job.tid = 1 + below(2);
	job.device = ANY_OF(devices);
	return id;
}

void wild_job_act(void)
{
	uint32_t *id = choose_thread();
	int64_t chance = below(400);

	if (chance < 3) {
		job_end_process();
		start_process(id);
	} else if (chance < 9) {
		job_event(RECORD_FOLD, (struct event){ .size = below(4), .aux = below(2) });
	} else if (chance < 12) {
		job_wait(MILLISECOND << below(13));
	} else if (chance < 14) {
		send_of_memory(!below(4)  ? RECORD_MARK
			       : below(3) ? RECORD_DRIVER_FAILURE
					  : RECORD_REFUSAL);
	} else if (chance < 30) {
		send_polled(ANY_OF(polled));
	} else if (chance < 100) {
		send_of_operators(ANY_OF(of_operators));
	} else {
		send_of_memory(ANY_OF(of_memory));
	}
}

void wild_job_operate(void)
{
	struct event tensor = { .addr = any_address(), .size = 2 * MIB, .flags = ACCESS_WRITE };

	choose_thread();
	tensor.source = job.device == DEVICE_HOST ? SOURCE_TORCH : usual_pool();
	job_event(RECORD_WATCH, (struct event){ .module = WATCH_ON });
	for (int i = 0; i < NAMES; i++) {
		tensor.aux = names[i];
		tensor.stack = 1 + below(WILD_STACKS);
		job_event(RECORD_OP_BEGIN,
			  (struct event){ .aux = names[i], .stack = tensor.stack });
		if (!i)
			job_block(tensor.source, tensor.addr, tensor.size);
		job_event(RECORD_ACCESS, tensor);
		job_event(RECORD_OP_END, (struct event){ 0 });
		tensor.flags = ACCESS_READ;
	}
}

void wild_job_start(uint64_t first_seed)
{
	static const char *const texts[NAMES] = { "aten::zeros", "aten::mm", "float32[2,3]" };
	unsigned features = FEATURE_DEFAULT | FEATURE_OPS | FEATURE_HEAP;

	seed = first_seed;
	for (uint32_t line = 1; line <= WILD_STACKS; line++)
		job_line(line);
	for (int i = 0; i < NAMES; i++)
		names[i] = job_string(texts[i]);
	features |= below(2) ? FEATURE_WHOLE_HEAP : 0;
	job_record((struct record){ RECORD_JOB, .job = { .features = features } });
	for (int i = 0; i < PROCESSES; i++)
		start_process(&processes[i]);
}

void wild_job_end(void)
{
	for (int i = 0; i < PROCESSES; i++) {
		job.process = processes[i];
		job_end_process();
	}
}
