/* Physical memory behind handles, address reservations, and the mappings that join the two. */
#include "handles.h"

#include <pthread.h>
#include <stdlib.h>

#include "../common/basics.h"
#include "../common/table.h"
#include "addresses.h"
#include "card.h"
#include "faults.h"
#include "ledger.h"

/* The memory goes when both counts are zero. */
struct drv_mem_handle {
	struct table_entry entry;
	struct charge charge;
	unsigned references; /* from Create, Import and Retain */
	unsigned mappings;
	uintptr_t import_key; /* 0 unless it is an import, whose charge is the exporter's */
	struct drv_mem_handle *next_spare;
};

struct reservation {
	uintptr_t start;
	uint64_t size;
	unsigned mappings;
	struct reservation *next;
};

struct mapping {
	struct table_entry entry;
	struct drv_mem_handle *handle;
	struct reservation *reservation;
};

/* Keyed by share and device: importing the same again gives the same handle. */
struct import {
	struct table_entry entry;
	struct drv_mem_handle *handle;
};

_Thread_local bool handles_unmapping;

static struct table handles, mappings, imports;
static struct reservation *reservations;

/* malloc would reuse a value on the same thread only. This hands it to whoever comes next. */
static struct drv_mem_handle *spare_handles;

static void start_child(void)
{
	handles = mappings = imports = (struct table){ 0 };
	reservations = NULL;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

int halMemAddressReserve(void **out, size_t size, size_t alignment, void *hint, uint64_t flag)
{
	uintptr_t start;

	(void)hint;
	(void)flag;
	if (!out || !size || size > SIM_MAX_BYTES || alignment > GIB || alignment & (alignment - 1))
		return DRV_ERROR_INVALID_VALUE;
	size = round_up(size, 2 * MIB);
	driver_lock();
	start = addresses_take(ARENA_RESERVATIONS, size, alignment ? alignment : 2 * MIB);
	if (start) {
		struct reservation *reservation = sim_zalloc(sizeof(*reservation));

		*reservation = (struct reservation){ start, size, 0, reservations };
		reservations = reservation;
		*out = (void *)start;
	}
	driver_unlock();
	return start ? 0 : DRV_ERROR_OUT_OF_MEMORY;
}

static struct reservation **link_to_reservation(uintptr_t address)
{
	struct reservation **link = &reservations;

	while (*link && address - (*link)->start >= (*link)->size)
		link = &(*link)->next;
	return link;
}

int halMemAddressFree(void *ptr)
{
	struct reservation **link, *reservation;
	int err = 0;

	driver_lock();
	link = link_to_reservation((uintptr_t)ptr);
	reservation = *link;
	if (!reservation || reservation->start != (uintptr_t)ptr) {
		err = DRV_ERROR_INVALID_VALUE;
	} else if (reservation->mappings) {
		err = DRV_ERROR_BUSY;
	} else {
		*link = reservation->next;
		addresses_give(reservation->start, reservation->size);
		free(reservation);
	}
	driver_unlock();
	return err;
}

static struct drv_mem_handle *new_handle(const struct charge *charge)
{
	struct drv_mem_handle *handle = spare_handles;

	if (handle)
		spare_handles = handle->next_spare;
	else
		handle = sim_zalloc(sizeof(*handle));
	*handle = (struct drv_mem_handle){ .charge = *charge, .references = 1 };
	table_add(&handles, &handle->entry, (uintptr_t)handle);
	return handle;
}

int halMemCreateInner(struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop,
		      uint64_t flag)
{
	struct charge charge = { .requested_bytes = size };
	int err;

	if (!out || !size || !prop || flag || prop->side > HAL_SIDE_HOST_NUMA ||
	    prop->pg_type > HAL_PAGE_GIANT || size % page_bytes(prop->pg_type))
		return DRV_ERROR_INVALID_VALUE;
	if (prop->side == HAL_SIDE_DEVICE && prop->devid >= SIMNPU_MAX_DEVICES)
		return DRV_ERROR_INVALID_DEVICE;
	charge.device = prop->side == HAL_SIDE_DEVICE ? prop->devid : SIMNPU_HOST;
	charge.module = prop->module_id;
	charge.page = prop->pg_type;

	driver_lock();
	err = ledger_charge(&charge);
	if (!err)
		*out = new_handle(&charge);
	driver_unlock();
	return err;
}

int halMemCreate(struct drv_mem_handle **out, size_t size, const struct drv_mem_prop *prop,
		 uint64_t flag)
{
	return halMemCreateInner(out, size, prop, flag);
}

int handles_export(struct drv_mem_handle *handle, uint64_t *share)
{
	int err = DRV_ERROR_INVALID_VALUE;

	driver_lock();
	if (table_find(&handles, (uintptr_t)handle) && !handle->import_key) {
		if (!handle->charge.share)
			handle->charge.share = card_export(&handle->charge);
		*share = handle->charge.share;
		err = 0;
	}
	driver_unlock();
	return err;
}

static int import_share(uint64_t share, uint32_t device, struct drv_mem_handle **out)
{
	uintptr_t key = share * SIMNPU_PLACE_COUNT + device;
	struct import *import = table_find(&imports, key);
	struct charge charge;

	if (device > SIMNPU_HOST || !ledger_counters(device))
		return DRV_ERROR_INVALID_DEVICE;
	if (import) {
		import->handle->references++;
	} else if (card_import(share, &charge)) {
		charge.share = share;
		charge.device = device;
		import = sim_zalloc(sizeof(*import));
		import->handle = new_handle(&charge);
		import->handle->import_key = key;
		table_add(&imports, &import->entry, key);
		ledger_counters(device)->imported += charge.requested_bytes;
	} else {
		return DRV_ERROR_INVALID_HANDLE;
	}
	*out = import->handle;
	return 0;
}

int handles_import(uint64_t share, uint32_t device, struct drv_mem_handle **out)
{
	int err;

	driver_lock();
	err = import_share(share, device, out);
	driver_unlock();
	return err;
}

static void end_import(const struct drv_mem_handle *handle)
{
	ledger_counters(handle->charge.device)->imported -= handle->charge.requested_bytes;
	card_let_go(handle->charge.share, false);
	free(table_remove(&imports, handle->import_key));
}

static int release(struct drv_mem_handle *handle)
{
	if (!handles_unmapping && fault_strikes(SIMNPU_FAULT_RELEASE))
		return DRV_ERROR_BUSY;
	if (!table_find(&handles, (uintptr_t)handle) || !handle->references)
		return DRV_ERROR_INVALID_VALUE;
	if (--handle->references || handle->mappings)
		return 0;
	if (handle->import_key)
		end_import(handle);
	else
		ledger_refund(&handle->charge);
	table_remove(&handles, (uintptr_t)handle);
	handle->next_spare = spare_handles;
	spare_handles = handle;
	return 0;
}

int halMemReleaseInner(struct drv_mem_handle *handle)
{
	int err;

	driver_lock();
	err = release(handle);
	driver_unlock();
	return err;
}

int halMemRelease(struct drv_mem_handle *handle)
{
	return halMemReleaseInner(handle);
}

static int map(uintptr_t start, size_t size, struct drv_mem_handle *handle)
{
	struct reservation *reservation = *link_to_reservation(start);
	struct mapping *mapping;

	if (fault_strikes(SIMNPU_FAULT_MAP))
		return DRV_ERROR_BUSY;
	if (!table_find(&handles, (uintptr_t)handle) || size > handle->charge.charged_bytes)
		return DRV_ERROR_INVALID_VALUE;
	if (!reservation || start + size > reservation->start + reservation->size ||
	    table_find(&mappings, start))
		return DRV_ERROR_INVALID_VALUE;
	mapping = sim_zalloc(sizeof(*mapping));
	mapping->handle = handle;
	mapping->reservation = reservation;
	table_add(&mappings, &mapping->entry, start);
	handle->mappings++;
	reservation->mappings++;
	return 0;
}

int halMemMap(void *ptr, size_t size, size_t offset, struct drv_mem_handle *handle, uint64_t flag)
{
	int err;

	if (!size || offset || flag)
		return DRV_ERROR_INVALID_VALUE;
	driver_lock();
	err = map((uintptr_t)ptr, size, handle);
	driver_unlock();
	return err;
}

int halMemRetainAllocationHandle(struct drv_mem_handle **out, void *ptr)
{
	struct mapping *mapping;

	if (!out)
		return DRV_ERROR_INVALID_VALUE;
	driver_lock();
	mapping = table_find(&mappings, (uintptr_t)ptr);
	if (mapping) {
		mapping->handle->references++;
		*out = mapping->handle;
	}
	driver_unlock();
	return mapping ? 0 : DRV_ERROR_INVALID_VALUE;
}

static int unmap(uintptr_t start)
{
	struct mapping *mapping;

	if (fault_strikes(SIMNPU_FAULT_UNMAP))
		return DRV_ERROR_BUSY;
	mapping = table_remove(&mappings, start);
	if (!mapping)
		return DRV_ERROR_PARA_ERROR;
	mapping->handle->mappings--;
	mapping->reservation->mappings--;
	free(mapping);
	return 0;
}

int handles_unmap(void *ptr)
{
	int err;

	driver_lock();
	err = unmap((uintptr_t)ptr);
	driver_unlock();
	return err;
}
