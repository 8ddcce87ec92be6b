/* A job that a test acts out, one call for each event, and the model that hears of it. */
#ifndef MEMTOP_TESTS_JOB_H
#define MEMTOP_TESTS_JOB_H

#include "unit.h"

#include "analysis/ledger.h"
#include "model/model.h"

#define NPU0 (DEVICE_KIND_NPU << DEVICE_INDEX_BITS)
#define NPU1 (NPU0 + 1)
#define MODULE_HCCL 3
#define MODULE_APP 33
#define PIECE (20 * MIB)

struct acted_job {
	struct model *model;
	/* Hears each record after the model has. before_ns was the model's time until then. */
	void (*listener)(const struct record *record, uint64_t before_ns);

	/* What the next events will have. Each takes a microsecond. */
	uint64_t time_ns;
	uint32_t process, tid, stack;
	uint16_t device;
};

extern struct acted_job job;

/* Starts afresh, as thread 1 of process 1 on NPU0, with no stack. */
void job_restart(void);
int job_setup(void **state);
int job_teardown(void **state);

#define job_test(name) cmocka_unit_test_setup_teardown(name, job_setup, job_teardown)

void job_record(struct record record);
void job_event(enum record_type type, struct event event);

/* Each defines something new and returns its id. A trace's frames end with 0. */
uint32_t job_string(const char *text);
uint32_t job_python_frame(const char *file, const char *function, uint32_t line);
uint32_t job_native_frame(const char *module, const char *function);
uint32_t job_trace(const uint32_t *frames);
uint32_t job_stack(struct stack stack);

/* A new stack of one line in infer.py. */
uint32_t job_line(uint32_t line);

void job_malloc(unsigned module, uint64_t addr, int64_t size);
void job_malloc_fails(int64_t size);
void job_free(uint64_t addr);

void job_create(uint64_t handle, int64_t size);
void job_create_fails(int64_t size);
void job_map(uint64_t addr, int64_t size, uint64_t handle);
void job_unmap(uint64_t addr);
void job_release(uint64_t handle);

/* Pieces of an expandable segment, in torch_npu's order. Each handle is its address plus one. */
void job_create_pieces(uint64_t addr, int count);
void job_map_pieces(uint64_t addr, int count);
void job_roll_back_pieces(uint64_t addr, int count);
void job_unmap_pieces(uint64_t addr, int count);

void job_reserved(int64_t size);
void job_block(enum source source, uint64_t addr, int64_t size);
void job_block_free(enum source source, uint64_t addr);

/* PTA gets a segment, and hands out a block from its start. */
void job_tensor(uint64_t addr, int64_t size, int64_t segment_size);

void job_sample(int64_t capacity, int64_t free);
void job_wait(uint64_t ns);
void job_end_process(void);

/* These are of job.device. A ledger is good until the next is asked for. */
const struct device *job_device(void);
const struct totals *job_totals(enum source source);
const struct ledger *job_ledger_at(const struct moment *moment);
const struct ledger *job_ledger(void);

/* The bytes of one stack's blocks. */
int64_t job_held(const struct moment *moment, uint32_t stack, enum source source);

/* The extremes of one of the device's curves over the whole run. */
struct span job_curve(uint32_t name);

#endif
