/*
 * Takes and gives back every kind of memory, having found the driver's functions in the way that
 * its argument names. At each stop it leaves a snapshot, and prints the driver's own figures.
 */
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <memtop.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../sim/cuda/include/driver.h"
#include "../../sim/cuda/include/simgpu.h"

#define MIB (UINT64_C(1) << 20)
#define VERSION 12080
#define FLOAT 0x20
#define GRAPHS_RESERVED 2
#define THREADS 4
#define ROUNDS 300

#define OK(call) expect((call) == 0, #call)
#define FAILS(call) expect((call) != 0, #call)

/* clang-format off */
#define CALLS(X) \
	X(cuMemAlloc, _v2) X(cuMemAllocPitch, _v2) X(cuMemAllocManaged, ) X(cuMemFree, _v2) \
	X(cuMemAllocHost, _v2) X(cuMemHostAlloc, ) X(cuMemFreeHost, ) X(cuMemHostRegister, _v2) \
	X(cuMemHostUnregister, ) X(cuArrayCreate, _v2) X(cuArray3DCreate, _v2) X(cuArrayDestroy, ) \
	X(cuMipmappedArrayCreate, ) X(cuMipmappedArrayDestroy, ) X(cuMemCreate, ) X(cuMemRelease, ) \
	X(cuMemMap, ) X(cuMemUnmap, ) X(cuMemRetainAllocationHandle, ) X(cuMemAllocAsync, ) \
	X(cuMemAllocFromPoolAsync, ) X(cuMemFreeAsync, ) X(cuMemPoolTrimTo, ) X(cuMemPoolDestroy, ) \
	X(cuStreamSynchronize, ) X(cuCtxSynchronize, ) X(cuGraphLaunch, ) X(cuDeviceGraphMemTrim, ) \
	X(cuCtxCreate, _v4) X(cuCtxDestroy, _v2) X(cuDevicePrimaryCtxReset, _v2) \
	X(cuDevicePrimaryCtxRelease, _v2)
#define FIELD(name, suffix) __typeof__(&name##suffix)(name);
#define FIND(name, suffix) api.name = find(route, name##suffix, #name, #name #suffix);
/* clang-format on */

static struct {
	CALLS(FIELD)
} api;

static struct cu_stream *stream;

static void expect(int holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "not as expected: %s\n", what);
	exit(1);
}

static void *find(const char *route, void *linked, const char *name, const char *symbol)
{
	void *driver = dlopen("libcuda.so.1", RTLD_NOW), *found = linked;
	__typeof__(&cuGetProcAddress_v2) ask = dlsym(driver, "cuGetProcAddress_v2");

	if (strcmp(route, "dlsym") == 0) {
		found = dlsym(driver, symbol);
	} else if (strcmp(route, "default") == 0) {
		found = dlsym(RTLD_DEFAULT, symbol);
	} else if (strcmp(route, "first") == 0) {
		OK(cuGetProcAddress(name, &found, VERSION, 0));
	} else if (strcmp(route, "second") == 0) {
		OK(ask(name, &found, VERSION, 0, NULL));
	} else if (strcmp(route, "per_thread") == 0) {
		OK(ask("cuGetProcAddress", (void **)&ask, VERSION, 0, NULL));
		OK(ask(name, &found, VERSION, CU_PER_THREAD, NULL));
	}
	expect(found != NULL, symbol);
	return found;
}

static void stop(const char *name)
{
	struct simgpu_counters card, host, managed;
	uint64_t graphs;

	memtop_snapshot(name);
	OK(simgpu_counters(0, &card));
	OK(simgpu_counters(SIMGPU_HOST, &host));
	OK(simgpu_counters(SIMGPU_MANAGED, &managed));
	OK(cuDeviceGetGraphMemAttribute(0, GRAPHS_RESERVED, &graphs));
	printf("[\"%s\", {\"driver\": %" PRIu64 ", \"used\": %" PRIu64 ", \"reserved\": %" PRIu64
	       ", \"pinned\": %" PRIu64 ", \"managed\": %" PRIu64 "}]\n",
	       name, card.live - card.pool_used + card.pool_reserved + graphs, card.pool_used,
	       card.pool_reserved, host.live + host.registered, managed.live);
}

