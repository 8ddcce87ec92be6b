/* The memo's answers against libgcc's unwinder, on stacks that are made to look alike. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "../capture/frames.h"
#include "../capture/sink.h"
#include "hook/capture/definitions.h"

#define THREADS 4
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static struct sample sample;

static int fresh_capture(void **state)
{
	(void)state;
	sink_reset(WIRE_MAX_DEPTH, false);
	return 0;
}

/* Once to define a stack, once to learn it, and from then on it is recognised. */
static void assert_way_of_round(unsigned round)
{
	assert_true(sample_agrees(&sample));
	assert_int_equal(sample.way, round < 2 ? WAY_WALK : WAY_MEMO);
}

static void recurse_and_take(void *arg)
{
	frames_recurse(arg, sample_take, 12);
	KEEP(arg);
}

static void stacks_that_share_their_inner_frames_are_all_recognised(void **state)
{
	(void)state;
	for (volatile unsigned round = 0; round < 4; round++) {
		for (unsigned path = 0; path < 4096; path++) {
			frames_branch(&sample, recurse_and_take, path, 12);
			assert_way_of_round(round);
		}
	}
}

static void go_down(unsigned path, unsigned bits);

/* Its room keeps the return addresses of earlier stacks. */
__attribute__((noinline)) static void go_down_widely(unsigned path, unsigned bits)
{
	char room[200];

	KEEP(&room);
	go_down(path, bits);
	KEEP(&room);
}

__attribute__((noinline)) static void go_down(unsigned path, unsigned bits)
{
	if (!bits)
		sample_take(&sample);
	else
		(path & 1 ? go_down_widely : go_down)(path >> 1, bits - 1);
	KEEP(path);
}

static void stacks_of_one_depth_with_frames_in_another_order_are_told_apart(void **state)
{
	(void)state;
	for (volatile unsigned round = 0; round < 4; round++) {
		for (unsigned path = 0; path < 1024; path++) {
			go_down(path, 10);
			assert_way_of_round(round);
		}
	}
}

static size_t inner_bytes;

static void take_below_alloca(void *arg)
{
	frames_alloca(arg, sample_take, inner_bytes);
	KEEP(arg);
}

static void take_below_realigned(void *arg)
{
	frames_realigned(arg, sample_take, inner_bytes);
	KEEP(arg);
}

/* Calls from either of two places, so that the same sizes do not mean the same stack. */
__attribute__((noinline)) static void split(callback_fn *inner, size_t outer_bytes, bool is_left)
{
	if (is_left) {
		frames_alloca(&sample, inner, outer_bytes);
		KEEP(inner);
	} else {
		frames_realigned(&sample, inner, outer_bytes);
		KEEP(outer_bytes);
	}
}

/* sp is the same each time, and the gaps keep the return addresses of earlier stacks. */
static void what_alloca_leaves_in_its_gaps_misleads_nothing(void **state)
{
	unsigned seed = 1, recognised = 0;

	(void)state;
	for (unsigned i = 0; i < 20000; i++) {
		size_t outer_bytes = 256 * (size_t)(1 + rand_r(&seed) % 7);

		inner_bytes = 2048 - outer_bytes;
		split(rand_r(&seed) % 2 ? take_below_alloca : take_below_realigned, outer_bytes,
		      rand_r(&seed) % 2);
		assert_true(sample_agrees(&sample));
		recognised += sample.way == WAY_MEMO;
	}
	assert_in_range(recognised, 19900, 20000);
}

static void *take_once(void *arg)
{
	frames_alloca(arg, recurse_and_take, 100);
	return NULL;
}

static void thread_profits_from_what_others_have_learnt(void **state)
{
	pthread_t threads[THREADS];

	(void)state;
	for (unsigned round = 0; round < THREADS; round++) {
		pthread_attr_t attributes;

		/* Of another size, so that no stack is used twice. */
		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, (size_t)(1 + round) << 22);
		assert_int_equal(pthread_create(&threads[round], &attributes, take_once, &sample),
				 0);
		pthread_join(threads[round], NULL);
		pthread_attr_destroy(&attributes);
		assert_way_of_round(round);
	}
}

struct racer {
	struct sample sample;
	unsigned seed, wrong, recognised;
};

