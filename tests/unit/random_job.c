#include "random_job.h"

#define PROCESSES 3
#define HOLDINGS 48
#define TAIL_BYTES 4096

const uint16_t random_devices[RANDOM_DEVICES] = { NPU0, NPU1, DEVICE_HOST };
struct random_truth truth;

enum kind {
	NOTHING,
	PLAIN, /* from the driver, and in no pool */
	SEGMENT,
	PIECES,
	CPU_TENSOR,
};

/* A segment has room for two tensors: one at its start, and one in its last TAIL_BYTES. */
struct held {
	enum kind kind;
	uint32_t process;
	uint16_t device;
	unsigned module;
	int64_t size;
	bool asleep;
	struct {
		int64_t size;
		uint32_t stack;
	} tensors[2];
};

static struct held all[HOLDINGS];
static uint32_t processes[PROCESSES];
static uint32_t steps[PROCESSES];
static uint64_t seed;

static int64_t below(uint64_t limit)
{
	return random_below(&seed, limit);
}

static uint64_t address_of(const struct held *held)
{
	return (held - all + 1) * GIB;
}

static uint64_t tensor_address(const struct held *held, int which)
{
	return address_of(held) + (which ? held->size - TAIL_BYTES : 0);
}

static enum source pool_of(const struct held *held)
{
	return held->kind == CPU_TENSOR ? SOURCE_TORCH : SOURCE_PTA;
}

static enum source driver_of(const struct held *held)
{
	return held->device == DEVICE_HOST ? SOURCE_PINNED : SOURCE_DRIVER;
}

static struct true_history *history(void)
{
	return &truth.devices[job.device == DEVICE_HOST ? 2 : job.device - NPU0];
}

/* For one process, or all if that is 0. */
static struct true_figures count(uint16_t device, uint32_t process)
{
	struct true_figures sum = { 0 };

	for (const struct held *held = all; held < all + HOLDINGS; held++) {
		bool is_pooled = held->kind == SEGMENT || held->kind == PIECES;

		if (!held->kind || held->device != device || (process && held->process != process))
			continue;
		if (held->kind != CPU_TENSOR && !held->asleep)
			sum.live[driver_of(held)] += held->size;
		sum.hccl += held->module == MODULE_HCCL ? held->size : 0;
		sum.reserved += is_pooled ? held->size : 0;
		sum.in_pools += is_pooled && !held->asleep ? held->size : 0;
		for (int i = 0; i < 2; i++) {
			sum.live[pool_of(held)] += held->tensors[i].size;
			sum.asleep += held->asleep ? held->tensors[i].size : 0;
			if (held->tensors[i].stack <= RANDOM_LINES)
				sum.by_line[held->tensors[i].stack] += held->tensors[i].size;
		}
	}
	return sum;
}

struct true_figures random_job_figures(uint16_t device)
{
	return count(device, 0);
}

static void note_peaks(void)
{
	struct true_figures now = count(job.device, 0);
	int64_t demand = -now.in_pools - now.asleep;

	for (int source = 0; source < SOURCE_COUNT; source++) {
		demand += now.live[source];
		history()->peak_live[source] = MAX(history()->peak_live[source], now.live[source]);
	}
	if (demand > history()->peak) {
		history()->peak = demand;
		history()->at_peak = now;
	}
}

static void add_tensor(struct held *held, int which, int64_t size)
{
	held->tensors[which].size = size;
	held->tensors[which].stack = job.stack;
	if (held->kind != CPU_TENSOR)
		job_reserved(count(job.device, job.process).reserved);
	job_block(pool_of(held), tensor_address(held, which), size);
	history()->allocs[pool_of(held)]++;
}

static void free_tensor(struct held *held, int which)
{
	job_block_free(pool_of(held), tensor_address(held, which));
	history()->frees[pool_of(held)]++;
	held->tensors[which].size = 0;
	if (held->kind == CPU_TENSOR)
		held->kind = NOTHING;
}

