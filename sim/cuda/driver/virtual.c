#include "virtual.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../common/table.h"
#include "../../driver/addresses.h"
#include "blocks.h"
#include "devices.h"

/* Its value is its address, so that of a freed one soon comes back. */
struct handle {
	struct table_entry entry;
	struct charge charge;
	int types; /* of shareable handles */
	unsigned references, mappings;
	bool is_imported;
};

struct reservation {
	uint64_t address, bytes;
	struct reservation *next;
};

static struct table handles;
static struct reservation *reservations;

static uint64_t handle_new(struct handle model)
{
	struct handle *handle = sim_zalloc(sizeof(*handle));

	*handle = model;
	handle->references = 1;
	table_add(&handles, &handle->entry, (uintptr_t)handle);
	return (uintptr_t)handle;
}

static struct handle *find_held(uint64_t value)
{
	struct handle *handle = table_find(&handles, value);

	return handle && handle->references ? handle : NULL;
}

static void free_if_unused(struct handle *handle)
{
	if (handle->references || handle->mappings)
		return;
	if (handle->is_imported)
		books_drop_import(&handle->charge);
	else
		books_refund(&handle->charge);
	free(table_remove(&handles, (uintptr_t)handle));
}

void handle_drop(struct handle *handle)
{
	handle->mappings--;
	free_if_unused(handle);
}

/* The link to the reservation that holds the whole range, or to the end of the list. */
static struct reservation **find_reservation(uint64_t address, uint64_t bytes)
{
	struct reservation **link = &reservations;

	while (*link &&
	       (address < (*link)->address || address + bytes > (*link)->address + (*link)->bytes))
		link = &(*link)->next;
	return link;
}

int cuMemGetAllocationGranularity(size_t *bytes, const struct cu_allocation_properties *properties,
				  int option)
{
	unsigned place;

	(void)option;
	*bytes = PAGE_BYTES;
	return location_place(properties->location, &place);
}

int cuMemAddressReserve(uint64_t *address, size_t bytes, size_t alignment, uint64_t hint,
			uint64_t flags)
{
	struct reservation *reservation;
	LOCKED();

	(void)hint;
	if (!bytes || bytes % PAGE_BYTES || flags)
		return CU_INVALID_VALUE;
	*address = addresses_take(ARENA_RESERVATIONS, bytes,
				  alignment > PAGE_BYTES ? alignment : PAGE_BYTES);
	if (!*address)
		return CU_OUT_OF_MEMORY;
	reservation = sim_zalloc(sizeof(*reservation));
	*reservation = (struct reservation){ *address, bytes, reservations };
	reservations = reservation;
	return 0;
}

int cuMemAddressFree(uint64_t address, size_t bytes)
{
	LOCKED();
	struct reservation **link = find_reservation(address, bytes), *reservation = *link;

	if (!reservation || reservation->bytes != bytes || blocks_overlap(address, bytes))
		return CU_INVALID_VALUE;
	addresses_give(address, bytes);
	*link = reservation->next;
	free(reservation);
	return 0;
}

int cuMemCreate(uint64_t *handle, size_t bytes, const struct cu_allocation_properties *properties,
		uint64_t flags)
{
	struct handle model = { .charge.requested_bytes = bytes,
				.types = properties->handle_types };
	int err = location_place(properties->location, &model.charge.device);
	LOCKED();

	if (err || !bytes || bytes % PAGE_BYTES || flags || properties->type != CU_PINNED)
		return err ? err : CU_INVALID_VALUE;
	err = model.types & ~(CU_DESCRIPTOR | CU_FABRIC) ? CU_NOT_SUPPORTED
							 : books_charge(&model.charge);
	if (!err)
		*handle = handle_new(model);
	return err;
}

int cuMemRelease(uint64_t handle)
{
	LOCKED();
	struct handle *found = find_held(handle);

	if (!found)
		return CU_INVALID_VALUE;
	found->references--;
	free_if_unused(found);
	return 0;
}