static void *race(void *arg)
{
	struct racer *racer = arg;
	unsigned rare = 0;

	/* Each rare one comes twice, so that it is learnt. */
	for (unsigned i = 0; i < 45000; i++) {
		rare = i % 3 ? rare : (unsigned)rand_r(&racer->seed) % 60000;
		frames_branch(&racer->sample, sample_take, i % 3 < 2 ? rare : i % 64, 16);
		racer->wrong += !sample_agrees(&racer->sample);
		racer->recognised += racer->sample.way == WAY_MEMO;
	}
	return NULL;
}

static void lookups_stay_right_while_a_full_memo_is_emptied(void **state)
{
	static struct racer racers[THREADS];
	pthread_t threads[THREADS];

	(void)state;
	for (unsigned i = 0; i < THREADS; i++) {
		racers[i].seed = i;
		assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
	}
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (unsigned i = 0; i < THREADS; i++) {
		assert_int_equal(racers[i].wrong, 0);
		assert_true(racers[i].recognised > 0);
	}
	assert_true(sink.capture->memo.clearings > 0);
}

static void dlclose_makes_it_walk_again(void **state)
{
	(void)state;
	for (volatile unsigned round = 0; round < 5; round++) {
		if (round == 3)
			assert_int_equal(dlclose(dlopen(NULL, RTLD_NOW)), 0);
		recurse_and_take(&sample);
		assert_true(sample_agrees(&sample));
		assert_int_equal(sample.way, round == 2 || round == 4 ? WAY_MEMO : WAY_WALK);
	}
}

static void id_that_has_aged_is_replaced(void **state)
{
	uint32_t ids[6];

	(void)state;
	for (volatile unsigned round = 0; round < 6; round++) {
		if (round == 3)
			sink.capture->native_stacks.last_serial += WIRE_STACK_SLOTS / 2;
		recurse_and_take(&sample);
		assert_way_of_round(round % 3);
		ids[round] = sample.id;
	}
	assert_int_not_equal(ids[2], ids[5]);
}

static void take_in_handler(int number)
{
	(void)number;
	recurse_and_take(&sample);
}

static void stack_through_a_signal_or_libunwind_is_walked_every_time(void **state)
{
	(void)state;
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = take_in_handler }, NULL);
	for (volatile unsigned round = 0; round < 4; round++) {
		raise(SIGUSR1);
		assert_true(sample_agrees(&sample));
		assert_int_equal(sample.way, WAY_WALK);
		frames_other_register(&sample, sample_take);
		assert_true(sample_agrees(&sample));
		assert_int_equal(sample.way, WAY_LIBUNWIND);
	}
}

static void stack_that_is_too_deep_for_it_is_walked(void **state)
{
	(void)state;
	for (volatile unsigned round = 0; round < 3; round++) {
		frames_recurse(&sample, sample_take, MEMO_MAX_TRAIL_CELLS);
		assert_true(sample_agrees(&sample));
		assert_int_equal(sample.way, WAY_WALK);
	}
}

/* The Thue-Morse order and its complement have the same value in any polynomial modulo 2^64. */
static void a_deep_pattern_of_two_call_sites_is_told_from_its_opposite(void **state)
{
	static uintptr_t words[2048];
	struct window stack = { (uintptr_t)words, sizeof(words) };
	struct memo *memo = &sink.capture->memo;
	struct trail trail;

	(void)state;
	assert_true(memo_begin(memo, &trail, 1, stack));
	for (unsigned i = 0; i < 2048; i++) {
		words[i] = 0x401000 + 16 * __builtin_parity(i);
		trail_add_code(&trail, (uintptr_t)&words[i], words[i]);
	}
	memo_finish(&trail, 7);
	assert_int_equal(memo_find(memo, 1, stack), 7);
	for (unsigned i = 0; i < 2048; i++)
		words[i] ^= 16;
	assert_int_equal(memo_find(memo, 1, stack), 0);
}

#define TEST(name) cmocka_unit_test_setup(name, fresh_capture)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(stacks_that_share_their_inner_frames_are_all_recognised),
		TEST(stacks_of_one_depth_with_frames_in_another_order_are_told_apart),
		TEST(what_alloca_leaves_in_its_gaps_misleads_nothing),
		TEST(thread_profits_from_what_others_have_learnt),
		TEST(lookups_stay_right_while_a_full_memo_is_emptied),
		TEST(dlclose_makes_it_walk_again),
		TEST(id_that_has_aged_is_replaced),
		TEST(stack_through_a_signal_or_libunwind_is_walked_every_time),
		TEST(a_deep_pattern_of_two_call_sites_is_told_from_its_opposite),
		TEST(stack_that_is_too_deep_for_it_is_walked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
