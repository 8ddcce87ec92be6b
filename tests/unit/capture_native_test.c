/* Native stacks of every shape, against libgcc's unwinder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "../capture/frames.h"
#include "../capture/sink.h"

#define THREADS 8
#define OTHER_STACK_BYTES (256 << 10)

static struct sample sample;

static int fresh_capture(void **state)
{
	(void)state;
	sink_reset(WIRE_MAX_DEPTH, false);
	sample.stack = NULL;
	return 0;
}

static void assert_ends_with_gap(size_t depth)
{
	assert_non_null(sample.stack);
	assert_int_equal(sample.stack->depth, depth);
	assert_int_equal(sample.stack->frames[depth - 1].addr, WIRE_GAP);
}

/* With an unreadable page on either side. */
static char *map_guarded(size_t bytes)
{
	size_t page = getpagesize();
	char *all = mmap(NULL, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(all, MAP_FAILED);
	assert_int_equal(mprotect(all + page, bytes, PROT_READ | PROT_WRITE), 0);
	return all + page;
}

static void same_stack_keeps_its_id_and_is_sent_once(void **state)
{
	uint32_t ids[2][64];
	unsigned offered[2];

	(void)state;
	for (volatile unsigned round = 0; round < 2; round++) {
		for (unsigned path = 0; path < 64; path++) {
			frames_branch(&sample, sample_take, path, 6);
			assert_true(sample_agrees(&sample));
			ids[round][path] = sample.id;
		}
		offered[round] = sink.offered;
	}
	assert_int_equal(ids[0][63], 64);
	assert_memory_equal(ids[0], ids[1], sizeof(ids[0]));
	assert_int_equal(offered[0], offered[1]);
}

static void more_stacks_than_the_table_holds_stay_right(void **state)
{
	(void)state;
	sink_reset(8, false);
	for (unsigned i = 0; i < 300000; i++) {
		frames_branch(&sample, i % 64 ? sample_take_alone : sample_take, i, 18);
		assert_true(i % 64 ? sample.stack != NULL : sample_agrees(&sample));
	}
}

static void frames_of_varying_size_and_alignment_are_followed(void **state)
{
	(void)state;
	for (size_t bytes = 1; bytes < 20000; bytes += 97) {
		frames_alloca(&sample, sample_take, bytes);
		assert_true(sample_agrees(&sample));
		frames_realigned(&sample, sample_take, bytes);
		assert_true(sample_agrees(&sample));
	}
}

static void deep_stack_keeps_both_ends(void **state)
{
	static const unsigned limits[] = { 4, 5, 32, WIRE_MAX_DEPTH };

	(void)state;
	for (size_t i = 0; i < sizeof(limits) / sizeof(limits[0]); i++) {
		sink_reset(limits[i], false);
		for (unsigned bits = 0; bits <= 32; bits++) {
			frames_branch(&sample, sample_take, 0x9a4c37d1, bits);
			assert_true(sample_agrees(&sample));
		}
		frames_recurse(&sample, sample_take, 6000);
		assert_true(sample.depth > 6000);
		assert_true(sample_agrees(&sample));
	}
}

static void *capture_many(void *arg)
{
	struct sample *own = malloc(sizeof(*own));
	bool *agreed = arg;

	*agreed = own;
	for (unsigned i = 0; i < 2000 && *agreed; i++) {
		frames_branch(own, sample_take, i * 7, 10);
		*agreed = sample_agrees(own);
	}
	free(own);
	return NULL;
}

static void threads_that_race_for_the_same_stacks_all_get_them(void **state)
{
	pthread_t threads[THREADS];
	bool agreed[THREADS];

	(void)state;
	for (unsigned i = 0; i < THREADS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, capture_many, &agreed[i]), 0);
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (unsigned i = 0; i < THREADS; i++)
		assert_true(agreed[i]);
}

static void *capture_twice(void *arg)
{
	frames_other_register(arg, sample_take_alone);
	sample_take(arg);
	return NULL;
}

static void smallest_thread_stack_is_enough(void **state)
{
	pthread_attr_t attributes;
	pthread_t thread;

	(void)state;
	pthread_attr_init(&attributes);
	assert_int_equal(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN), 0);
	assert_int_equal(pthread_create(&thread, &attributes, capture_twice, &sample), 0);
	pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
	assert_true(sample_agrees(&sample));
}

static volatile sig_atomic_t handled;

static void sample_in_handler(int number)
{
	(void)number;
	frames_recurse(&sample, sample_take, 2);
	handled = true;
}