static void by_address(void)
{
	void *host[2], *own = aligned_alloc(MIB, 2 * MIB);
	uint64_t plain, pitched, managed;
	size_t pitch;

	errno = EILSEQ;
	OK(api.cuMemAlloc(&plain, 3 * MIB + 1));
	expect(errno == EILSEQ, "errno is kept");
	OK(api.cuMemAllocPitch(&pitched, &pitch, 1000, 77, 4));
	OK(api.cuMemAllocManaged(&managed, 5 * MIB, 1));
	OK(api.cuMemAllocHost(&host[0], 7 * MIB));
	OK(api.cuMemHostAlloc(&host[1], 11 * MIB, 0));
	OK(api.cuMemHostRegister(own, 2 * MIB, 0));
	FAILS(api.cuMemHostRegister(own, 2 * MIB, 0));
	FAILS(api.cuMemFree(plain + 1));
	FAILS(api.cuMemFreeHost((void *)plain));
	stop("addresses");
	OK(api.cuMemFree(plain));
	OK(api.cuMemFree(pitched));
	OK(api.cuMemFree(managed));
	OK(api.cuMemFreeHost(host[0]));
	OK(api.cuMemFreeHost(host[1]));
	OK(api.cuMemHostUnregister(own));
	free(own);
}

static void arrays(void)
{
	struct cu_array *flat, *solid, *levels;

	OK(api.cuArrayCreate(&flat, &(struct cu_array_2d){ 512, 256, FLOAT, 4 }));
	OK(api.cuArray3DCreate(&solid, &(struct cu_array_3d){ 64, 64, 32, 1, 2 }));
	OK(api.cuMipmappedArrayCreate(&levels, &(struct cu_array_3d){ 256, 64, 0, FLOAT, 1 }, 8));
	stop("arrays");
	OK(api.cuArrayDestroy(flat));
	OK(api.cuArrayDestroy(solid));
	OK(api.cuMipmappedArrayDestroy(levels));
}

static void handles(void)
{
	struct cu_allocation_properties on_card = { CU_PINNED, 0, { CU_LOCATION_DEVICE } };
	struct cu_allocation_properties on_host = { CU_PINNED, 0, { CU_LOCATION_NUMA } };
	uint64_t base, pieces[3], again, host;

	OK(cuMemAddressReserve(&base, 1024 * MIB, 0, 0, 0));
	OK(api.cuMemCreate(&host, 6 * MIB, &on_host, 0));
	for (size_t i = 0; i < 3; i++) {
		OK(api.cuMemCreate(&pieces[i], 4 * MIB, &on_card, 0));
		OK(api.cuMemMap(base + i * 4 * MIB, 4 * MIB, 0, pieces[i], 0));
		OK(api.cuMemRelease(pieces[i]));
	}
	OK(api.cuMemRetainAllocationHandle(&again, (void *)(base + 5 * MIB)));
	FAILS(api.cuMemUnmap(base, 10 * MIB));
	stop("mapped");
	OK(api.cuMemUnmap(base, 12 * MIB));
	stop("retained");
	OK(api.cuMemRelease(again));
	OK(api.cuMemRelease(host));
}

