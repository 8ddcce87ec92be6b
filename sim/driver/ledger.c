#include "ledger.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../common/basics.h"
#include "card.h"
#include "faults.h"

struct device {
	bool open;
	struct simnpu_driver_counters counters; /* others, free and capacity are filled on demand */
	uint64_t module_charged[HAL_MODULE_COUNT];
	uint64_t module_peak[HAL_MODULE_COUNT];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device devices[SIMNPU_PLACE_COUNT];

static struct {
	uint64_t device_count; /* 0 until the settings are read */
	uint64_t capacity_bytes;
	uint64_t host_capacity_bytes;
	uint64_t opening_bytes;
	uint64_t padding_bytes;
} settings;

static void read_settings(void)
{
	settings.device_count = sim_setting("SIMNPU_DEVICES", 8);
	settings.capacity_bytes = sim_setting("SIMNPU_CAPACITY", 64 * GIB);
	settings.host_capacity_bytes = sim_setting("SIMNPU_HOST_CAPACITY", 16 * GIB);
	settings.opening_bytes = sim_setting("SIMNPU_HIDDEN", 0);
	settings.padding_bytes = sim_setting("SIMNPU_PADDING", 0);
	if (settings.device_count < 1 || settings.device_count > SIMNPU_MAX_DEVICES)
		sim_die("SIMNPU_DEVICES must be from 1 to %d", SIMNPU_MAX_DEVICES);
}

void driver_lock(void)
{
	pthread_mutex_lock(&lock);
	if (!settings.device_count)
		read_settings();
}

void driver_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

/* Unlike driver_lock() this reads no settings: the child may yet want to choose its own. */
static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

/* Device memory is not inherited. */
static void start_child(void)
{
	memset(devices, 0, sizeof(devices));
	card_forget();
	driver_unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(before_fork, driver_unlock, start_child);
}

uint64_t page_bytes(enum hal_page page)
{
	return page == HAL_PAGE_GIANT ? GIB : page == HAL_PAGE_HUGE ? 2 * MIB : 4 * KIB;
}

static bool exists(uint32_t id)
{
	return id < settings.device_count || id == SIMNPU_HOST || id == SIMNPU_MANAGED;
}

static uint64_t capacity_of(uint32_t id)
{
	if (id == SIMNPU_MANAGED)
		return 8 * TIB;
	return id == SIMNPU_HOST ? settings.host_capacity_bytes : settings.capacity_bytes;
}

static int open_device(uint32_t id)
{
	uint64_t bytes = id >= SIMNPU_HOST ? 0 : settings.opening_bytes;

	if (!exists(id))
		return DRV_ERROR_INVALID_DEVICE;
	if (devices[id].open)
		return 0;
	if (!card_take(id, bytes, capacity_of(id)))
		return DRV_ERROR_OUT_OF_MEMORY;
	devices[id].counters.hidden += bytes;
	devices[id].open = true;
	return 0;
}

static bool take_pages(struct charge *charge)
{
	if (fault_strikes(SIMNPU_FAULT_ALLOC) || charge->requested_bytes > SIM_MAX_BYTES)
		return false;
	if (charge->page != HAL_PAGE_NORMAL && fault_strikes(SIMNPU_FAULT_HUGE_PAGES))
		return false;
	charge->charged_bytes = round_up(charge->requested_bytes + settings.padding_bytes,
					 page_bytes(charge->page));
	return card_take(charge->device, charge->charged_bytes, capacity_of(charge->device));
}

int ledger_charge(struct charge *charge)
{
	struct simnpu_driver_counters *counters;
	struct device *device;
	int err = open_device(charge->device);

	if (err == DRV_ERROR_INVALID_DEVICE)
		return err;
	device = &devices[charge->device];
	counters = &device->counters;
	if (err || !take_pages(charge)) {
		counters->failures++;
		return DRV_ERROR_OUT_OF_MEMORY;
	}
	if (!simnpu_module_name(charge->module))
		charge->module = HAL_MODULE_UNKNOWN;

	counters->allocs++;
	counters->live += charge->requested_bytes;
	counters->charged += charge->charged_bytes;
	counters->module_live[charge->module] += charge->requested_bytes;
	device->module_charged[charge->module] += charge->charged_bytes;
	raise_peak(&counters->peak, counters->live);
	raise_peak(&counters->peak_charged, counters->charged);
	raise_peak(&device->module_peak[charge->module], device->module_charged[charge->module]);
	return 0;
}

void ledger_refund(const struct charge *charge)
{
	struct device *device = &devices[charge->device];

	device->counters.frees++;
	device->counters.live -= charge->requested_bytes;
	device->counters.charged -= charge->charged_bytes;
	device->counters.module_live[charge->module] -= charge->requested_bytes;
	device->module_charged[charge->module] -= charge->charged_bytes;
	if (charge->share)
		card_let_go(charge->share, true);
	else
		card_give(charge->device, charge->charged_bytes);
}

struct simnpu_driver_counters *ledger_counters(uint32_t device)
{
	return exists(device) ? &devices[device].counters : NULL;
}

static void read_counters(uint32_t id, struct simnpu_driver_counters *out)
{
	uint64_t held;

	*out = devices[id].counters;
	out->capacity = capacity_of(id);
	out->others = card_others(id);
	held = out->charged + out->hidden + out->others;
	out->free = held < out->capacity ? out->capacity - held : 0;
}

int simnpu_driver_counters(uint32_t device, struct simnpu_driver_counters *out)
{
	int err = DRV_ERROR_INVALID_DEVICE;

	driver_lock();
	if (exists(device)) {
		read_counters(device, out);
		err = 0;
	}
	driver_unlock();
	return err;
}

size_t simnpu_holders(uint32_t device, struct simnpu_holder *holders, size_t room)
{
	size_t count;

	driver_lock();
	count = exists(device) ? card_holders(device, holders, room) : 0;
	driver_unlock();
	return count;
}

static int hide(uint32_t id, int64_t bytes)
{
	uint64_t magnitude = bytes < 0 ? -(uint64_t)bytes : (uint64_t)bytes;

	if (!exists(id))
		return DRV_ERROR_INVALID_DEVICE;
	if (bytes < 0 && magnitude > devices[id].counters.hidden)
		return DRV_ERROR_INVALID_VALUE;
	if (bytes < 0)
		card_give(id, magnitude);
	else if (!card_take(id, magnitude, capacity_of(id)))
		return DRV_ERROR_OUT_OF_MEMORY;
	devices[id].counters.hidden += (uint64_t)bytes;
	return 0;
}

int simnpu_hide(uint32_t device, int64_t bytes)
{
	int err;

	driver_lock();
	err = hide(device, bytes);
	driver_unlock();
	return err;
}

int drvGetDevNum(uint32_t *count)
{
	if (!count)
		return DRV_ERROR_INVALID_VALUE;
	driver_lock();
	*count = settings.device_count;
	driver_unlock();
	return 0;
}

int drvDeviceGetPhyIdByIndex(uint32_t logical, uint32_t *physical)
{
	uint32_t count;

	if (!physical || drvGetDevNum(&count) || logical >= count)
		return DRV_ERROR_INVALID_VALUE;
	*physical = logical + sim_setting("SIMNPU_FIRST_PHYSICAL", 0);
	return 0;
}

int halDeviceOpen(uint32_t devid, void *in, void *out)
{
	int err;

	(void)in;
	(void)out;
	driver_lock();
	err = open_device(devid);
	driver_unlock();
	return err;
}

/* Every field is non-trivial, so a reader that sums the wrong ones gets a wrong figure. */
static void split_by_page_type(const struct simnpu_driver_counters *counters, struct MemInfo *info)
{
	info->total = counters->capacity / 8;
	info->free = counters->free / 8;
	info->huge_total = counters->capacity - info->total;
	info->huge_free = counters->free - info->free;
	info->giant_total = info->huge_total / GIB * GIB;
	info->giant_free = info->huge_free / GIB * GIB;
}

int halMemGetInfo(uint32_t devid, unsigned type, struct MemInfo *info)
{
	struct simnpu_driver_counters counters;
	int err = 0;

	if (!info || devid >= SIMNPU_MAX_DEVICES)
		return DRV_ERROR_INVALID_VALUE;
	if (type != HAL_INFO_DDR && type != HAL_INFO_HBM)
		return DRV_ERROR_NOT_SUPPORT;
	driver_lock();
	if (!devices[devid].open)
		err = DRV_ERROR_INVALID_DEVICE;
	else if (fault_strikes(SIMNPU_FAULT_GET_INFO))
		err = DRV_ERROR_IOCTL_FAIL;
	else
		read_counters(devid, &counters);
	driver_unlock();
	if (err)
		return err;

	memset(info, 0, sizeof(*info));
	if (type == HAL_INFO_HBM)
		split_by_page_type(&counters, info);
	return 0;
}

/* Of the modules that ever held memory and are not yet listed, the one that holds most; or -1. */
static int largest_module(const struct device *device, const bool *listed)
{
	int best = -1;

	for (int module = 0; module < HAL_MODULE_COUNT; module++) {
		if (listed[module] || !device->module_peak[module])
			continue;
		if (best < 0 || device->module_charged[module] > device->module_charged[best])
			best = module;
	}
	return best;
}

int halGetMemUsageInfo(uint32_t devid, struct mem_module_usage *usage, size_t room, size_t *count)
{
	bool listed[HAL_MODULE_COUNT] = { false };

	if (devid > SIMNPU_HOST || !usage || !room || !count)
		return DRV_ERROR_INVALID_VALUE;
	driver_lock();
	for (*count = 0; *count < room; ++*count) {
		struct mem_module_usage *row = &usage[*count];
		int module = largest_module(&devices[devid], listed);

		if (module < 0)
			break;
		listed[module] = true;
		*row = (struct mem_module_usage){
			.current_bytes = devices[devid].module_charged[module],
			.peak_bytes = devices[devid].module_peak[module],
		};
		snprintf(row->name, sizeof(row->name), "%s", simnpu_module_name(module));
	}
	driver_unlock();
	return 0;
}
