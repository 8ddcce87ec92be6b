/* What every unit test needs: cmocka, and random numbers that are the same on every run. */
#ifndef MEMTOP_TESTS_UNIT_H
#define MEMTOP_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "util/alloc.h"
#include "util/number.h"

/* cmocka gives every test a state, and few need it. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A failed assertion leaves by longjmp, which cmocka 1.1 does not tell the analyser. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true(pointer)
#endif

/* SplitMix64. */
static inline uint64_t random_next(uint64_t *seed)
{
	uint64_t word = *seed += 0x9e3779b97f4a7c15;

	word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
	word = (word ^ word >> 27) * 0x94d049bb133111eb;
	return word ^ word >> 31;
}

static inline int64_t random_below(uint64_t *seed, uint64_t limit)
{
	return limit ? (int64_t)(random_next(seed) % limit) : 0;
}

#endif
