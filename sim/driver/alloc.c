/* halMemAlloc and halMemFree. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../common/basics.h"
#include "../common/table.h"
#include "addresses.h"
#include "faults.h"
#include "ledger.h"

struct allocation {
	struct table_entry entry;
	struct charge charge;
};

static struct table allocations;

/* The parent's addresses stay taken, so freeing one in the child fails and harms nothing. */
static void start_child(void)
{
	allocations = (struct table){ 0 };
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

static int decode_flag(uint64_t flag, struct charge *charge)
{
	switch (flag >> 10 & 0xf) {
	case HAL_SPACE_DEVICE:
	case HAL_SPACE_DVPP:
		charge->device = flag & 0x3ff;
		if (charge->device >= SIMNPU_MAX_DEVICES)
			return DRV_ERROR_INVALID_DEVICE;
		break;
	case HAL_SPACE_HOST:
		charge->device = SIMNPU_HOST;
		break;
	case HAL_SPACE_HOST_UVA:
		if (flag & (HAL_FLAG_HUGE | HAL_FLAG_GIANT))
			return DRV_ERROR_NOT_SUPPORT;
		charge->device = SIMNPU_HOST;
		break;
	case HAL_SPACE_SVM:
	case HAL_SPACE_UVM:
		charge->device = SIMNPU_MANAGED;
		break;
	default:
		return DRV_ERROR_NOT_SUPPORT;
	}
	charge->module = flag >> 56;
	if (flag & HAL_FLAG_GIANT)
		charge->page = HAL_PAGE_GIANT;
	else if (flag & HAL_FLAG_HUGE)
		charge->page = HAL_PAGE_HUGE;
	return 0;
}

/* Pinned memory is resident from the start, and is no part of the malloc heap. */
static uintptr_t pin_host_pages(uint64_t size)
{
	void *ptr = mmap(NULL, size, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	return ptr == MAP_FAILED ? 0 : (uintptr_t)ptr;
}

static uintptr_t place(const struct charge *charge, uint64_t alignment)
{
	enum arena arena = charge->page == HAL_PAGE_NORMAL ? ARENA_SMALL_PAGES : ARENA_LARGE_PAGES;

	if (charge->device == SIMNPU_HOST)
		return pin_host_pages(charge->charged_bytes);
	if (alignment < page_bytes(charge->page))
		alignment = page_bytes(charge->page);
	return addresses_take(arena, charge->charged_bytes, alignment);
}

int halMemAllocInner(void **out, unsigned long long size, unsigned long long flag)
{
	struct charge charge = { .requested_bytes = size };
	int err = out && size ? decode_flag(flag, &charge) : DRV_ERROR_INVALID_VALUE;

	if (err)
		return err;
	driver_lock();
	err = ledger_charge(&charge);
	if (!err) {
		struct allocation *allocation = sim_zalloc(sizeof(*allocation));
		uintptr_t address = place(&charge, 1ULL << (flag >> 20 & 0x1f));

		if (!address)
			sim_die("no address space for %llu bytes; lower the capacity", size);
		allocation->charge = charge;
		table_add(&allocations, &allocation->entry, address);
		*out = (void *)address;
	}
	driver_unlock();
	return err;
}

static int free_allocation(void *ptr)
{
	struct allocation *allocation;

	if (fault_strikes(SIMNPU_FAULT_FREE))
		return DRV_ERROR_BUSY;
	allocation = table_remove(&allocations, (uintptr_t)ptr);
	if (!allocation)
		return DRV_ERROR_INVALID_VALUE;
	if (allocation->charge.device == SIMNPU_HOST)
		munmap(ptr, allocation->charge.charged_bytes);
	else
		addresses_give((uintptr_t)ptr, allocation->charge.charged_bytes);
	ledger_refund(&allocation->charge);
	free(allocation);
	return 0;
}

int halMemFreeInner(void *ptr)
{
	int err;

	driver_lock();
	err = free_allocation(ptr);
	driver_unlock();
	return err;
}

int halMemAlloc(void **out, unsigned long long size, unsigned long long flag)
{
	return halMemAllocInner(out, size, flag);
}

int halMemFree(void *ptr)
{
	return halMemFreeInner(ptr);
}