static void signal_frames_are_crossed_on_either_stack(void **state)
{
	stack_t other = { .ss_sp = map_guarded(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES };
	stack_t before;

	(void)state;
	assert_int_equal(sigaltstack(&other, &before), 0);
	for (unsigned i = 0; i < 40; i++) {
		struct sigaction action = { .sa_handler = sample_in_handler,
					    .sa_flags = i % 2 ? SA_ONSTACK : 0 };
		struct itimerval soon = { .it_value.tv_usec = 500 };

		handled = false;
		assert_int_equal(sigaction(SIGALRM, &action, NULL), 0);
		assert_int_equal(i < 2 ? raise(SIGALRM) : setitimer(ITIMER_REAL, &soon, NULL), 0);
		while (!handled)
			;
		assert_true(sample_agrees(&sample));
	}
	assert_int_equal(sigaltstack(&before, NULL), 0);
}

static void run_in_context(void)
{
	frames_recurse(&sample, sample_take, 300);
}

static void context_stack_ends_at_its_function(void **state)
{
	static ucontext_t here, there;

	(void)state;
	assert_int_equal(getcontext(&there), 0);
	there.uc_stack.ss_sp = map_guarded(OTHER_STACK_BYTES);
	there.uc_stack.ss_size = OTHER_STACK_BYTES;
	there.uc_link = &here;
	makecontext(&there, run_in_context, 0);
	assert_int_equal(swapcontext(&here, &there), 0);
	sample.depth--; /* libgcc goes on to the return address that makecontext() invented */
	assert_true(sample_agrees(&sample));
}

static void code_without_eh_frame_ends_the_stack_with_a_gap(void **state)
{
	(void)state;
	frames_without_eh_frame(&sample, sample_take_alone);
	assert_ends_with_gap(3);
	assert_true(sample.stack->frames[1].addr > (uintptr_t)frames_without_eh_frame);
	assert_true(sample.stack->frames[1].addr < (uintptr_t)frames_without_eh_frame_end);
}

static void generated_code_becomes_a_gap(void **state)
{
	size_t bytes = (uintptr_t)frames_without_eh_frame_end - (uintptr_t)frames_without_eh_frame;
	char *code = map_guarded(getpagesize());
	void (*generated)(void *, callback_fn *) = (void *)code;

	(void)state;
	memcpy(code, (const void *)frames_without_eh_frame, bytes);
	assert_int_equal(mprotect(code, getpagesize(), PROT_READ | PROT_EXEC), 0);
	__builtin___clear_cache(code, code + bytes);
	generated(&sample, sample_take_alone);
	assert_ends_with_gap(2);
}

static void wild_frame_pointer_ends_the_stack_with_a_gap(void **state)
{
	uintptr_t page = (uintptr_t)map_guarded(getpagesize());
	uintptr_t end = page + getpagesize();
	const uintptr_t wild[] = {
		0, 8, page - 16, page + 1, end - 8, end, 1ul << 47, -16ul, -24ul
	};

	(void)state;
	for (size_t i = 0; i < sizeof(wild) / sizeof(wild[0]); i++) {
		frames_corrupt(&sample, sample_take_alone, wild[i]);
		assert_ends_with_gap(3);
	}
}

static void random_stack_contents_never_fault(void **state)
{
	const uintptr_t code[] = { (uintptr_t)frames_recurse, (uintptr_t)frames_other_register,
				   (uintptr_t)getpagesize, (uintptr_t)sigaction };
	uintptr_t junk[512];
	unsigned seed = 1;

	(void)state;
	for (unsigned round = 0; round < 3000; round++) {
		for (size_t i = 0; i < 512; i++) {
			uintptr_t random = rand_r(&seed);

			if (random % 8 < 5)
				junk[i] = code[random / 8 % 4] + random / 32 % 512 - 64;
			else if (random % 8 < 7)
				junk[i] = (uintptr_t)&junk[random / 8 % 512];
			else
				junk[i] = random << random % 33;
		}
		frames_corrupt(&sample, sample_take_alone, (uintptr_t)junk);
		assert_non_null(sample.stack);
	}
}

static unsigned count_descriptors(void)
{
	unsigned count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static void through_expression(void *arg)
{
	frames_expression(arg, sample_take);
	__asm__ volatile("");
}

/* Comes before any other test that could load libunwind. */
static void libunwind_steps_over_complex_frames_and_has_no_descriptor(void **state)
{
	unsigned before = count_descriptors();

	(void)state;
	frames_other_register(&sample, sample_take);
	assert_true(sample_agrees(&sample));
	frames_other_register(&sample, through_expression);
	assert_true(sample_agrees(&sample));
	assert_int_equal(count_descriptors(), before);
	assert_null(dlerror());
	assert_null(dlsym(RTLD_DEFAULT, "unw_backtrace"));
}

/* The files take the numbers that a pipe would have had. */
static void libunwind_leaves_the_files_of_the_job_alone(void **state)
{
	int files[8];

	(void)state;
	for (size_t i = 0; i < 8; i++) {
		files[i] = memfd_create("job", 0);
		assert_int_equal(pwrite(files[i], "data", 4, 0), 4);
	}
	frames_other_register(&sample, through_expression);
	assert_true(sample_agrees(&sample));
	for (size_t i = 0; i < 8; i++) {
		assert_int_equal(lseek(files[i], 0, SEEK_CUR), 0);
		assert_int_equal(lseek(files[i], 0, SEEK_END), 4);
		close(files[i]);
	}
}

static void forked_capture_does_without_libunwind(void **state)
{
	(void)state;
	sink_reset(WIRE_MAX_DEPTH, true);
	frames_other_register(&sample, sample_take);
	assert_ends_with_gap(3);
	assert_int_equal(sample.stack->frames[1].addr, sample.expected[1]);
}

#define TEST(name) cmocka_unit_test_setup(name, fresh_capture)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(libunwind_steps_over_complex_frames_and_has_no_descriptor),
		TEST(libunwind_leaves_the_files_of_the_job_alone),
		TEST(forked_capture_does_without_libunwind),
		TEST(same_stack_keeps_its_id_and_is_sent_once),
		TEST(more_stacks_than_the_table_holds_stay_right),
		TEST(frames_of_varying_size_and_alignment_are_followed),
		TEST(deep_stack_keeps_both_ends),
		TEST(smallest_thread_stack_is_enough),
		TEST(threads_that_race_for_the_same_stacks_all_get_them),
		TEST(signal_frames_are_crossed_on_either_stack),
		TEST(context_stack_ends_at_its_function),
		TEST(code_without_eh_frame_ends_the_stack_with_a_gap),
		TEST(generated_code_becomes_a_gap),
		TEST(wild_frame_pointer_ends_the_stack_with_a_gap),
		TEST(random_stack_contents_never_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