static void stream_ordered(void)
{
	struct cu_pool_properties on_card = { CU_PINNED, 0, { CU_LOCATION_DEVICE } };
	struct cu_pool_properties on_host = { CU_PINNED, 0, { CU_LOCATION_NUMA } };
	uint64_t small, large, own, plain, host, keep_all = UINT64_MAX;
	struct cu_pool *pool, *host_pool;

	OK(cuMemPoolCreate(&pool, &on_card));
	OK(cuMemPoolSetAttribute(pool, CU_POOL_RELEASE_THRESHOLD, &keep_all));
	OK(cuMemPoolCreate(&host_pool, &on_host));
	OK(api.cuMemAllocAsync(&small, 1001, NULL));
	OK(api.cuMemAllocAsync(&large, 100 * MIB, stream));
	OK(api.cuMemAllocFromPoolAsync(&own, 200 * MIB, pool, stream));
	OK(api.cuMemAllocFromPoolAsync(&host, 9 * MIB, host_pool, stream));
	OK(api.cuMemAlloc(&plain, 13 * MIB));
	FAILS(api.cuMemFreeHost((void *)large));
	stop("ordered");
	OK(api.cuMemFreeAsync(large, stream));
	OK(api.cuMemFreeAsync(plain, stream));
	OK(api.cuMemFreeAsync(host, stream));
	OK(api.cuMemFree(own));
	OK(api.cuMemAllocFromPoolAsync(&own, MIB, pool, stream));
	stop("cached");
	OK(api.cuStreamSynchronize(stream));
	stop("synchronized");
	OK(api.cuMemPoolTrimTo(pool, 0));
	stop("trimmed");
	OK(api.cuMemFreeAsync(own, stream));
	OK(api.cuMemPoolDestroy(pool));
	OK(api.cuMemFreeAsync(small, NULL));
	OK(api.cuCtxSynchronize());
}

static void graphs(void)
{
	struct cu_graph *graph;
	uint64_t inside;

	OK(cuStreamBeginCapture_v2(stream, 0));
	OK(api.cuMemAllocAsync(&inside, 40 * MIB, stream));
	OK(cuStreamEndCapture(stream, &graph));
	stop("captured");
	OK(api.cuGraphLaunch(graph, stream));
	stop("launched");
	OK(api.cuDeviceGraphMemTrim(0));
}

static void *churn(void *context)
{
	uint64_t plain, ordered;

	OK(cuCtxSetCurrent(context));
	for (size_t i = 1; i <= ROUNDS; i++) {
		OK(api.cuMemAlloc(&plain, i * 1000));
		OK(api.cuMemAllocAsync(&ordered, i * 100000, stream));
		if (i % 100) {
			OK(api.cuMemFree(plain));
			OK(api.cuMemFreeAsync(ordered, stream));
		}
		OK(api.cuStreamSynchronize(stream));
	}
	return NULL;
}

static void threads(struct cu_context *context)
{
	pthread_t all[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_create(&all[i], NULL, churn, context));
	for (size_t i = 0; i < THREADS; i++)
		OK(pthread_join(all[i], NULL));
	stop("threads");
}

static void fill_context(uint64_t size)
{
	struct cu_allocation_properties on_card = { CU_PINNED, 0, { CU_LOCATION_DEVICE } };
	struct cu_array *array;
	uint64_t address;
	void *host;

	OK(api.cuMemAlloc(&address, size));
	OK(api.cuMemAllocManaged(&address, size, 1));
	OK(api.cuMemAllocHost(&host, size));
	OK(api.cuArrayCreate(&array, &(struct cu_array_2d){ 64, 64, FLOAT, 1 }));
	OK(api.cuMemCreate(&address, 2 * MIB, &on_card, 0));
}

static void contexts(struct cu_context *primary)
{
	struct cu_context *other;

	fill_context(17 * MIB);
	OK(api.cuCtxCreate(&other, NULL, 0, 0));
	fill_context(19 * MIB);
	OK(api.cuDevicePrimaryCtxReset(0));
	stop("reset");
	OK(api.cuCtxDestroy(other));
	stop("destroyed");
	OK(cuDevicePrimaryCtxRetain(&primary, 0));
	OK(cuCtxSetCurrent(primary));
	fill_context(23 * MIB);
	OK(api.cuDevicePrimaryCtxRelease(0));
	stop("released once");
	api.cuDevicePrimaryCtxRelease(0);
	stop("released");
}

int main(int argc, char **argv)
{
	const char *route = argv[argc - 1];
	struct cu_context *primary;

	OK(cuInit(0));
	CALLS(FIND)
	OK(cuDevicePrimaryCtxRetain(&primary, 0));
	OK(cuCtxSetCurrent(primary));
	OK(cuStreamCreate(&stream, 0));
	by_address();
	arrays();
	handles();
	stream_ordered();
	graphs();
	stop("empty");
	threads(primary);
	contexts(primary);
	return 0;
}
