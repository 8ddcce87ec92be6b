/*
 * A job that does what has broken other profilers: `job SCENARIO [ARGUMENT]`. Its output depends on
 * neither timing nor memtop. Each process adds the simulator's counters to the file $HARM_BOOKS.
 */
#ifndef MEMTOP_TESTS_HARM_JOB_H
#define MEMTOP_TESTS_HARM_JOB_H

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../sim/include/simnpu.h"

#define MIB ((size_t)1 << 20)
#define DEVICE_MEMORY (HAL_FLAG_MODULE(HAL_MODULE_HCCL) | HAL_FLAG_SPACE(HAL_SPACE_DEVICE))

#define CHECK(condition) ((condition) ? (void)0 : job_fail(__FILE__, __LINE__, #condition))

_Noreturn void job_fail(const char *file, int line, const char *condition);

/* A block from the caching allocator, and one from the driver. */
void *job_tensor(size_t bytes);
void *job_buffer(size_t bytes);

/* Allocates and frees a tensor, under a stack of its own for each value of path's low bits. */
void job_churn(unsigned path, unsigned bits);

void job_write_books(void);
pthread_t job_start(void *(*routine)(void *), void *argument);
void *job_join(pthread_t thread);

/* Prints a line of JSON, and waits for a byte from the test. False at the end of the input. */
bool job_pause(long value);

typedef void scenario_fn(const char *argument);

scenario_fn fork_among_busy_threads, mixed_rounds, main_thread_ends_first, tiny_stacks;
scenario_fn pending_cancel;
scenario_fn reused_descriptors, no_descriptor_left, timer_signals, signal_handlers;
scenario_fn busy_loader, run_path, plugin_tls, pending_dlerror, exceptions;
scenario_fn constructor_waits_for_thread;
scenario_fn long_name_and_deep_stack, endless_stacks, endless_plugins, endless_events;

#endif
