/* Memory that belongs to a context: plain, pitched, managed, arrays, pinned, and others' blocks. */
#include <sys/mman.h>
#include <unistd.h>

#include "blocks.h"
#include "contexts.h"
#include "devices.h"

#define CONTEXTS_CARD UINT32_MAX
#define PITCH_ALIGNMENT 512

static int allocate(uint64_t *address, enum block_kind kind, unsigned place, uint64_t bytes)
{
	struct block block = { kind, .charge.requested_bytes = bytes };
	LOCKED();
	int err = context_current(&block.context);

	if (err || !address || !bytes)
		return err ? err : CU_INVALID_VALUE;
	block.charge.device = place == CONTEXTS_CARD ? block.context->card : place;
	err = books_charge(&block.charge);
	if (err)
		return err;
	if (kind == BLOCK_PINNED) {
		void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (memory == MAP_FAILED)
			sim_die("the host is out of memory");
		block.address = (uintptr_t)memory;
	}
	*address = blocks_add(block);
	return 0;
}

static int release(uint64_t address, enum block_kind kind, int error)
{
	LOCKED();
	struct block *block = blocks_at(address, kind);

	if (devices_check() || !block)
		return devices_check() ? CU_NOT_INITIALIZED : error;
	blocks_free(block);
	return 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
	struct simgpu_counters counters;
	struct cu_context *context;
	LOCKED();
	int err = context_current(&context);

	if (err)
		return err;
	books_read(context->card, &counters);
	*free_bytes = counters.free;
	*total_bytes = counters.capacity;
	return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
	return allocate(address, BLOCK_PLAIN, CONTEXTS_CARD, bytes);
}

int cuMemAllocPitch_v2(uint64_t *address, size_t *pitch, size_t width, size_t height,
		       unsigned element_bytes)
{
	if (element_bytes != 4 && element_bytes != 8 && element_bytes != 16)
		return CU_INVALID_VALUE;
	*pitch = round_up(width, PITCH_ALIGNMENT);
	return allocate(address, BLOCK_PLAIN, CONTEXTS_CARD, *pitch * height);
}

int cuMemAllocManaged(uint64_t *address, size_t bytes, unsigned flags)
{
	return flags == 1 || flags == 2 ? allocate(address, BLOCK_PLAIN, SIMGPU_MANAGED, bytes)
					: CU_INVALID_VALUE;
}

/* Either kind of free takes either kind of block. */
int cuMemFree_v2(uint64_t address)
{
	if (!address || release(address, BLOCK_POOLED, CU_INVALID_VALUE) == 0 ||
	    release(address, BLOCK_CAPTURED, CU_INVALID_VALUE) == 0)
		return 0;
	return release(address, BLOCK_PLAIN, CU_INVALID_VALUE);
}

int cuMemGetAddressRange_v2(uint64_t *base, size_t *bytes, uint64_t address)
{
	LOCKED();
	const struct block *block = blocks_around(address);

	if (block && base)
		*base = block->address;
	if (block && bytes)
		*bytes = block->charge.requested_bytes;
	return block ? 0 : CU_NOT_FOUND;
}

int cuPointerGetAttribute(void *value, int attribute, uint64_t address)
{
	LOCKED();
	const struct block *block = blocks_around(address);

	if (!block)
		return CU_INVALID_VALUE;
	if (attribute == CU_POINTER_CONTEXT)
		*(struct cu_context **)value = block->context;
	else if (attribute == CU_POINTER_TYPE)
		*(int *)value =
			block->charge.device == SIMGPU_HOST ? CU_MEMORY_HOST : CU_MEMORY_DEVICE;
	else if (attribute == CU_POINTER_POOL)
		*(void **)value = block->kind == BLOCK_POOLED ? block->source : NULL;
	else if (attribute == CU_POINTER_MANAGED)
		*(int *)value = block->charge.device == SIMGPU_MANAGED;
	else if (attribute == CU_POINTER_DEVICE)
		*(int *)value =
			card_device(block->context ? block->context->card : block->charge.device);
	else
		return CU_NOT_SUPPORTED;
	return 0;
}

