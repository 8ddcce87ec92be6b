#include "job.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "early.h"

void job_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
	_exit(1);
}

void *job_tensor(size_t bytes)
{
	void *tensor = NULL;

	CHECK(npu_caching_malloc(&tensor, bytes, 0) == 0);
	return tensor;
}

void *job_buffer(size_t bytes)
{
	void *buffer = NULL;

	CHECK(halMemAlloc(&buffer, bytes, DEVICE_MEMORY | HAL_FLAG_HBM) == 0);
	return buffer;
}

/* NOLINTBEGIN(misc-no-recursion) */
__attribute__((noinline)) static void turn_left(unsigned path, unsigned bits)
{
	job_churn(path, bits);
}

__attribute__((noinline)) void job_churn(unsigned path, unsigned bits)
{
	if (!bits)
		CHECK(npu_caching_free(job_tensor(512)) == 0);
	else if (path % 2)
		turn_left(path / 2, bits - 1);
	else
		job_churn(path / 2, bits - 1);
}
/* NOLINTEND(misc-no-recursion) */

void job_write_books(void)
{
	const char *path = getenv("HARM_BOOKS");
	char *json = simnpu_counters_json(), *line;
	int fd = open(path ? path : "/dev/null", O_WRONLY | O_APPEND | O_CREAT, 0600);
	int bytes = asprintf(&line, "%s\n", json);

	CHECK(fd >= 0 && bytes > 0 && write(fd, line, bytes) == bytes);
	close(fd);
	free(line);
	simnpu_json_free(json);
}

pthread_t job_start(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
	return thread;
}

void *job_join(pthread_t thread)
{
	void *result;

	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

bool job_pause(long value)
{
	char byte;

	printf("%ld\n", value);
	return read(STDIN_FILENO, &byte, 1) == 1;
}

/* The blocks are from before the hook's constructors, and go after its destructor. */
static void early_blocks(const char *argument)
{
	(void)argument;
	printf("%s\n", early_grow());
	early_at_unload(job_write_books);
	exit(0);
}

#define SCENARIO(name)      \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	scenario_fn *run;
} scenarios[] = {
	SCENARIO(busy_loader),
	SCENARIO(constructor_waits_for_thread),
	SCENARIO(early_blocks),
	SCENARIO(endless_events),
	SCENARIO(endless_plugins),
	SCENARIO(endless_stacks),
	SCENARIO(exceptions),
	SCENARIO(fork_among_busy_threads),
	SCENARIO(long_name_and_deep_stack),
	SCENARIO(main_thread_ends_first),
	SCENARIO(mixed_rounds),
	SCENARIO(no_descriptor_left),
	SCENARIO(pending_cancel),
	SCENARIO(pending_dlerror),
	SCENARIO(plugin_tls),
	SCENARIO(reused_descriptors),
	SCENARIO(run_path),
	SCENARIO(signal_handlers),
	SCENARIO(timer_signals),
	SCENARIO(tiny_stacks),
};

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; argc >= 2 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run(argc > 2 ? argv[2] : "");
			job_write_books();
			return 0;
		}
	}
	fputs("usage: job SCENARIO [ARGUMENT]\n", stderr);
	return 2;
}
