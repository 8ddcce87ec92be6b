/* Jobs that a Python script cannot be. The tests find lines by the comments in capitals. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../sim/include/simnpu.h"

#define DEVICE_MEMORY (HAL_FLAG_MODULE(HAL_MODULE_HCCL) | HAL_FLAG_SPACE(HAL_SPACE_DEVICE))
#define SLOTS 64
#define BURST 100000

static void *block;

__attribute__((always_inline)) static inline void take_or_die(size_t bytes, int fatal_signal)
{
	if (halMemAlloc(&block, bytes, DEVICE_MEMORY | HAL_FLAG_HBM)) /* INNER */
		raise(fatal_signal);
}

/* model::KvCache::grow(unsigned long, int), with no need for a C++ compiler. */
void grow(size_t bytes, int fatal_signal) __asm__("_ZN5model7KvCache4growEmi");

__attribute__((noinline)) void grow(size_t bytes, int fatal_signal)
{
	take_or_die(bytes, fatal_signal); /* OUTER */
}

static void tell_counters(void)
{
	char *json = simnpu_counters_json();

	puts(json);
	fflush(stdout);
	simnpu_json_free(json);
}

/* For each byte on stdin, a burst that fits in the ring and does not compress well. */
static int churn(void)
{
	static void *slots[SLOTS];
	uint64_t state = 1;

	while (getchar() != EOF) {
		for (int i = 0; i < BURST; i++) {
			void **slot;

			state = state * 6364136223846793005ULL + 1442695040888963407ULL;
			slot = &slots[(state >> 32) % SLOTS];
			if (npu_caching_free(*slot) ||
			    npu_caching_malloc(slot, 1 + (state >> 44), 0))
				return 1;
		}
		tell_counters();
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "churn") == 0)
		return churn();
	if (argc != 4 || strcmp(argv[1], "grow") != 0) {
		fputs("usage: native_job churn | grow BYTES SIGNAL\n", stderr);
		return 2;
	}
	grow(strtoull(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10)); /* MAIN */
	return 0;
}
