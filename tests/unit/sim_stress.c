/*
 * A workload for anything that watches the simulated stack. Eight threads put new blocks in random
 * slots of one array and free what was there, so most blocks are freed by another thread, and
 * their addresses and handles are reused at once. What is in the slots at the end stays alive.
 * It prints the simulator's counters.
 */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../sim/include/simnpu.h"

#define THREADS 8
#define SLOTS 512
#define DEVICES 2
#define MIB (1ULL << 20)

enum kind {
	POOLED,
	PLAIN,
	HANDLE,		 /* never mapped */
	MAPPED,		 /* unmapped, then released */
	MAPPED_RELEASED, /* only its mapping keeps it, so the memory goes inside Unmap */
};

struct block {
	enum kind kind;
	void *ptr;
	struct drv_mem_handle *handle;
};

static _Atomic(struct block *) slots[SLOTS];
static uint64_t rounds = 20000;
static int32_t logical_ids[DEVICES];
static int32_t device_count;

#define MUST(call) must(call, #call)

static void must(int err, const char *call)
{
	if (!err)
		return;
	fprintf(stderr, "sim_stress: %s failed with %d\n", call, err);
	exit(1);
}

/* SplitMix64, reduced to a range. */
static uint64_t pick(uint64_t *seed, uint64_t limit)
{
	uint64_t z = *seed += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return (z ^ z >> 31) % limit;
}

/* Up to 2^max_log2 bytes, with each power of two about as likely as the next. */
static uint64_t pick_size(uint64_t *seed, unsigned max_log2)
{
	return 1 + pick(seed, 1ULL << (6 + pick(seed, max_log2 - 5)));
}

static uint32_t pick_module(uint64_t *seed)
{
	static const uint32_t modules[] = { HAL_MODULE_APP, HAL_MODULE_HCCL, HAL_MODULE_RUNTIME,
					    HAL_MODULE_GE };

	return modules[pick(seed, 4)];
}

static void allocate_pooled(struct block *block, uint64_t *seed, int device)
{
	block->kind = POOLED;
	MUST(npu_caching_malloc(&block->ptr, pick_size(seed, 25), device));
}

static void allocate_plain(struct block *block, uint64_t *seed, int device)
{
	uint64_t size = pick_size(seed, 25);
	uint64_t flag = HAL_FLAG_MODULE(pick_module(seed)) | HAL_FLAG_SPACE(HAL_SPACE_DEVICE) |
			HAL_FLAG_HBM | (size > MIB ? HAL_FLAG_HUGE : 0) | logical_ids[device];

	block->kind = PLAIN;
	MUST(halMemAlloc(&block->ptr, size, flag));
}

static void allocate_pinned(struct block *block, uint64_t *seed)
{
	enum hal_space space = pick(seed, 2) ? HAL_SPACE_HOST : HAL_SPACE_HOST_UVA;

	block->kind = PLAIN;
	MUST(halMemAlloc(&block->ptr, pick_size(seed, 14),
			 HAL_FLAG_MODULE(HAL_MODULE_APP) | HAL_FLAG_SPACE(space)));
}

static void allocate_physical(struct block *block, uint64_t *seed, int device)
{
	struct drv_mem_prop prop = { .module_id = pick_module(seed), .pg_type = HAL_PAGE_HUGE };
	uint64_t size = (1 + pick(seed, 10)) * 2 * MIB;

	if (pick(seed, 8)) {
		prop.side = HAL_SIDE_DEVICE;
		prop.devid = logical_ids[device];
	}
	block->kind = HANDLE + pick(seed, 3);
	MUST(halMemCreate(&block->handle, size, &prop, 0));
	if (block->kind == HANDLE)
		return;
	MUST(halMemAddressReserve(&block->ptr, size, 0, NULL, 0));
	MUST(halMemMap(block->ptr, size, 0, block->handle, 0));
	if (block->kind == MAPPED_RELEASED)
		MUST(halMemRelease(block->handle));
}

static struct block *allocate(uint64_t *seed)
{
	struct block *block = calloc(1, sizeof(*block));
	int device = pick(seed, device_count);
	uint64_t choice = pick(seed, 10);

	if (!block)
		abort();
	if (choice < 5)
		allocate_pooled(block, seed, device);
	else if (choice < 7)
		allocate_plain(block, seed, device);
	else if (choice < 8)
		allocate_pinned(block, seed);
	else
		allocate_physical(block, seed, device);
	return block;
}

static void release(struct block *block)
{
	if (!block)
		return;
	if (block->kind == POOLED)
		MUST(npu_caching_free(block->ptr));
	if (block->kind == PLAIN)
		MUST(halMemFree(block->ptr));
	if (block->kind == MAPPED || block->kind == MAPPED_RELEASED) {
		MUST(halMemUnmap(block->ptr));
		MUST(halMemAddressFree(block->ptr));
	}
	if (block->kind == HANDLE || block->kind == MAPPED)
		MUST(halMemRelease(block->handle));
	free(block);
}

static void *churn(void *seed)
{
	for (uint64_t round = 0; round < rounds; round++) {
		struct block *block = allocate(seed);

		release(atomic_exchange(&slots[pick(seed, SLOTS)], block));
		if (pick(seed, 2000) == 0)
			npu_caching_empty_cache();
	}
	return NULL;
}

static int parse_number(const char *text, uint64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoull(text, &end, 10);
	return errno || *text < '0' || *text > '9' || *end ? -EINVAL : 0;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	uint64_t seeds[THREADS], seed = 1;
	char *json;

	if (argc > 3 || (argc > 1 && parse_number(argv[1], &seed)) ||
	    (argc > 2 && parse_number(argv[2], &rounds))) {
		fputs("usage: sim_stress [SEED [ALLOCATIONS_PER_THREAD]]\n", stderr);
		return 2;
	}
	MUST(rtGetDeviceCount(&device_count));
	if (device_count > DEVICES)
		device_count = DEVICES;
	for (int device = 0; device < device_count; device++)
		MUST(rtGetVisibleDeviceIdByLogicDeviceId(device, &logical_ids[device]));

	for (int i = 0; i < THREADS; i++) {
		seeds[i] = pick(&seed, UINT64_MAX);
		MUST(pthread_create(&threads[i], NULL, churn, &seeds[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	json = simnpu_counters_json();
	if (!json)
		abort();
	puts(json);
	simnpu_json_free(json);
	return 0;
}
