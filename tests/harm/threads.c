/* Scenarios of threads and forks. */
#include <limits.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "job.h"

#define THREADS 8
#define TURNS_A_FORK 24
#define ROUNDS 40

/* Threads work only by turns, so that a whole run fits in the ring however late the collector is.
 */
static sem_t turns, ready;
static atomic_bool stop;

static void *take_turns(void *unused)
{
	static _Atomic unsigned path;

	/* A thread's first call mallocs under the simulator's lock: fatal beside jemalloc's fork.
	 */
	job_churn(0, 0);
	sem_post(&ready);
	while (sem_wait(&turns) == 0 && !stop)
		job_churn(path++, 11);
	return unused;
}

static void start_workers(pthread_t *threads)
{
	CHECK(sem_init(&turns, 0, 0) == 0 && sem_init(&ready, 0, 0) == 0);
	for (int i = 0; i < THREADS; i++) {
		threads[i] = job_start(take_turns, NULL);
		CHECK(sem_wait(&ready) == 0);
	}
}

static void stop_workers(pthread_t *threads)
{
	stop = true;
	for (int i = 0; i < THREADS; i++)
		sem_post(&turns);
	for (int i = 0; i < THREADS; i++)
		job_join(threads[i]);
}

static void fork_beside_workers(int number)
{
	int status;
	pid_t child;

	for (int i = 0; i < TURNS_A_FORK; i++)
		sem_post(&turns);
	child = fork();
	if (child == 0) {
		CHECK(halMemFree(job_buffer(MIB)) == 0);
		job_churn(number, 11);
		job_write_books();
		_exit(number % 100);
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status) == number % 100);
}

void fork_among_busy_threads(const char *argument)
{
	long forks = strtol(argument, NULL, 10);
	pthread_t threads[THREADS];

	job_tensor(MIB);
	start_workers(threads);
	for (int i = 0; i < forks; i++)
		fork_beside_workers(i);
	stop_workers(threads);
	printf("%ld children, and wait() finds %s\n", forks, wait(NULL) < 0 ? "no other" : "more");
}

/* Tells each round, so that the test can choose a moment. Then fills a ring argument times. */
void mixed_rounds(const char *argument)
{
	long rings = strtol(argument, NULL, 10);
	pthread_t threads[THREADS];

	job_pause(0);
	job_tensor(MIB);
	start_workers(threads);
	for (int round = 1; round <= ROUNDS; round++) {
		fork_beside_workers(round);
		job_buffer(round * MIB);
		for (long i = 0; i < rings * 140000 / ROUNDS; i++)
			job_churn(i, 4);
		printf("%d\n", round);
	}
	stop_workers(threads);
	job_pause(-1);
}

static void *outlive(void *main_thread)
{
	job_join(*(pthread_t *)main_thread);
	for (int i = 0; i < 10; i++) {
		usleep(50000); /* for the collector to look at the process */
		job_tensor(MIB);
	}
	puts("the last thread ends");
	job_write_books();
	return NULL;
}

/* The kernel then shows the process as a zombie, with no command and no maps. */
void main_thread_ends_first(const char *argument)
{
	static pthread_t main_thread;

	if (strcmp(argument, "connected") == 0)
		job_buffer(MIB);
	main_thread = pthread_self();
	job_start(outlive, &main_thread);
	pthread_exit(NULL);
}

/* With ballast bytes of the stack in use. */
static void *allocate_and_fail(void *ballast)
{
	void *used = __builtin_alloca((size_t)ballast + 1), *none;

	__asm__ volatile("" : : "r"(used) : "memory");
	CHECK(halMemFree(job_buffer(MIB)) == 0);
	job_buffer(MIB);
	CHECK(halMemAlloc(&none, MIB << 20, DEVICE_MEMORY) == DRV_ERROR_OUT_OF_MEMORY);
	return NULL;
}

/* The process's first event, which connects, comes from the least stack that glibc allows. */
void tiny_stacks(const char *argument)
{
	size_t ballast = strtoul(argument, NULL, 10);
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(pthread_attr_init(&attributes) == 0);
	CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
	for (int i = 0; i < 20; i++) {
		CHECK(pthread_create(&thread, &attributes, allocate_and_fail, (void *)ballast) ==
		      0);
		job_join(thread);
	}
	puts("no overflow");
}

static void *allocate_though_cancelled(void *allocated)
{
	pthread_cancel(pthread_self());
	CHECK(halMemFree(job_buffer(MIB)) == 0);
	job_buffer(MIB);
	*(bool *)allocated = true;
	pthread_testcancel();
	return NULL;
}

/* The driver's calls are no cancellation points, though connecting to the collector has some. */
void pending_cancel(const char *argument)
{
	bool allocated = false;

	(void)argument;
	CHECK(job_join(job_start(allocate_though_cancelled, &allocated)) == PTHREAD_CANCELED);
	printf("cancelled %s the allocations\n", allocated ? "after" : "in");
}
