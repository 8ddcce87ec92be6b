/* Definitions, and libraries that come and go: with _dl_find_object, and as on older glibc. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../capture/frames.h"
#include "../capture/sink.h"
#include "hook/capture/definitions.h"
#include "hook/capture/modules.h"
#include "hook/capture/unload.h"

#ifndef PLUGIN_DIR
#define PLUGIN_DIR "tests/capture"
#endif

#define SMALL PLUGIN_DIR "/plugin_small.so"
#define LARGE PLUGIN_DIR "/plugin_large.so"
#define PYTHON PLUGIN_DIR "/plugin_python.so"

#define HANG_SECONDS 60

typedef void plugin_fn(void *arg, callback_fn *callback);

static struct sample sample;

static int fresh_capture(void **state)
{
	(void)state;
	sink_reset(WIRE_MAX_DEPTH, false);
	return 0;
}

static int without_loader(void **state)
{
	(void)state;
	modules_ask_loader(false);
	unload_forget();
	return 0;
}

static bool frame_is_in(const struct sample *taken, size_t index, const char *path)
{
	const struct wire_module *module = taken->stack->frames[index].module;
	char expected[PATH_MAX], actual[PATH_MAX];

	return module && module->path[0] == '/' && realpath(path, expected) &&
	       realpath(module->path, actual) && !strcmp(actual, expected);
}

__attribute__((noinline)) static bool sample_in_plugin(struct sample *taken, const char *path)
{
	void *handle = dlopen(path, RTLD_NOW);

	if (!handle)
		return false;
	((plugin_fn *)dlsym(handle, "plugin_call"))(taken, sample_take);
	return dlclose(handle) == 0 && sample_agrees(taken) && frame_is_in(taken, 1, path);
}

static void program_is_defined_by_its_path_and_bias(void **state)
{
	struct link_map *program;

	(void)state;
	sample_take(&sample);
	assert_true(sample_agrees(&sample));
	assert_true(frame_is_in(&sample, 0, "/proc/self/exe"));
	assert_int_equal(dlinfo(dlopen(NULL, RTLD_NOW), RTLD_DI_LINKMAP, &program), 0);
	assert_int_equal(sample.stack->frames[0].module->bias, program->l_addr);
}

static void library_opened_by_relative_path_is_defined_by_absolute_path(void **state)
{
	void *handle;

	(void)state;
	assert_int_equal(chdir(PLUGIN_DIR), 0);
	handle = dlopen("./plugin_small.so", RTLD_NOW);
	assert_non_null(handle);
	assert_int_equal(chdir("/"), 0);
	((plugin_fn *)dlsym(handle, "plugin_call"))(&sample, sample_take);
	assert_int_equal(dlclose(handle), 0);

	assert_true(sample_agrees(&sample));
	assert_true(frame_is_in(&sample, 1, SMALL));
	assert_int_equal(sample.stack->frames[1].module->build_id_bytes, 4);
	assert_memory_equal(sample.stack->frames[1].module->build_id, "\x01\x23\xab\xcd", 4);
}

static void library_at_the_address_of_a_closed_one_is_told_apart(void **state)
{
	unsigned same_address = 0;
	uint64_t last = 0;

	(void)state;
	for (volatile unsigned i = 0; i < 10; i++) {
		assert_true(sample_in_plugin(&sample, i % 2 ? SMALL : LARGE));
		same_address += sample.stack->frames[1].addr == last;
		last = sample.stack->frames[1].addr;
	}
	if (!same_address)
		skip(); /* an emulator that never reuses addresses */
}

static void dlclose_that_replaces_nothing_keeps_ids(void **state)
{
	uint32_t ids[2];

	(void)state;
	for (volatile unsigned i = 0; i < 2; i++) {
		sample_take(&sample);
		ids[i] = sample.id;
		assert_int_equal(dlclose(dlopen(SMALL, RTLD_NOW)), 0);
	}
	assert_int_not_equal(ids[0], 0);
	assert_int_equal(ids[0], ids[1]);
}

static void *open_and_close(void *path)
{
	struct sample *own = malloc(sizeof(*own));
	bool right = own;

	for (unsigned i = 0; i < 500 && right; i++)
		right = sample_in_plugin(own, path);
	free(own);
	return right ? path : NULL;
}

static void threads_that_swap_libraries_get_their_own(void **state)
{
	pthread_t threads[4];
	void *results[4];

	(void)state;
	for (size_t i = 0; i < 4; i++)
		assert_int_equal(
			pthread_create(&threads[i], NULL, open_and_close, i % 2 ? SMALL : LARGE),
			0);
	for (size_t i = 0; i < 4; i++)
		pthread_join(threads[i], &results[i]);
	for (size_t i = 0; i < 4; i++)
		assert_non_null(results[i]);
}

static sem_t inside, may_leave;

static int wait_inside(struct dl_phdr_info *info, size_t bytes, void *arg)
{
	(void)info, (void)bytes, (void)arg;
	sem_post(&inside);
	sem_wait(&may_leave);
	return 1;
}

static void *hold_loader_lock(void *arg)
{
	dl_iterate_phdr(wait_inside, arg);
	return NULL;
}

