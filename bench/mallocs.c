/*
 * `mallocs THREADS BLOCKS [LIVE [STACKS]]`: each thread replaces its oldest block BLOCKS times,
 * from STACKS stacks of depth 30 in no order. It prints its events and their CPU time, and with a
 * fifth argument then keeps its blocks until its input ends.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEPTH 30
#define FIXED_FRAMES 4 /* those of the thread's start, and run() */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static unsigned long block_count, live_count = 1000, stack_count = 200;
static pthread_barrier_t all_done;

static void *descend(unsigned path, unsigned frames, size_t size);

__attribute__((noinline)) static void *turn(unsigned path, unsigned frames, size_t size)
{
	void *block =
		!frames ? malloc(size) : (path & 1 ? turn : descend)(path / 2, frames - 1, size);

	KEEP(path);
	return block;
}

/* The stacks differ in their outer frames only, which is the hard case for a memo. */
__attribute__((noinline)) static void *descend(unsigned path, unsigned frames, size_t size)
{
	void *block =
		!frames ? malloc(size) : (path & 1 ? turn : descend)(path / 2, frames - 1, size);

	KEEP(block);
	return block;
}

static void *run(void *argument)
{
	void **live = calloc(live_count, sizeof(*live));
	uint64_t random = (uintptr_t)argument + 1;

	for (unsigned long i = 0; live && i < block_count; i++) {
		unsigned path;

		random = random * 6364136223846793005u + 1442695040888963407u;
		path = (random >> 33) % stack_count;
		free(live[i % live_count]);
		live[i % live_count] = descend(path, DEPTH - FIXED_FRAMES, 16 + path % 200 * 4);
	}
	pthread_barrier_wait(&all_done);
	return live;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	unsigned long thread_count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0, frees;
	static pthread_t threads[1024];
	double start_ns = cpu_ns();
	char byte;

	if (!thread_count || thread_count > sizeof(threads) / sizeof(threads[0]))
		return 2;
	block_count = strtoul(argv[2], NULL, 10);
	live_count = argc > 3 ? strtoul(argv[3], NULL, 10) : live_count;
	stack_count = argc > 4 ? strtoul(argv[4], NULL, 10) : stack_count;
	if (!live_count || !stack_count)
		return 2;
	pthread_barrier_init(&all_done, NULL, thread_count);
	for (uintptr_t i = 0; i < thread_count; i++)
		if (pthread_create(&threads[i], NULL, run, (void *)i))
			return 1;
	for (unsigned i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	frees = block_count > live_count ? block_count - live_count : 0;
	printf("{\"events\": %lu, \"cpu_ns\": %.0f, \"pid\": %d}\n",
	       thread_count * (block_count + frees), cpu_ns() - start_ns, getpid());
	fflush(stdout);
	while (argc > 5 && read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	return 0;
}
