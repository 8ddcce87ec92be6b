/* Sizes, settings and fatal errors. Each library links its own hidden copy. */
#ifndef SIMNPU_BASICS_H
#define SIMNPU_BASICS_H

#include <stddef.h>
#include <stdint.h>

#define KIB (1ULL << 10)
#define MIB (1ULL << 20)
#define GIB (1ULL << 30)
#define TIB (1ULL << 40)

/* Larger than any memory, and small enough that rounding it up cannot wrap. */
#define SIM_MAX_BYTES (1ULL << 60)

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

static inline void raise_peak(uint64_t *peak, uint64_t value)
{
	if (*peak < value)
		*peak = value;
}

/* A simulator that limped on would make a test pass or fail for the wrong reason. */
__attribute__((noreturn, format(printf, 1, 2))) void sim_die(const char *format, ...);

/* These die rather than return NULL. */
__attribute__((returns_nonnull)) void *sim_zalloc(size_t size);
__attribute__((returns_nonnull)) void *sim_realloc(void *ptr, size_t size);

/* A whole number with an optional K, M, G or T, in powers of 1024. Dies on anything else. */
uint64_t sim_setting(const char *name, uint64_t fallback);

#endif