int cuMemMap(uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags)
{
	LOCKED();
	struct handle *found = find_held(handle);

	if (!found || flags || address % PAGE_BYTES || !*find_reservation(address, bytes) ||
	    blocks_overlap(address, bytes))
		return CU_INVALID_VALUE;
	if (offset || bytes != found->charge.requested_bytes)
		return CU_NOT_SUPPORTED;
	found->mappings++;
	blocks_add((struct block){ BLOCK_MAPPED, address, found->charge, .source = found });
	return 0;
}

static bool is_whole_mappings(uint64_t address, uint64_t end)
{
	const struct block *block;

	while (address < end && (block = blocks_at(address, BLOCK_MAPPED)))
		address += block->charge.requested_bytes;
	return address == end;
}

/* One call may undo several mappings that lie side by side. */
int cuMemUnmap(uint64_t address, size_t bytes)
{
	LOCKED();

	if (!bytes || !is_whole_mappings(address, address + bytes))
		return CU_INVALID_VALUE;
	for (uint64_t end = address + bytes; address < end;) {
		struct block *block = blocks_at(address, BLOCK_MAPPED);

		address += block->charge.requested_bytes;
		blocks_free(block);
	}
	return 0;
}

int cuMemSetAccess(uint64_t address, size_t bytes, const void *descriptions, size_t count)
{
	LOCKED();

	return descriptions && count && is_whole_mappings(address, address + bytes)
		       ? 0
		       : CU_INVALID_VALUE;
}

int cuMemRetainAllocationHandle(uint64_t *handle, void *address)
{
	LOCKED();
	const struct block *block = blocks_around((uintptr_t)address);

	if (!block || block->kind != BLOCK_MAPPED)
		return CU_INVALID_VALUE;
	((struct handle *)block->source)->references++;
	*handle = (uintptr_t)block->source;
	return 0;
}

int cuMemGetAllocationPropertiesFromHandle(struct cu_allocation_properties *properties,
					   uint64_t handle)
{
	LOCKED();
	const struct handle *found = find_held(handle);

	if (!found)
		return CU_INVALID_VALUE;
	*properties =
		(struct cu_allocation_properties){ CU_PINNED, found->types, { CU_LOCATION_NUMA } };
	if (found->charge.device != SIMGPU_HOST)
		properties->location = (struct cu_location){ CU_LOCATION_DEVICE,
							     card_device(found->charge.device) };
	return 0;
}

/* The descriptor is of a file that holds the share's id. Unlike a real one, it is no reference. */
int cuMemExportToShareableHandle(void *shareable, uint64_t handle, int type, uint64_t flags)
{
	LOCKED();
	struct handle *found = find_held(handle);
	uint64_t share;
	int fd;

	if (!found || flags || !(found->types & type))
		return CU_INVALID_VALUE;
	share = books_export(&found->charge);
	if (type == CU_FABRIC) {
		*(struct cu_ipc_handle *)shareable = (struct cu_ipc_handle){ { share } };
		return 0;
	}
	fd = memfd_create("simgpu", MFD_CLOEXEC);
	if (fd < 0 || write(fd, &share, sizeof(share)) != sizeof(share))
		sim_die("cannot make a descriptor for an exported handle");
	*(int *)shareable = fd;
	return 0;
}

int cuMemImportFromShareableHandle(uint64_t *handle, void *shareable, int type)
{
	struct handle model = { .is_imported = true };
	uint64_t share;
	int err;
	LOCKED();

	if (type == CU_FABRIC)
		share = *(uint64_t *)shareable;
	else if (type != CU_DESCRIPTOR ||
		 pread((int)(intptr_t)shareable, &share, sizeof(share), 0) != sizeof(share))
		return CU_INVALID_VALUE;
	err = books_import(&model.charge, share);
	if (!err)
		*handle = handle_new(model);
	return err;
}