static bool sample_is_whole(void)
{
	return sample.stack && sample.stack->depth > 3 &&
	       sample.stack->frames[sample.stack->depth - 1].addr != WIRE_GAP;
}

static void neither_parent_nor_child_waits_for_dl_iterate_phdr(void **state)
{
	pthread_t thread;
	pid_t child;
	int status;

	(void)state;
	frames_other_register(&sample, sample_take_alone); /* loads libunwind */
	sem_init(&inside, 0, 0);
	sem_init(&may_leave, 0, 0);
	assert_int_equal(pthread_create(&thread, NULL, hold_loader_lock, NULL), 0);
	sem_wait(&inside);
	alarm(HANG_SECONDS);
	unload_forget();
	child = fork();
	if (child == 0) {
		alarm(HANG_SECONDS);
		sink_reset(WIRE_MAX_DEPTH, true);
		frames_recurse(&sample, sample_take_alone, 3);
		_exit(!sample_is_whole());
	}
	frames_expression(&sample, sample_take_alone);
	alarm(0);
	sem_post(&may_leave);
	pthread_join(thread, NULL);
	assert_true(sample_is_whole());
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void dropped_definition_gives_no_id_and_is_sent_again(void **state)
{
	unsigned records;

	(void)state;
	sample_take(&sample);
	records = sink.offered;
	assert_true(records >= 3);
	for (unsigned dropped = 0; dropped < records; dropped++) {
		sink_reset(WIRE_MAX_DEPTH, false);
		sink.drop_first = dropped;
		sink.drop_count = 2;
		for (volatile unsigned attempt = 0; attempt < 3; attempt++) {
			sample_take(&sample);
			assert_int_equal(sample.id, attempt == 2);
		}
		assert_true(sample_agrees(&sample));
	}
}

static void ids_wrap_past_zero(void **state)
{
	const uint32_t expected[] = { UINT32_MAX, 1, 2 };

	(void)state;
	atomic_init(&sink.capture->native_stacks.last_serial, UINT32_MAX - 1);
	for (unsigned i = 0; i < 3; i++) {
		frames_branch(&sample, sample_take, i, 2);
		assert_int_equal(sample.id, expected[i]);
		assert_true(sample_agrees(&sample));
	}
}

static void id_is_given_up_half_way_to_its_replacement(void **state)
{
	static const struct {
		uint64_t newer; /* definitions since the row before */
		uint32_t id;
	} steps[] = {
		{ 0, 1 },
		{ WIRE_STACK_SLOTS / 2 - 1, 1 },
		{ 1, WIRE_STACK_SLOTS / 2 + 2 },
		{ 0, WIRE_STACK_SLOTS / 2 + 2 },
		{ UINT64_C(1) << 32, WIRE_STACK_SLOTS / 2 + 3 }, /* a whole lap makes no id young */
	};

	(void)state;
	for (volatile size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
		sink.capture->native_stacks.last_serial += steps[i].newer;
		sample_take(&sample);
		assert_int_equal(sample.id, steps[i].id);
		assert_true(sample_agrees(&sample));
	}
}

static void ask_for_python(void *id)
{
	capture_native(sink.capture);
	*(uint32_t *)id = capture_python(sink.capture) + capture_thread_runs_python();
}

static void unknown_interpreter_that_is_loaded_late_is_reported_once(void **state)
{
	uint32_t id;
	void *handle;

	(void)state;
	ask_for_python(&id);
	assert_int_equal(id, 0);
	assert_int_equal(sink.statuses, 0);
	assert_null(dlerror());

	handle = dlopen(PYTHON, RTLD_NOW | RTLD_LOCAL);
	assert_non_null(handle);
	((plugin_fn *)dlsym(handle, "plugin_call"))(&id, ask_for_python);
	assert_int_equal(id, 0);
	assert_int_equal(dlclose(handle), 0);
	ask_for_python(&id);

	assert_int_equal(sink.statuses, 1);
	assert_false(sink.status.supported);
	assert_int_equal(sink.status.major, 3);
	assert_int_equal(sink.status.minor, 99);
	assert_int_equal(sink.status.micro, 1);
}

#define TEST(name) cmocka_unit_test_setup(name, fresh_capture)

int main(void)
{
	const struct CMUnitTest either_way[] = {
		TEST(program_is_defined_by_its_path_and_bias),
		TEST(library_opened_by_relative_path_is_defined_by_absolute_path),
		TEST(library_at_the_address_of_a_closed_one_is_told_apart),
		TEST(dlclose_that_replaces_nothing_keeps_ids),
		TEST(threads_that_swap_libraries_get_their_own),
		TEST(neither_parent_nor_child_waits_for_dl_iterate_phdr),
		TEST(dropped_definition_gives_no_id_and_is_sent_again),
	};
	const struct CMUnitTest once[] = {
		TEST(ids_wrap_past_zero),
		TEST(id_is_given_up_half_way_to_its_replacement),
		TEST(unknown_interpreter_that_is_loaded_late_is_reported_once),
	};
	int failed =
		cmocka_run_group_tests_name("without the loader", either_way, without_loader, NULL);

	modules_ask_loader(true);
	unload_forget();
	failed += cmocka_run_group_tests_name("with the loader", either_way, NULL, NULL);
	return failed + cmocka_run_group_tests(once, NULL, NULL);
}