static void take_from_driver(const struct held *held)
{
	int pieces = (int)(held->size / PIECE);

	if (held->kind == PIECES) {
		job_create_pieces(address_of(held), pieces);
		job_map_pieces(address_of(held), pieces);
	} else {
		job_malloc(held->module, address_of(held), held->size);
	}
	history()->allocs[driver_of(held)] += held->kind == PIECES ? pieces : 1;
}

static void give_to_driver(const struct held *held)
{
	if (held->kind == PIECES)
		job_unmap_pieces(address_of(held), (int)(held->size / PIECE));
	else
		job_free(address_of(held));
	history()->frees[driver_of(held)] += held->kind == PIECES ? held->size / PIECE : 1;
}

static void empty_cache(void)
{
	for (struct held *held = all; held < all + HOLDINGS; held++) {
		if ((held->kind == SEGMENT || held->kind == PIECES) &&
		    held->process == job.process && held->device == job.device &&
		    !held->tensors[0].size && !held->tensors[1].size) {
			give_to_driver(held);
			held->kind = NOTHING;
		}
	}
}

static void fail_once(const struct held *wanted, uint64_t addr, struct true_oom *oom)
{
	int fitting = (int)below(wanted->size / PIECE);

	oom->failures++;
	if (wanted->kind == SEGMENT) {
		job_malloc_fails(wanted->size);
		oom->requested = wanted->size;
		return;
	}
	job_create_pieces(addr, fitting);
	job_create_fails(PIECE);
	job_roll_back_pieces(addr, fitting);
	history()->allocs[SOURCE_DRIVER] += fitting;
	history()->frees[SOURCE_DRIVER] += fitting;
	oom->requested = MAX(oom->requested, (fitting + 1) * PIECE);
}

/* Returns whether the retry will succeed. */
static bool run_out_of_memory(const struct held *wanted, uint64_t addr)
{
	struct true_oom *oom = &truth.ooms[truth.oom_count++];

	*oom = (struct true_oom){ .recovered = below(2), .before = count(job.device, 0) };
	job.stack = job_line(100 + truth.oom_count);
	fail_once(wanted, addr, oom);
	job_wait(MICROSECOND + below(2) * 3 * SECOND); /* a device synchronisation */
	empty_cache();
	if (!oom->recovered)
		fail_once(wanted, addr, oom);
	return oom->recovered;
}

static void allocate(struct held *held)
{
	struct held wanted = { 1 + below(4), .process = processes[below(PROCESSES)] };

	wanted.device = wanted.kind == CPU_TENSOR
				? DEVICE_HOST
				: random_devices[below(wanted.kind == PLAIN ? RANDOM_DEVICES : 2)];
	wanted.module = wanted.kind == PLAIN && below(2) ? MODULE_HCCL : MODULE_APP;
	wanted.size = wanted.kind == PIECES ? (1 + below(4)) * PIECE : (1 + below(40)) * 2 * MIB;
	job.process = wanted.process;
	job.device = wanted.device;
	if ((wanted.kind == SEGMENT || wanted.kind == PIECES) && !below(6) &&
	    truth.oom_count < RANDOM_MAX_OOMS && !run_out_of_memory(&wanted, address_of(held)))
		return;
	*held = wanted;
	if (held->kind != CPU_TENSOR)
		take_from_driver(held);
	if (held->kind != PLAIN)
		add_tensor(held, 0, held->size - TAIL_BYTES - below(1000) * 512);
}

static void run_operation(const struct held *held)
{
	struct event arena = { .addr = address_of(held), .source = SOURCE_ATB };
	int64_t size = arena.size = held->tensors[0].size;

	job_event(RECORD_ARENA_BEGIN, arena);
	job_block(SOURCE_ATB, arena.addr, size / 2);
	if (below(2))
		job_block_free(SOURCE_ATB, arena.addr);
	job_event(RECORD_ARENA_END, arena);
	history()->allocs[SOURCE_ATB]++;
	history()->frees[SOURCE_ATB]++;
	history()->peak_live[SOURCE_ATB] = MAX(history()->peak_live[SOURCE_ATB], size / 2);
}

