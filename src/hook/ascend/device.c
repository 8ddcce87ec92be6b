#include "hook/ascend/device.h"

#include <errno.h>
#include <stdlib.h>

#include "hook/ascend/decode.h"
#include "hook/ascend/hal.h"

#define MEMORY_DDR 1
#define MEMORY_HBM 2
#define PLATFORM_HOST 1
#define MAX_USER_IDS 64

/* The start of the driver's union of 264 bytes, with room for it to grow. */
struct memory_info {
	uint64_t total, free, huge_total, huge_free; /* giant pages are counted among the huge */
	char rest[480];
};

static bool query(unsigned index, unsigned type, uint64_t *capacity, uint64_t *free_bytes)
{
	static struct symbol symbol = { .name = "halMemGetInfo", .library = ASCEND_DRIVER_LIBRARY };
	int (*get_info)(uint32_t, unsigned, struct memory_info *) = symbol_find(&symbol, NULL);
	struct memory_info info = { 0 };

	if (!get_info || get_info(index, type, &info) != 0)
		return false;
	*capacity = info.total + info.huge_total;
	*free_bytes = info.free + info.huge_free;
	return *capacity > 0;
}

bool ascend_query_memory(unsigned index, uint64_t *capacity, uint64_t *free_bytes)
{
	/* Once HBM has answered, a failure is a gap and no reason to report DDR. Relaxed: a hint.
	 */
	static _Atomic bool has_hbm;

	if (query(index, MEMORY_HBM, capacity, free_bytes)) {
		atomic_store_explicit(&has_hbm, true, memory_order_relaxed);
		return true;
	}
	return !atomic_load_explicit(&has_hbm, memory_order_relaxed) &&
	       query(index, MEMORY_DDR, capacity, free_bytes);
}

bool ascend_runs_on_device(void)
{
	static struct symbol symbol = { .name = "drvGetPlatformInfo",
					.library = ASCEND_DRIVER_LIBRARY };
	int (*get_platform)(uint32_t *) = symbol_find(&symbol, NULL);
	int saved_errno = errno;
	uint32_t platform = PLATFORM_HOST;
	bool answered = get_platform && get_platform(&platform) == 0;

	errno = saved_errno;
	return answered && platform != PLATFORM_HOST;
}

static uint16_t translate(uint32_t user_id)
{
	/* Despite its name, it takes a user id and gives the driver's. */
	static struct symbol symbol = { .name = "rtGetVisibleDeviceIdByLogicDeviceId",
					.library = "libruntime.so" };
	int (*ask_runtime)(int32_t, int32_t *) = symbol_find(&symbol, NULL);
	int saved_errno = errno;
	int32_t logical;

	if (!ask_runtime || ask_runtime((int32_t)user_id, &logical) != 0)
		logical = ascend_visible_device(getenv("ASCEND_RT_VISIBLE_DEVICES"), user_id);
	errno = saved_errno;
	if (logical < 0 || logical >= (int32_t)DEVICE_INDEX_LIMIT)
		return DEVICE_UNKNOWN;
	return device_id(DEVICE_KIND_NPU, logical);
}

/* Asked at the first event rather than at load, since each worker sets the variable for itself. */
uint16_t ascend_device_of_user_id(uint32_t user_id)
{
	static _Atomic uint16_t known[MAX_USER_IDS]; /* relaxed: the value is all there is */
	uint16_t device;

	if (user_id >= MAX_USER_IDS)
		return DEVICE_UNKNOWN;
	device = atomic_load_explicit(&known[user_id], memory_order_relaxed);
	if (!device) {
		device = translate(user_id);
		atomic_store_explicit(&known[user_id], device, memory_order_relaxed);
	}
	return device;
}
