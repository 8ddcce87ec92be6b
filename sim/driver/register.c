/* Registration of host memory that the program already has. It takes none. */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "../common/basics.h"
#include "../common/table.h"
#include "addresses.h"
#include "ledger.h"

#define TYPE_MASK 0xffff

struct registration {
	struct table_entry entry;
	uint64_t size;
	uintptr_t device_address;
};

static struct table registrations;

static void start_child(void)
{
	registrations = (struct table){ 0 };
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

static int add(uintptr_t address, uint64_t size, uint32_t devid, uintptr_t *device_address)
{
	struct registration *registration;

	if (devid >= SIMNPU_MAX_DEVICES || !ledger_counters(devid))
		return DRV_ERROR_INVALID_DEVICE;
	if (table_find(&registrations, address))
		return DRV_ERROR_BUSY;
	*device_address = addresses_take(ARENA_RESERVATIONS, round_up(size, 2 * MIB), 2 * MIB);
	if (!*device_address)
		return DRV_ERROR_OUT_OF_MEMORY;
	registration = sim_zalloc(sizeof(*registration));
	registration->size = size;
	registration->device_address = *device_address;
	table_add(&registrations, &registration->entry, address);
	ledger_counters(SIMNPU_HOST)->registered += size;
	return 0;
}

int halHostRegister(void *ptr, uint64_t size, uint32_t flag, uint32_t devid, void **device_ptr)
{
	bool mapped = (flag & TYPE_MASK) != HAL_REGISTER_DMA;
	uintptr_t device_address;
	int err;

	if ((flag & TYPE_MASK) >= HAL_REGISTER_TYPE_COUNT)
		return DRV_ERROR_NOT_SUPPORT;
	if (!ptr || !size || size > SIM_MAX_BYTES || (mapped && !device_ptr))
		return DRV_ERROR_INVALID_VALUE;
	driver_lock();
	err = add((uintptr_t)ptr, size, devid, &device_address);
	driver_unlock();
	if (!err && mapped)
		*device_ptr = (void *)device_address;
	return err;
}

int halHostUnregisterEx(void *ptr, uint32_t devid, uint32_t flag)
{
	struct registration *registration;

	(void)devid;
	if ((flag & TYPE_MASK) >= HAL_REGISTER_TYPE_COUNT)
		return DRV_ERROR_NOT_SUPPORT;
	driver_lock();
	registration = table_remove(&registrations, (uintptr_t)ptr);
	if (registration) {
		addresses_give(registration->device_address, round_up(registration->size, 2 * MIB));
		ledger_counters(SIMNPU_HOST)->registered -= registration->size;
	}
	driver_unlock();
	if (!registration)
		return DRV_ERROR_NOT_EXIST;
	free(registration);
	return 0;
}

/* As in the real driver, one public call is made of the other. */
int halHostUnregister(void *ptr, uint32_t devid)
{
	return halHostUnregisterEx(ptr, devid, HAL_REGISTER_HOST_TO_DEVICE);
}