int cuIpcGetMemHandle(struct cu_ipc_handle *handle, uint64_t address)
{
	LOCKED();
	struct block *block = blocks_around(address);

	if (!block || block->kind != BLOCK_PLAIN)
		return CU_INVALID_VALUE;
	*handle = (struct cu_ipc_handle){ { books_export(&block->charge), getpid() } };
	return 0;
}

int cuIpcOpenMemHandle_v2(uint64_t *address, struct cu_ipc_handle handle, unsigned flags)
{
	struct block block = { BLOCK_OPENED };
	LOCKED();
	int err = handle.words[1] == (uint64_t)getpid() ? CU_INVALID_CONTEXT
							: context_current(&block.context);

	(void)flags;
	if (!err)
		err = books_import(&block.charge, handle.words[0]);
	if (!err)
		*address = blocks_add(block);
	return err;
}

int cuIpcCloseMemHandle(uint64_t address)
{
	return release(address, BLOCK_OPENED, CU_INVALID_VALUE);
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned flags)
{
	uint64_t address = 0;
	int err = bytes ? allocate(&address, BLOCK_PINNED, SIMGPU_HOST, bytes) : 0;

	(void)flags;
	*memory = (void *)address;
	return err;
}

int cuMemAllocHost_v2(void **memory, size_t bytes)
{
	return cuMemHostAlloc(memory, bytes, 0);
}

int cuMemFreeHost(void *memory)
{
	return memory ? release((uintptr_t)memory, BLOCK_PINNED, CU_INVALID_VALUE) : 0;
}

int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned flags)
{
	struct block block = { BLOCK_REGISTERED,
			       (uintptr_t)memory,
			       { .device = SIMGPU_HOST, .requested_bytes = bytes } };
	LOCKED();
	int err = context_current(&block.context);

	(void)flags;
	if (err || !memory || !bytes)
		return err ? err : CU_INVALID_VALUE;
	if (blocks_overlap(block.address, bytes))
		return CU_ALREADY_REGISTERED;
	books_of(SIMGPU_HOST)->registered += bytes;
	blocks_add(block);
	return 0;
}

int cuMemHostUnregister(void *memory)
{
	return release((uintptr_t)memory, BLOCK_REGISTERED, CU_NOT_REGISTERED);
}

/* Of the plain formats: unsigned and signed integers, half and float. 0 for any other. */
static unsigned channel_bytes(int format)
{
	static const unsigned char bytes[] = { [1] = 1, 2, 4, [8] = 1, 2, 4, [16] = 2, [32] = 4 };

	return (unsigned)format < ARRAY_LEN(bytes) ? bytes[format] : 0;
}

static uint64_t extent(size_t length, unsigned level)
{
	return length >> level ? length >> level : 1;
}

int cuMipmappedArrayCreate(struct cu_array **array, const struct cu_array_3d *shape,
			   unsigned levels)
{
	uint64_t elements = 0, handle = 0;
	int err;

	for (unsigned level = 0; shape->width && level < levels && level < 32; level++)
		elements += extent(shape->width, level) * extent(shape->height, level) *
			    extent(shape->depth, level);
	err = allocate(&handle, BLOCK_ARRAY, CONTEXTS_CARD,
		       elements * shape->channels * channel_bytes(shape->format));
	*array = (struct cu_array *)handle;
	return err;
}

int cuArray3DCreate_v2(struct cu_array **array, const struct cu_array_3d *shape)
{
	return cuMipmappedArrayCreate(array, shape, 1);
}

int cuArrayCreate_v2(struct cu_array **array, const struct cu_array_2d *shape)
{
	return cuArray3DCreate_v2(array, &(struct cu_array_3d){ shape->width, shape->height, 0,
								shape->format, shape->channels });
}

int cuArrayDestroy(struct cu_array *array)
{
	return release((uintptr_t)array, BLOCK_ARRAY, CU_INVALID_HANDLE);
}

int cuMipmappedArrayDestroy(struct cu_array *array)
{
	return cuArrayDestroy(array);
}
