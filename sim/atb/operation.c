#include "../include/atb.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "../common/basics.h"
#include "../include/acl.h"
#include "../include/control.h"
#include "../include/mstx.h"

struct atb_operation {
	struct mstx_range workspace;
	struct atb_counters *counters;
	void *heap; /* the tool's handle; NULL if this operation is not reported */

	bool in_kernel;
	size_t count, distinct_count;
	uint64_t distinct_bytes;
	struct mstx_range ranges[ATB_MAX_REGIONS];
	void *handles[ATB_MAX_REGIONS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct atb_counters counters_by_device[1 + SIMNPU_MAX_DEVICES]; /* ATB_NO_DEVICE first */
static pthread_once_t domain_once = PTHREAD_ONCE_INIT;
static void *domain;
static _Thread_local bool refused; /* one NULL heap ends this thread's reports for good */

static void start_child(void)
{
	pthread_mutex_init(&lock, NULL);
	memset(counters_by_device, 0, sizeof(counters_by_device));
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

static void create_domain(void)
{
	domain = mstxDomainCreateA("atb");
}

static void register_heap(struct atb_operation *operation)
{
	const struct mstx_heap_desc desc = { .range = &operation->workspace };

	pthread_once(&domain_once, create_domain);
	operation->heap = mstxMemHeapRegister(domain, &desc);
	refused = !operation->heap;
}

struct atb_operation *atb_operation_begin(void *workspace, uint64_t size)
{
	struct atb_operation *operation = calloc(1, sizeof(*operation));
	struct atb_counters *counters;
	int32_t device;

	if (!operation)
		return NULL;
	if (aclrtGetDevice(&device))
		device = ATB_NO_DEVICE;
	operation->workspace = (struct mstx_range){ (uint32_t)device, workspace, size };
	operation->counters = counters = &counters_by_device[1 + device];
	if (size && !refused)
		register_heap(operation);

	pthread_mutex_lock(&lock);
	counters->operations++;
	counters->reported += operation->heap != NULL;
	counters->heap += size;
	raise_peak(&counters->peak_heap, counters->heap);
	pthread_mutex_unlock(&lock);
	return operation;
}

void atb_operation_end(struct atb_operation *operation)
{
	if (!operation)
		return;
	atb_kernel_end(operation);
	if (operation->heap)
		mstxMemHeapUnregister(domain, operation->heap);
	pthread_mutex_lock(&lock);
	operation->counters->heap -= operation->workspace.size;
	pthread_mutex_unlock(&lock);
	free(operation);
}

/* A kernel that works in place lists one tensor twice, as an input and as an output. */
static void add_range(struct atb_operation *operation, const struct atb_region *region)
{
	struct mstx_range range = {
		.device = operation->workspace.device,
		.ptr = (const char *)operation->workspace.ptr + region->offset,
		.size = round_up(region->size, 512),
	};
	uint64_t counted = 0;

	for (size_t i = 0; i < operation->count; i++)
		if (operation->ranges[i].ptr == range.ptr)
			raise_peak(&counted, operation->ranges[i].size);
	if (!counted)
		operation->distinct_count++;
	if (range.size > counted)
		operation->distinct_bytes += range.size - counted;
	operation->handles[operation->count] = NULL;
	operation->ranges[operation->count++] = range;
}

static bool regions_fit(const struct atb_region *regions, size_t count, uint64_t room)
{
	for (size_t i = 0; i < count; i++)
		if (!regions[i].size || regions[i].offset > room ||
		    regions[i].size > room - regions[i].offset)
			return false;
	return true;
}

int atb_kernel_begin(struct atb_operation *operation, const struct atb_region *regions,
		     size_t count)
{
	struct atb_counters *counters = operation->counters;

	if (operation->in_kernel)
		return -EBUSY;
	if (count > ATB_MAX_REGIONS || !regions_fit(regions, count, operation->workspace.size))
		return -EINVAL;
	operation->in_kernel = true;
	operation->count = operation->distinct_count = operation->distinct_bytes = 0;
	/* Without a context ATB registers its heap, but none of the regions. */
	if (operation->workspace.device != (uint32_t)ATB_NO_DEVICE)
		for (size_t i = 0; i < count; i++)
			add_range(operation, &regions[i]);

	if (operation->heap && operation->count) {
		const struct mstx_register_batch batch = {
			.heap = operation->heap,
			.count = operation->count,
			.ranges = operation->ranges,
			.handles_out = operation->handles,
		};

		mstxMemRegionsRegister(domain, &batch);
	}

	pthread_mutex_lock(&lock);
	counters->kernels++;
	counters->regions += operation->count;
	counters->allocs += operation->distinct_count;
	counters->used += operation->distinct_bytes;
	raise_peak(&counters->peak_used, counters->used);
	pthread_mutex_unlock(&lock);
	return 0;
}

void atb_kernel_end(struct atb_operation *operation)
{
	if (!operation->in_kernel)
		return;
	operation->in_kernel = false;
	if (operation->heap && operation->count) {
		struct mstx_region_ref refs[ATB_MAX_REGIONS];
		const struct mstx_unregister_batch batch = { operation->count, refs };

		for (size_t i = 0; i < operation->count; i++)
			refs[i] =
				(struct mstx_region_ref){ MSTX_REF_HANDLE, operation->handles[i] };
		mstxMemRegionsUnregister(domain, &batch);
	}

	pthread_mutex_lock(&lock);
	operation->counters->frees += operation->distinct_count;
	operation->counters->used -= operation->distinct_bytes;
	pthread_mutex_unlock(&lock);
}

int atb_counters(int device, struct atb_counters *out)
{
	if (device < ATB_NO_DEVICE || device >= SIMNPU_MAX_DEVICES)
		return -EINVAL;
	pthread_mutex_lock(&lock);
	*out = counters_by_device[1 + device];
	pthread_mutex_unlock(&lock);
	return 0;
}
