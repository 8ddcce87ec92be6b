/* Scenarios of descriptors and signals. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "job.h"

#define FILES 100
#define MOST_DESCRIPTORS 256
#define TICKS 200
#define HANDLER_STACK_BYTES (32 << 10)

static void close_from(int first)
{
	for (int fd = first; fd < MOST_DESCRIPTORS; fd++)
		close(fd);
}

/* The second round's files take whatever numbers the hook was given in the first. */
void reused_descriptors(const char *argument)
{
	(void)argument;
	for (int round = 0; round < 3; round++) {
		close_from(3);
		for (int i = 0; round && i < FILES; i++)
			CHECK(memfd_create("job", 0) == 3 + i);
		job_buffer(MIB);
		for (unsigned path = 0; path < 256; path++)
			job_churn(path, 8 + round);
		for (int i = 0; round && i < FILES; i++)
			CHECK(lseek(3 + i, 0, SEEK_END) == 0);
		printf("the next descriptor is %d\n", dup(STDOUT_FILENO));
	}
}

/* argument is how many are free at the first event. Connecting takes two. */
void no_descriptor_left(const char *argument)
{
	struct rlimit limit = { MOST_DESCRIPTORS, MOST_DESCRIPTORS };

	CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	while (dup(STDOUT_FILENO) >= 0)
		;
	close_from(MOST_DESCRIPTORS - (int)strtol(argument, NULL, 10));
	job_buffer(MIB);
	close_from(3);
	usleep(200000); /* the hook tries again after 100 ms */
	job_buffer(2 * MIB);
	puts("allocated twice");
}

static volatile sig_atomic_t ticks;

static void tick(int number)
{
	(void)number;
	ticks++;
}

/* No SA_RESTART, and the timer runs from before the first event. */
void timer_signals(const char *argument)
{
	struct sigaction action = { .sa_handler = tick };
	struct itimerval timer = { { 0, 100 }, { 0, 100 } };

	(void)argument;
	CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
	for (unsigned i = 0; i < 10000; i++) {
		errno = EXDEV;
		CHECK(halMemFree(job_buffer(MIB + i)) == 0);
		CHECK(errno == EXDEV);
		job_churn(i, 10);
	}
	while (ticks < TICKS)
		pause();
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL) == 0);
	puts("errno was kept");
}

static void allocate_in_handler(int number)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): raise() interrupts nothing. */
	job_buffer(number * MIB);
}

static void print_signal_state(void)
{
	struct sigaction action;
	sigset_t blocked;
	stack_t stack;

	CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0 && sigaltstack(NULL, &stack) == 0);
	printf("a stack of %zu;", stack.ss_size);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 &&
		    (action.sa_handler != SIG_DFL || sigismember(&blocked, number)))
			printf(" %d", number);
	putchar('\n');
}

/* Ends in a crash, which must be the job's to have. */
void signal_handlers(const char *argument)
{
	static char memory[HANDLER_STACK_BYTES];
	struct sigaction action = { .sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK };

	print_signal_state();
	CHECK(sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL) == 0);
	CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
	action.sa_flags = 0;
	CHECK(sigaction(SIGUSR2, &action, NULL) == 0 && raise(SIGUSR2) == 0);
	print_signal_state();
	job_write_books();
	CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) == 0);
	raise((int)strtol(argument, NULL, 10));
}
