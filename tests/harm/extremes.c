/* Scenarios of sheer size. An endless one does a batch for each byte of input. */
#include "job.h"

#define DEPTH 5000
#define STACKS_A_BATCH 20000 /* with eight slots or so each, they fit in the ring */
#define TENSORS_A_BATCH 100000

#define TEN(text) text text text text text text text text text text

/* A C++ function whose name has 100,000 letters. */
void long_name(int depth) __asm__("_Z100000" TEN(TEN(TEN(TEN("abcdefghij")))) "i");

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) void long_name(int depth)
{
	if (depth)
		long_name(depth - 1);
	else
		job_tensor(MIB);
}

void long_name_and_deep_stack(const char *argument)
{
	(void)argument;
	long_name(DEPTH);
	puts("back at the top");
}

__attribute__((noinline)) static void run_out(void)
{
	void *none;

	CHECK(halMemAlloc(&none, MIB << 20, DEVICE_MEMORY) == DRV_ERROR_OUT_OF_MEMORY);
}

__attribute__((noinline)) static void every_batch(void)
{
	job_tensor(MIB);
}

__attribute__((noinline)) static void first_and_last(void)
{
	job_tensor(2 * MIB);
}

void endless_stacks(const char *argument)
{
	unsigned path = 0;

	(void)argument;
	for (volatile int turn = 0; turn < 2; turn++) {
		first_and_last();
		for (long round = 0; !turn && job_pause(round); round++) {
			every_batch();
			for (int i = 0; i < STACKS_A_BATCH; i++)
				job_churn(path++, 19);
		}
	}
	run_out();
}

void endless_events(const char *argument)
{
	static void *tensors[64];
	unsigned seed = 1;

	(void)argument;
	for (long round = 0; job_pause(round); round++) {
		for (int i = 0; i < TENSORS_A_BATCH; i++) {
			void **tensor = &tensors[rand_r(&seed) % 64];

			CHECK(npu_caching_free(*tensor) == 0);
			*tensor = job_tensor(1 + rand_r(&seed) % MIB);
		}
	}
}