static void change(struct held *held)
{
	int which = held->kind != CPU_TENSOR && below(2);

	job.process = held->process;
	job.device = held->device;
	if (held->kind == PLAIN) {
		give_to_driver(held);
		held->kind = NOTHING;
	} else if (held->asleep) {
		take_from_driver(held);
		held->asleep = false;
	} else if (held->kind == PIECES && held->size == PIECE && held->tensors[0].size &&
		   below(2)) {
		give_to_driver(held);
		held->asleep = true;
	} else if (held->kind == SEGMENT && held->tensors[0].size && !below(4)) {
		run_operation(held);
	} else if (held->tensors[which].size) {
		free_tensor(held, which);
	} else if (below(3)) {
		empty_cache();
	} else {
		add_tensor(held, which, 1 + below(which ? TAIL_BYTES : held->size - TAIL_BYTES));
	}
}

static void start_process(uint32_t *id)
{
	*id = model_next_process_id(job.model);
	steps[id - processes] = 0;
	job_record((struct record){ RECORD_PROCESS, *id,
				    .process = { 4001 + truth.processes++, -1, 1 } });
}

static void end_process(uint32_t id)
{
	job.process = id;
	job_end_process();
	for (struct held *held = all; held < all + HOLDINGS; held++)
		if (held->process == id)
			held->kind = NOTHING;
}

static void poll_figures(void)
{
	job.process = processes[below(PROCESSES)];
	job.device = random_devices[below(2)];
	job_sample(64 * GIB, 63 * GIB - count(job.device, 0).live[SOURCE_DRIVER]);
	job_event(RECORD_RSS, (struct event){ .size = GIB + below(GIB), .aux = below(GIB) });
	job_event(RECORD_MAPPED_FILE, (struct event){ .stack = 1, .size = below(2) * GIB });
}

static void tell_time(void)
{
	int which = (int)below(PROCESSES);

	job.process = processes[which];
	job_event(RECORD_PHASE_END, (struct event){ .addr = 1 + below(3) });
	if (below(2))
		job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 1, .aux = ++steps[which] });
	else if (below(4))
		job_event(RECORD_PHASE_BEGIN, (struct event){ .addr = 2 + below(2), .stack = 1 });
	else
		job_event(RECORD_MARK,
			  (struct event){ .module = below(MARK_KIND_COUNT), .stack = 1 });
}

void random_job_start(uint64_t first_seed)
{
	seed = first_seed;
	memset(all, 0, sizeof(all));
	memset(&truth, 0, sizeof(truth));
	job_record((struct record){ RECORD_JOB, .job = { .name = job_string("infer.py") } });
	job_record((struct record){ RECORD_ARGUMENT, 1 });
	for (uint32_t line = 1; line <= RANDOM_LINES; line++)
		job_line(line);
	job_record(
		(struct record){ RECORD_SOURCE_LINE, .source_line = { 2, 1, job_string("f()") } });
	for (int i = 0; i < PROCESSES; i++)
		start_process(&processes[i]);
}

void random_job_act(void)
{
	struct held *held = &all[below(HOLDINGS)];
	int64_t chance = below(200);

	job.tid = 1 + below(3);
	job.stack = 1 + below(RANDOM_LINES);
	if (chance < 2) {
		uint32_t *id = &processes[below(PROCESSES)];

		end_process(*id);
		start_process(id);
	} else if (chance < 20) {
		job_wait(MILLISECOND << below(13));
	} else if (chance < 30) {
		poll_figures();
	} else if (chance < 33) {
		job_event(RECORD_FOLD, (struct event){ .size = below(20), .aux = below(2) });
	} else if (chance < 38) {
		tell_time();
	} else if (held->kind) {
		change(held);
	} else {
		allocate(held);
	}
	note_peaks();
}

void random_job_end(void)
{
	for (int i = 0; i < PROCESSES; i++)
		end_process(processes[i]);
	job_record((struct record){ RECORD_JOB_EXIT, .exit = { .code = 1 } });
	job_event(RECORD_END, (struct event){ 0 });
}
